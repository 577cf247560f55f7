//! A VMM with nothing around it: the least that a restore can cost. No task ever goes into one.

use super::folder::VmFolder;
use super::{Channel, Launcher, Snapshot, Start, VmSize};
use crate::sandbox::image::GuestFiles;
use anyhow::{Result, bail};
use nix::sys::{prctl, signal::Signal};
use std::process::Stdio;
use std::time::{Duration, Instant};
use tokio::process::Command;

pub struct BareVm {
    command: Command,
    folder: VmFolder,
    channel: Channel,
}

impl BareVm {
    /// Does all that can be done before the VMM starts.
    pub fn prepare(
        launcher: &Launcher,
        files: &GuestFiles,
        size: VmSize,
        snapshot: &Snapshot,
    ) -> Result<Self> {
        let (folder, arguments) = launcher.prepare_folder(files, size, Start::Restore(snapshot))?;
        let mut command = Command::new(launcher.vmm().program());
        command.args(arguments).current_dir(folder.path()).env_clear().kill_on_drop(true);
        command.process_group(0).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        // SAFETY: it only makes a system call; it takes no lock and allocates nothing.
        unsafe { command.pre_exec(|| Ok(prctl::set_pdeathsig(Signal::SIGKILL)?)) };
        let (sockets, files) = (folder.short_path(), folder.path().to_owned());
        let channel = Channel { vmm: launcher.vmm.clone(), sockets, files };
        Ok(Self { command, folder, channel })
    }

    /// From the start of the VMM to the end of `work`.
    pub async fn time(
        mut self,
        work: impl AsyncFnOnce(&Channel) -> Result<()>,
    ) -> Result<Duration> {
        let started = Instant::now();
        let mut process = self.command.spawn()?;
        tokio::select! {
            done = work(&self.channel) => done?,
            status = process.wait() => bail!("the VMM ended ({})", status?),
        }
        let elapsed = started.elapsed();
        process.kill().await?;
        drop(self.folder);
        Ok(elapsed)
    }
}
