//! Downloads Firecracker's official release and checks it against a pinned digest.

use super::advice;
use crate::sandbox::cache::{Cache, Kind};
use crate::util::progress::{self, Step};
use crate::util::{digest, files, http, text};
use anyhow::{Context, Result};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

const VERSION: &str = "v1.18.0";
const SHA256: &str = "1ac8eec866dd5eea14efecf6323e22b23eea24054545338a5b34bc5bca6623cd";
const MAX_ARCHIVE_BYTES: usize = 128 << 20;
const BANNER_TIMEOUT: Duration = Duration::from_secs(60);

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

    /// The path of this release's `firecracker` if the `installed` one has known faults, such as
    /// clones that crash on newer host kernels. A host with no network keeps what it has.
    pub async fn replace_if_outdated(&self, cache: &Cache, installed: PathBuf) -> PathBuf {
        let Some(banner) = banner_of(&installed).await.filter(|it| advice::is_outdated(it)) else {
            return installed;
        };
        let outdated = format!("{} is {banner}, which has known faults", installed.display());
        match self.fetch(cache).await {
            Ok(program) => {
                progress::note(format!("Using Firecracker {}, since {outdated}", self.version));
                program
            }
            Err(error) => {
                let cause = error.root_cause();
                let version = &self.version;
                progress::note(format!(
                    "warning: {outdated}, but {version} cannot be had: {cause}"
                ));
                installed
            }
        }
    }

    /// Whether `program` has the bytes of one that came out of an archive with a pinned digest.
    pub(super) async fn is_official(cache: &Cache, program: &Path) -> Result<bool> {
        let sha256 = cache.digest_of(program).await?;
        for entry in cache.entries(Kind::Vmms).unwrap_or_default() {
            if entry.join(Self::ARCHIVE_FILE).exists()
                && cache.digest_of(&entry.join(Self::FIRECRACKER_FILE)).await? == sha256
            {
                return Ok(true);
            }
        }
        Ok(false)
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

/// The first line that `program --version` prints.
async fn banner_of(program: &Path) -> Option<String> {
    let mut command = tokio::process::Command::new(program);
    let output = command.arg("--version").env_clear().kill_on_drop(true).output();
    let output = tokio::time::timeout(BANNER_TIMEOUT, output).await.ok()?.ok()?;
    text::plain(output.stdout).lines().next().map(str::to_owned)
}

fn extract(archive: &[u8], name: &str) -> Result<Vec<u8>> {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(archive));
    let mut entries = archive.entries()?.map_while(Result::ok);
    let entry = entries.find(|entry| entry.path().is_ok_and(|path| path.ends_with(name)));
    let mut bytes = Vec::new();
    entry.with_context(|| format!("it holds no {name}"))?.read_to_end(&mut bytes)?;
    Ok(bytes)
}
