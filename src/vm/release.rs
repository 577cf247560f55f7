//! Downloads Firecracker's official release and checks it against a pinned digest.

use crate::cache::Cache;
use crate::progress::Step;
use crate::{digest, files, http};
use anyhow::{Context, Result, ensure};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

const VERSION: &str = "v1.18.0";
const SHA256: &str = "1ac8eec866dd5eea14efecf6323e22b23eea24054545338a5b34bc5bca6623cd";
const MAX_ARCHIVE_BYTES: usize = 128 << 20;
const TIMEOUT: Duration = Duration::from_secs(300);

/// A release archive of Firecracker.
#[derive(Debug, Clone)]
pub struct Release {
    pub version: String,
    pub url: String,
    pub sha256: String,
}

impl Release {
    pub fn official() -> Self {
        let releases = "https://github.com/firecracker-microvm/firecracker/releases/download";
        let url = format!("{releases}/{VERSION}/firecracker-{VERSION}-x86_64.tgz");
        Self { version: VERSION.to_owned(), url, sha256: SHA256.to_owned() }
    }

    /// The path of its `firecracker`, in the cache.
    pub async fn fetch(&self, cache: &Cache) -> Result<PathBuf> {
        let entry = cache
            .entry("firecracker", &self.sha256, async |folder| self.install(folder).await)
            .await;
        let advice = || {
            format!(
                "cannot fetch {}; install Firecracker yourself and put it on the PATH",
                self.url
            )
        };
        Ok(entry.with_context(advice)?.join("firecracker"))
    }

    async fn install(&self, folder: &Path) -> Result<()> {
        let step = Step::start(format!("Downloading Firecracker {}", self.version));
        let response = http::client()
            .timeout(TIMEOUT)
            .build()?
            .get(&self.url)
            .send()
            .await?
            .error_for_status()?;
        let archive = http::body(response, MAX_ARCHIVE_BYTES).await?;
        let found = digest::of_bytes(&archive);
        ensure!(found == self.sha256, "its SHA-256 is {found}, not the pinned {}", self.sha256);
        let program = extract(&archive, &format!("firecracker-{}-x86_64", self.version))?;
        files::write_executable(&folder.join("firecracker"), program)?;
        step.finish("digest checked");
        Ok(())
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
