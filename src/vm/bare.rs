//! A VMM with nothing around it: the least that a restore can cost. No task ever goes into one.

use super::folder::VmFolder;
use super::{Channel, Launcher, Snapshot, Start, VmSize};
use crate::image::GuestFiles;
use anyhow::Result;
use nix::sys::{prctl, signal::Signal};
use std::process::Stdio;
use tokio::process::{Child, Command};

pub struct BareVm {
    command: Command,
    process: Option<Child>,
    folder: VmFolder,
    pub channel: Channel,
}

impl BareVm {
    /// Does all that can be done before the VMM starts.
    pub fn prepare(
        launcher: &Launcher,
        files: &GuestFiles,
        size: VmSize,
        snapshot: &Snapshot,
    ) -> Result<Self> {
        let (folder, arguments) = launcher.furnish(files, size, Start::Restore(snapshot))?;
        let mut command = Command::new(launcher.vmm().program());
        command.args(arguments).current_dir(folder.path()).env_clear().kill_on_drop(true);
        command.process_group(0).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        // SAFETY: it only makes a system call; it takes no lock and allocates nothing.
        unsafe { command.pre_exec(|| Ok(prctl::set_pdeathsig(Signal::SIGKILL)?)) };
        let (sockets, files) = (folder.short_path(), folder.path().to_owned());
        let channel = Channel { vmm: launcher.vmm.clone(), sockets, files };
        Ok(Self { command, process: None, folder, channel })
    }

    pub fn start(&mut self) -> Result<()> {
        self.process = Some(self.command.spawn()?);
        Ok(())
    }

    pub async fn stop(self) -> Result<()> {
        if let Some(mut process) = self.process {
            process.kill().await?;
        }
        drop(self.folder);
        Ok(())
    }
}
