//! The programs that must be installed on the host, each with its package.

use crate::util::text;
use anyhow::{Context, Result, anyhow, ensure};
use std::ffi::OsString;
use std::path::PathBuf;

/// A program that must be installed on the host.
#[derive(Debug, Clone, Copy)]
pub struct Dependency {
    pub program: &'static str,
    debian_package: &'static str,
    /// What to do on a system that is not like Debian.
    elsewhere: &'static str,
}

const INSTALL: &str = "install your system's package of it";
const BUILD_ELSEWHERE: &str = "images are built with Debian's tools, so build on Debian or Ubuntu, \
    and bring the image here with `crackmebench image export` and `image import`";
const USE_FIRECRACKER: &str = "install it, or use --backend firecracker, which needs no QEMU";

pub const QEMU: Dependency =
    Dependency::new("qemu-system-x86_64", "qemu-system-x86", USE_FIRECRACKER);
pub const MMDEBSTRAP: Dependency = Dependency::new("mmdebstrap", "mmdebstrap", BUILD_ELSEWHERE);
pub const MKFS_EROFS: Dependency =
    Dependency::new("mkfs.erofs", "erofs-utils", "install erofs-utils");
pub const FSCK_EROFS: Dependency =
    Dependency::new("fsck.erofs", "erofs-utils", "install erofs-utils");
pub const PODMAN: Dependency = Dependency::new("podman", "podman runc", INSTALL);
pub const NEWUIDMAP: Dependency = Dependency::new("newuidmap", "uidmap", INSTALL);
pub const SBATCH: Dependency = Dependency::new("sbatch", "slurm-client", INSTALL);
pub const CHROMIUM: Dependency = Dependency::new("chromium", "chromium", INSTALL);
pub const TAR: Dependency = Dependency::new("tar", "tar", INSTALL);
pub const LDD: Dependency = Dependency::new("ldd", "libc-bin", INSTALL);

impl Dependency {
    const fn new(
        program: &'static str,
        debian_package: &'static str,
        elsewhere: &'static str,
    ) -> Self {
        Self { program, debian_package, elsewhere }
    }

    pub fn find(self) -> Result<PathBuf> {
        which::which(self.program).map_err(|_| {
            let fix = match is_like_debian() {
                true => format!("install it with: sudo apt-get install {}", self.debian_package),
                false => self.elsewhere.to_owned(),
            };
            anyhow!("{} is not on the PATH; {fix}", self.program)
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

fn is_like_debian() -> bool {
    let release = std::fs::read_to_string("/etc/os-release").unwrap_or_default();
    let mut ids =
        release.lines().filter(|line| line.starts_with("ID=") || line.starts_with("ID_LIKE="));
    ids.any(|line| line.contains("debian"))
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
