//! The guest's init: sets the machine up, then does what the host asks.
//!
//! It knows only [`crate::protocol`]. An agent can read its bytes, so nothing here may refer to a
//! template, solver or prompt; the linker then leaves them out.

mod agent_user;
mod attach;
mod boot;
mod cgroup;
mod channel;
mod descriptor;
mod files;
mod output;
mod process;
mod reaper;
mod session;
mod spawn;
mod submissions;

use anyhow::Result;
use std::process::ExitCode;

/// Runs until the VM is destroyed. Returning makes the kernel panic, which ends the VM.
pub fn main() -> ExitCode {
    if std::process::id() != 1 {
        eprintln!("crackmebench-init runs only inside the VMs that crackmebench starts");
        return ExitCode::from(2);
    }
    if let Err(error) = run() {
        eprintln!("init: {error:#}");
    }
    ExitCode::FAILURE
}

fn run() -> Result<()> {
    boot::mount_everything()?;
    // One thread, so that starting a process cannot race with reaping it.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        boot::raise_loopback().await?;
        session::serve(channel::Listener::open()?, reaper::Reaper::start()?).await
    })
}
