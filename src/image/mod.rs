//! The files that a VM boots from: kernel, initramfs, tool image and harness drive.
//!
//! Each is built on first use and kept in the cache. Nothing here knows of tasks or starts a VM.

pub mod drive;
mod harness_drive;
mod initramfs;
mod kernel;
mod recipe;
mod rootfs;

pub use kernel::Kernel;
pub use recipe::{DEFAULT_IMAGE, Recipe};
pub use rootfs::ToolImage;

use crate::cache::Cache;
use crate::process::Programs;
use anyhow::Result;
use std::path::PathBuf;

/// All that a VM needs before it is given a task.
#[derive(Debug, Clone)]
pub struct GuestFiles {
    pub kernel: Kernel,
    pub initramfs: PathBuf,
    pub image: ToolImage,
    pub harness_drive: PathBuf,
}

impl GuestFiles {
    /// Builds whatever the cache lacks.
    pub async fn prepare(cache: &Cache, programs: &Programs, recipe: &Recipe) -> Result<Self> {
        let image = ToolImage::prepare(cache, programs, recipe).await?;
        let kernel = Kernel::prepare(cache, programs).await?;
        let initramfs = initramfs::prepare(cache, &programs.init, &kernel).await?;
        let harness_drive = harness_drive::prepare(cache, recipe, &image).await?;
        Ok(Self { kernel, initramfs, image, harness_drive })
    }

    /// Whether [`Self::prepare`] would have nothing to download.
    pub fn are_cached(cache: &Cache, recipe: &Recipe) -> bool {
        Kernel::is_cached(cache) && ToolImage::is_cached(cache, recipe)
    }
}

/// Fails, with the fix, if this user cannot build a tool image on this host.
pub use rootfs::check_host as check_can_build;
