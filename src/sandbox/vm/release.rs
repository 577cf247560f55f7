//! Downloads Firecracker's official release and checks it against a pinned digest.

use crate::sandbox::cache::{Cache, Kind};
use crate::util::progress::Step;
use crate::util::{digest, files, http};
use anyhow::{Context, Result};
use std::io::Read;
use std::path::{Path, PathBuf};

const VERSION: &str = "v1.18.0";
const SHA256: &str = "1ac8eec866dd5eea14efecf6323e22b23eea24054545338a5b34bc5bca6623cd";
const MAX_ARCHIVE_BYTES: usize = 128 << 20;

/// A release archive of Firecracker.
#[derive(Debug, Clone)]
pub struct Release {
    pub version: String,
    pub url: String,
    pub sha256: String,
}

impl Release {
    pub(crate) const ARCHIVE_FILE: &str = "release.tgz";
    pub(crate) const FIRECRACKER_FILE: &str = "firecracker";
    pub(crate) const JAILER_FILE: &str = "jailer";

    pub fn official() -> Self {
        let releases = "https://github.com/firecracker-microvm/firecracker/releases/download";
        let url = format!("{releases}/{VERSION}/firecracker-{VERSION}-x86_64.tgz");
        Self { version: VERSION.to_owned(), url, sha256: SHA256.to_owned() }
    }

    /// The path of its `firecracker`, in the cache.
    pub async fn fetch(&self, cache: &Cache) -> Result<PathBuf> {
        let entry =
            cache.entry(Kind::Vmms, &self.sha256, async |folder| self.install(folder).await).await;
        let advice = || {
            format!(
                "cannot fetch {}; install Firecracker yourself and put it on the PATH",
                self.url
            )
        };
        Ok(entry.with_context(advice)?.join(Self::FIRECRACKER_FILE))
    }

    async fn install(&self, folder: &Path) -> Result<()> {
        let step = Step::start(format!("Downloading Firecracker {}", self.version));
        let archive = http::download(&self.url, MAX_ARCHIVE_BYTES).await?;
        digest::compare(&digest::of_bytes(&archive), &self.sha256)?;
        files::write(&folder.join(Self::ARCHIVE_FILE), archive)?;
        self.unpack(folder)?;
        step.finish("digest checked");
        Ok(())
    }

    /// Puts the two programs beside the archive in `folder`, whose digest has been checked.
    pub(crate) fn unpack(&self, folder: &Path) -> Result<()> {
        let archive = files::read(&folder.join(Self::ARCHIVE_FILE))?;
        [Self::FIRECRACKER_FILE, Self::JAILER_FILE].into_iter().try_for_each(|name| {
            let program = extract(&archive, &format!("{name}-{}-x86_64", self.version))?;
            files::write_executable(&folder.join(name), program)
        })
    }
}

fn extract(archive: &[u8], name: &str) -> Result<Vec<u8>> {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(archive));
    let mut entries = archive.entries()?.map_while(Result::ok);
    let entry = entries.find(|entry| entry.path().is_ok_and(|path| path.ends_with(name)));
    let mut bytes = Vec::new();
    entry.with_context(|| format!("it holds no {name}"))?.read_to_end(&mut bytes)?;
    Ok(bytes)
}
