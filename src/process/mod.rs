//! Other programs on the host: finding them, confining them, and making sure that they end when we do.

pub mod cell;
pub mod cgroup;
pub mod supervisor;

use crate::progress::Step;
use crate::text;
use anyhow::{Context, Result, anyhow, ensure};
use nix::sys::signal::Signal;
use std::collections::VecDeque;
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};
use supervisor::Supervised;
use tokio::io::{AsyncRead, AsyncReadExt};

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

/// A program that must be installed on the host.
#[derive(Debug, Clone, Copy)]
pub struct Dependency {
    pub program: &'static str,
    pub debian_package: &'static str,
}

pub const QEMU: Dependency =
    Dependency { program: "qemu-system-x86_64", debian_package: "qemu-system-x86" };
pub const MMDEBSTRAP: Dependency =
    Dependency { program: "mmdebstrap", debian_package: "mmdebstrap" };
pub const MKFS_EROFS: Dependency =
    Dependency { program: "mkfs.erofs", debian_package: "erofs-utils" };
pub const FSCK_EROFS: Dependency =
    Dependency { program: "fsck.erofs", debian_package: "erofs-utils" };
pub const PODMAN: Dependency = Dependency { program: "podman", debian_package: "podman runc" };
pub const NEWUIDMAP: Dependency = Dependency { program: "newuidmap", debian_package: "uidmap" };
pub const SBATCH: Dependency = Dependency { program: "sbatch", debian_package: "slurm-client" };
pub const CHROMIUM: Dependency = Dependency { program: "chromium", debian_package: "chromium" };
pub const TAR: Dependency = Dependency { program: "tar", debian_package: "tar" };
pub const LDD: Dependency = Dependency { program: "ldd", debian_package: "libc-bin" };

impl Dependency {
    pub fn find(self) -> Result<PathBuf> {
        which::which(self.program).map_err(|_| {
            anyhow!(
                "{} is not on the PATH; install it (on Debian: sudo apt-get install {})",
                self.program,
                self.debian_package
            )
        })
    }

    /// It is killed if its handle is dropped.
    pub fn command(self) -> Result<tokio::process::Command> {
        let mut command = tokio::process::Command::new(self.find()?);
        // In a group of its own, so that Ctrl-C reaches us alone and is not taken for its failure.
        command.env_clear().envs(passed_on()).process_group(0).kill_on_drop(true);
        Ok(command)
    }

    /// Runs a program that ends promptly by itself, and returns its stdout.
    pub async fn output(
        self,
        configure: impl FnOnce(&mut tokio::process::Command),
    ) -> Result<Vec<u8>> {
        let mut command = self.command()?;
        configure(&mut command);
        let output = command.output().await;
        let output = output.with_context(|| format!("starting {}", self.program))?;
        ensure!(
            output.status.success(),
            "{} failed: {}",
            self.program,
            text::one_line(output.stderr)
        );
        Ok(output.stdout)
    }
}

/// The last 64 KiB that a program printed.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<VecDeque<u8>>>);

impl Log {
    const MAX_BYTES: usize = 64 << 10;

    /// Reads `source` to its end, and lets `observe` see each piece.
    pub async fn follow(&self, mut source: impl AsyncRead + Unpin, observe: impl Fn(&[u8])) {
        let mut buffer = vec![0; 8 << 10];
        while let Ok(count @ 1..) = source.read(&mut buffer).await {
            observe(&buffer[..count]);
            let mut bytes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            bytes.extend(&buffer[..count]);
            let excess = bytes.len().saturating_sub(Self::MAX_BYTES);
            bytes.drain(..excess);
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).iter().copied().collect()
    }
}
