//! Other programs on the host: finding them, confining them, and making sure that they end when we do.

pub mod cell;
pub mod cgroup;
mod dependency;
mod log;
mod supervised;
pub mod supervisor;

pub use dependency::{
    CHROMIUM, FSCK_EROFS, LDD, MKFS_EROFS, MMDEBSTRAP, NEWUIDMAP, PODMAN, QEMU, SBATCH, TAR,
};
pub use log::Log;
pub use supervised::Supervised;

use crate::util::progress::Step;
use crate::util::text;
use anyhow::{Context, Result, ensure};
use nix::sys::signal::Signal;
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// This project's two programs, which are installed side by side.
#[derive(Debug, Clone)]
pub struct Programs {
    pub harness: PathBuf,
    pub init: PathBuf,
}

impl Programs {
    /// `harness` is the path of `crackmebench`.
    pub fn beside(harness: &Path) -> Result<Self> {
        let init = harness.with_file_name("crackmebench-init");
        ensure!(
            init.is_file(),
            "{} is missing; build it with `cargo build`, or copy it there along with crackmebench",
            init.display()
        );
        Ok(Self { harness: harness.to_owned(), init })
    }

    /// Runs a build tool to its end. If this future is dropped, the tool is asked to clean up.
    pub async fn run_tool(&self, command: &mut Command, step: &Step) -> Result<()> {
        // Declared before the tool so as to close after it: it prints while it cleans up.
        let (mut stdout, mut stderr);
        // A tool that is stopped early may leave temporary files. The folder is as open as /tmp,
        // since mmdebstrap works under other user ids.
        let temporary = tempfile::Builder::new()
            .prefix("crackmebench-")
            .tempdir()
            .context("creating a temporary folder")?;
        std::fs::set_permissions(&temporary, PermissionsExt::from_mode(0o1777))?;
        let command = command.envs(passed_on()).env("TMPDIR", temporary.path());
        let mut tool =
            Supervised::spawn(&self.harness, command, Signal::SIGTERM, temporary.path(), None)
                .await?;
        (stdout, stderr) = tool.take_output()?;
        let (log, show) = (Log::default(), |chunk: &[u8]| step.detail(text::last_lines(chunk, 1)));
        let (status, ..) =
            tokio::join!(tool.wait(), log.follow(&mut stdout, show), log.follow(&mut stderr, show));
        ensure!(
            status?.success(),
            "{} failed:\n{}",
            command.get_program().display(),
            text::last_lines(log.bytes(), 15)
        );
        Ok(())
    }
}

/// The variables that a tool needs to run and to download. Any other could hold a key.
pub fn passed_on() -> impl Iterator<Item = (OsString, OsString)> {
    const NAMES: [&str; 14] = [
        "PATH",
        "HOME",
        "USER",
        "LOGNAME",
        "LANG",
        "LD_LIBRARY_PATH",
        "APT_CONFIG",
        "HTTP_PROXY",
        "HTTPS_PROXY",
        "ALL_PROXY",
        "NO_PROXY",
        "SSL_CERT_FILE",
        "SSL_CERT_DIR",
        "REQUESTS_CA_BUNDLE",
    ];
    std::env::vars_os().filter(|(name, _)| {
        let name = name.to_string_lossy().to_uppercase();
        NAMES.contains(&name.as_str()) || name.starts_with("PIP_")
    })
}
