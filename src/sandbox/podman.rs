//! The baseline that `bench` compares VMs with: containers on the tool image's own files.
//!
//! They have no network, and no agent ever runs in one. Their storage is a folder of their own, so
//! the user's containers and images are left alone.

use crate::sandbox::image::drive::DriveFile;
use crate::sandbox::process::{Log, Programs, Supervised};
use crate::util::dependency::{FSCK_EROFS, PODMAN, passed_on};
use crate::util::progress::Step;
use crate::util::text;
use anyhow::{Result, bail};
use nix::sys::signal::Signal;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use tempfile::TempDir;
use tokio::io::AsyncReadExt;

/// These work on hosts with neither systemd nor cgroup v2. The root is an overlay all the same.
const FLAGS: &str = "--storage-driver=vfs --cgroup-manager=cgroupfs --events-backend=none";
const RUN: &str = "run --rm --network=none --ulimit=nofile=1024:1024 --ulimit=nproc=1024:1024";
const RESIDENT: &str = "resident";
/// Without `sync`, the disk would still be busy with the files while it is measured.
const UNPACK_THEN_RUN: &str = r#""$1" --extract=root --preserve-perms "$2" >&2 &&
    mv -T task root/task && sync -f . && shift 2 && exec "$@""#;
const IDLE: &str = "trap exit TERM; echo; sleep infinity & wait";

pub struct Podman {
    /// A container for `exec` to enter. Its supervisor removes the folder, even if we are killed.
    resident: Option<Supervised>,
    /// Podman takes no long path for its state, and no comma or colon in any.
    folder: TempDir,
    flags: Vec<String>,
}

impl Podman {
    pub async fn prepare(programs: &Programs, image: &Path, task: &[DriveFile]) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("crackmebench-").tempdir_in("/var/tmp")?;
        let path = folder.path().display();
        let mut flags = vec![format!("--root={path}/storage"), format!("--runroot={path}/run")];
        flags.extend(FLAGS.split(' ').map(str::to_owned));
        // Docker's runtime, if it is there.
        flags.extend(which::which("runc").ok().map(|_| "--runtime=runc".to_owned()));
        let mut podman = Self { resident: None, folder, flags };
        // Without root, this starts podman's lasting helper, for which a supervisor would wait.
        podman.time(&["info"]).await?;

        let step = Step::start("Unpacking the image for podman");
        DriveFile::write_tree(&podman.folder.path().join("task"), task)?;
        podman.start_resident(programs, image).await?;
        step.finish("done");
        Ok(podman)
    }

    async fn start_resident(&mut self, programs: &Programs, image: &Path) -> Result<()> {
        let (mut command, folder) = (Command::new("/bin/sh"), self.folder.path());
        command.current_dir(folder).envs(passed_on()).args(["-c", UNPACK_THEN_RUN, "sh"]);
        command.arg(FSCK_EROFS.find()?).arg(image).arg(PODMAN.find()?).args(&self.flags);
        command.args(RUN.split(' ')).args(["--name", RESIDENT, "--rootfs", &self.root()]);
        command.args(["sh", "-c", IDLE]);
        let resident =
            Supervised::spawn(&programs.harness, &command, Signal::SIGTERM, folder, None).await?;
        let (mut stdout, stderr) = self.resident.insert(resident).take_output()?;
        let log = Log::default();
        let errors = log.clone();
        let reader = tokio::spawn(async move { errors.follow(stderr, |_| {}).await });
        if stdout.read_u8().await.is_err() {
            reader.await?;
            bail!("a container did not start: {}", text::last_lines(log.bytes(), 3));
        }
        Ok(())
    }

    /// In a new container. Fails unless the command succeeds.
    pub async fn run(&self, command: &[&str]) -> Result<Duration> {
        let root = self.root();
        let run = RUN.split(' ').chain(["--rootfs", &root]).chain(command.iter().copied());
        Ok(self.time(&Vec::from_iter(run)).await?.0)
    }

    /// In one that is running. Returns the command's output too.
    pub async fn exec(&self, command: &[&str]) -> Result<(Duration, Vec<u8>)> {
        self.time(&[&["exec", RESIDENT], command].concat()).await
    }

    async fn time(&self, arguments: &[&str]) -> Result<(Duration, Vec<u8>)> {
        let started = Instant::now();
        let output = PODMAN.output(|podman| _ = podman.args(&self.flags).args(arguments)).await?;
        Ok((started.elapsed(), output))
    }

    fn root(&self) -> String {
        format!("{}/root:O", self.folder.path().display())
    }
}
