//! The files that a VM boots from: kernel, initramfs, tool image and harness drive.
//!
//! Each is built on first use and kept in the cache. Nothing here knows of tasks or starts a VM.

pub mod drive;
mod harness_drive;
mod initramfs;
mod kernel;
mod named;
mod recipe;
mod rootfs;
mod scripts;

pub use kernel::Kernel;
pub use named::{ImageSource, StoredImage};
pub use recipe::{DEFAULT_IMAGE, ListedTool, Recipe};
pub use rootfs::{ToolImage, check_can_build};

use crate::sandbox::cache::Cache;
use crate::sandbox::process::Programs;
use crate::util::progress;
use anyhow::{Context, Result};
use std::path::PathBuf;

/// All that a VM needs before it is given a task.
#[derive(Debug, Clone)]
pub struct GuestFiles {
    pub image_name: String,
    pub kernel: Kernel,
    pub initramfs: PathBuf,
    pub image: ToolImage,
    pub tools: Vec<ListedTool>,
    pub harness_drive: PathBuf,
}

impl GuestFiles {
    /// Builds whatever the cache lacks.
    pub async fn prepare(cache: &Cache, programs: &Programs, source: &ImageSource) -> Result<Self> {
        let (image_name, tools, image, kernel) = match source {
            ImageSource::Recipe(recipe) => {
                let image = ToolImage::prepare(cache, programs, recipe).await?;
                let kernel = Kernel::prepare(cache, programs, recipe.kernel).await?;
                warn_of_missing_tools(recipe, &image);
                (recipe.name.clone(), recipe.list_tools(&image.packages)?, image, kernel)
            }
            ImageSource::Stored(StoredImage { name, tools, .. }) => {
                let (image, kernel) = source.cached(cache)?.with_context(|| {
                    format!("the cache has lost the image {name:?}; build or import it again")
                })?;
                (name.clone(), tools.clone(), image, kernel)
            }
        };
        let initramfs = initramfs::prepare(cache, &programs.init, &kernel).await?;
        let harness_drive = harness_drive::prepare(cache, &tools).await?;
        Ok(Self { image_name, kernel, initramfs, image, tools, harness_drive })
    }

    /// An imported kernel that is not the minimal one counts, so that this needs no network.
    pub async fn with_the_prebuilt_kernel(
        &self,
        cache: &Cache,
        programs: &Programs,
    ) -> Result<Self> {
        if !self.kernel.modules()?.is_empty() {
            return Ok(self.clone());
        }
        let kernel = Kernel::prepare(cache, programs, kernel::KernelKind::Prebuilt).await?;
        let initramfs = initramfs::prepare(cache, &programs.init, &kernel).await?;
        Ok(Self { kernel, initramfs, ..self.clone() })
    }

    /// Each file, with the name that it has in a run's evidence.
    pub fn by_name(&self) -> [(&'static str, PathBuf); 4] {
        [
            ("kernel", self.kernel.path()),
            ("initramfs", self.initramfs.clone()),
            ("image", self.image.path()),
            ("harness", self.harness_drive.clone()),
        ]
    }
}

fn warn_of_missing_tools(recipe: &Recipe, image: &ToolImage) {
    let missing = recipe.tools_left_out(&image.packages);
    if !missing.is_empty() {
        progress::note(format!(
            "warning: this image lacks {}, which could not be installed when it was built. To build \
             it again, remove {}",
            missing.join(", "),
            image.folder().display()
        ));
    }
}
