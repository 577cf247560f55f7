//! The baseline: containers on the tool image's own files, with no network.
//!
//! Their storage is a folder of their own, so the user's containers and images are left alone.

use crate::image::drive::{self, DriveFile};
use crate::process::{FSCK_EROFS, PODMAN};
use crate::progress::Step;
use crate::sandbox::Sandboxes;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::process::Stdio;
use std::time::{Duration, Instant};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

/// These work on hosts with neither systemd nor cgroup v2. The root is an overlay all the same.
const FLAGS: &str =
    "--runtime=runc --storage-driver=vfs --cgroup-manager=cgroupfs --events-backend=none";
const RUN: &str = "run --rm --network=none --ulimit=nofile=1024:1024 --ulimit=nproc=1024:1024";
const RESIDENT: &str = "resident";

pub struct Podman {
    /// A container for `exec` to enter. It ends when its input does, so it cannot outlive us.
    resident: Option<Child>,
    /// Podman takes no long path for its state, and no comma or colon in any.
    folder: TempDir,
}

impl Podman {
    pub async fn prepare(sandboxes: &Sandboxes, task: &[DriveFile]) -> Result<Self> {
        PODMAN.find()?;
        let step = Step::start("Unpacking the image for podman");
        let folder = tempfile::Builder::new().prefix("crackmebench-").tempdir_in("/var/tmp")?;
        let (root, image) = (folder.path().join("root"), sandboxes.files().image.path());
        let extract = format!("--extract={}", root.display());
        FSCK_EROFS.output(|fsck| _ = fsck.args([&extract, "--preserve-perms"]).arg(image)).await?;
        drive::write_tree(&root.join("task"), task)?;
        // Or the disk would still be busy with them while it is measured.
        nix::unistd::syncfs(std::fs::File::open(&root)?)?;

        let mut podman = Self { resident: None, folder };
        podman.run(&["/bin/true"]).await?;
        let name = format!("--name={RESIDENT}");
        let mut command = PODMAN.command()?;
        command.args(podman.run_arguments(&["--interactive", &name]));
        command.args(["sh", "-c", "echo; exec cat"]).kill_on_drop(false);
        let mut resident = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = resident.stdout.take().context("podman has no output")?;
        podman.resident = Some(resident);
        BufReader::new(output).lines().next_line().await?.context("a container did not start")?;
        step.finish("done");
        Ok(podman)
    }

    /// In a new container. Fails unless the command succeeds.
    pub async fn run(&self, command: &[&str]) -> Result<Duration> {
        let (arguments, started) = (self.run_arguments(&[]), Instant::now());
        PODMAN.output(|podman| _ = podman.args(arguments).args(command)).await?;
        Ok(started.elapsed())
    }

    /// In one that is running. Returns the command's output too.
    pub async fn exec(&self, command: &[&str]) -> Result<(Duration, Vec<u8>)> {
        let (arguments, started) = (self.arguments(["exec", RESIDENT]), Instant::now());
        let output = PODMAN.output(|podman| _ = podman.args(arguments).args(command)).await?;
        Ok((started.elapsed(), output))
    }

    pub async fn stop(mut self) -> Result<()> {
        if let Some(mut resident) = self.resident.take() {
            resident.wait().await?;
        }
        Ok(())
    }

    fn run_arguments(&self, flags: &[&str]) -> Vec<OsString> {
        let root = format!("{}/root:O", self.folder.path().display());
        self.arguments(RUN.split(' ').chain(flags.iter().copied()).chain(["--rootfs", &root]))
    }

    fn arguments<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Vec<OsString> {
        let folder = self.folder.path().display();
        let own = [format!("--root={folder}/storage"), format!("--runroot={folder}/run")];
        let words = FLAGS.split(' ').chain(words).map(OsString::from);
        own.map(OsString::from).into_iter().chain(words).collect()
    }
}
