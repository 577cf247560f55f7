//! Results in other tools' formats. Only the review bundle holds seeds and oracles.

mod atif;
mod croissant;
mod inspect;
mod review;
mod transcript;

pub use atif::write as atif;
pub use croissant::write as croissant;
pub use inspect::write as inspect;
pub use review::write as review;

use crate::error::{Blame, bad_input};
use crate::files;
use anyhow::Result;
use std::path::Path;

/// Lets `write` fill a new folder, which then appears as `out`, whole or not at all.
pub async fn into(out: &Path, write: impl AsyncFnOnce(&Path) -> Result<()>) -> Result<()> {
    if !files::is_missing_or_empty(out) {
        return Err(bad_input!("{}: not an empty folder; choose another --out", out.display()));
    }
    let out = out.canonicalize().or_else(|_| std::path::absolute(out)).blame("--out")?;
    let parent = out.parent().unwrap_or(&out);
    std::fs::create_dir_all(parent).blame(parent.display())?;
    let partial = tempfile::Builder::new()
        .prefix(files::PARTIAL_PREFIX)
        .tempdir_in(parent)
        .blame(parent.display())?;
    let folder = partial.path().join("export");
    files::create_private_folder(&folder)?;
    write(&folder).await?;
    std::fs::rename(folder, &out).blame(out.display())
}
