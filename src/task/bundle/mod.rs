//! One file that carries an image, its kernel, Firecracker and suites to another host.
//!
//! A bundle is a plain tar archive. Its first entry is `bundle.json`, which gives the size and the
//! digest of every other entry. Those lie under `image/`, `kernel/`, `vmm/` and `suites/NAME/`.

mod export;
mod import;

pub use export::export;
pub use import::{Expectations, import};

use crate::sandbox::{Kernel, ListedTool, ToolImage};
use crate::util::format::Format;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const MANIFEST_FILE: &str = "bundle.json";
const IMAGE_FOLDER: &str = "image";
const KERNEL_FOLDER: &str = "kernel";
const VMM_FOLDER: &str = "vmm";
const SUITES_FOLDER: &str = "suites";

const MAX_MANIFEST_BYTES: u64 = 32 << 20;
const MAX_BUNDLE_BYTES: u64 = 64 << 30;

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: Format,
    image_name: String,
    tools: Vec<ListedTool>,
    files: BTreeMap<PathBuf, Listed>,
}

#[derive(Serialize, Deserialize)]
struct Listed {
    bytes: u64,
    sha256: String,
    executable: bool,
}

/// What a bundle carries, for the user to compare between hosts.
#[derive(Debug)]
pub struct Part {
    pub part: &'static str,
    pub name: String,
    pub sha256: Option<String>,
}

impl Part {
    pub fn of_guest(image_name: &str, image: &ToolImage, kernel: &Kernel) -> Vec<Self> {
        vec![
            Self::new("image", image_name, Some(&image.sha256)),
            Self::new("kernel", &kernel.version, Some(&kernel.sha256)),
        ]
    }

    fn new(part: &'static str, name: impl ToString, sha256: Option<&str>) -> Self {
        Self { part, name: name.to_string(), sha256: sha256.map(str::to_owned) }
    }
}

impl Manifest {
    /// The files under `folder`, by their paths within it.
    fn under(&self, folder: &'static str) -> impl Iterator<Item = (&Path, &Listed)> {
        let files = self.files.iter();
        files.filter_map(move |(path, listed)| Some((path.strip_prefix(folder).ok()?, listed)))
    }

    fn vmm_parts(&self) -> impl Iterator<Item = Part> {
        self.under(VMM_FOLDER)
            .map(|(name, listed)| Part::new("vmm", name.display(), Some(&listed.sha256)))
    }
}
