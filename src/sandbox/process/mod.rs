//! Other programs on the host: finding them, confining them, and making sure that they end when we do.

pub mod cgroup;
pub mod enclosure;
mod log;
mod supervised;
pub mod supervisor;

pub use log::Log;
pub use supervised::Supervised;

use crate::util::dependency::passed_on;
use crate::util::progress::Step;
use crate::util::{host, text};
use anyhow::{Context, Result, ensure};
use nix::sys::signal::Signal;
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
    pub async fn run_tool(&self, name: &str, command: &mut Command, step: &Step) -> Result<()> {
        // Declared before the tool so as to close after it: it prints while it cleans up.
        let (mut stdout, mut stderr);
        // A tool that is stopped early may leave temporary files. The folder is as open as /tmp,
        // since mmdebstrap works under other user ids.
        let temporary = tempfile::Builder::new()
            .prefix("crackmebench-")
            .tempdir_in(temporary_folder())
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
        ensure!(status?.success(), "{name} failed:\n{}", text::last_lines(log.bytes(), 15));
        Ok(())
    }
}

/// Where build tools work. It is not /tmp, which is in memory on many hosts.
pub fn temporary_folder() -> PathBuf {
    let chosen = std::env::var_os("TMPDIR").filter(|path| !path.is_empty());
    chosen.map_or_else(|| "/var/tmp".into(), PathBuf::from)
}

/// What this process and its VMs may still take, on the host and within its own cgroup.
pub fn usable_memory_mib() -> Option<u64> {
    let own_limit = cgroup::Cgroup::of_this_process().ok().and_then(|own| own.memory_limit_mib());
    [host::available_memory_mib(), own_limit].into_iter().flatten().min()
}
