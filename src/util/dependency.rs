//! The programs that must be installed on the host, each with its package.

use crate::util::text;
use anyhow::{Context, Result, anyhow, ensure};
use std::ffi::OsString;
use std::path::PathBuf;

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
