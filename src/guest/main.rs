//! `crackmebench-init`, the first process of every guest: sets the machine up, then does what the
//! host asks.
//!
//! An agent can read its bytes. It therefore shares the protocol's source with the host and never
//! links the library, which embeds templates, solvers and prompts: a linker drops most of what is
//! unused, but not all.

#[path = "../protocol/messages/mod.rs"]
mod protocol;
#[cfg(test)]
#[path = "../util"]
mod util {
    pub mod seeded;
}

mod agent_user;
mod attach;
mod boot;
mod cgroup;
mod channel;
mod command;
mod descriptor;
mod files;
mod limits;
mod outbox;
mod output;
mod reaper;
mod session;
mod spawn;
mod submissions;
mod warm;

use anyhow::Result;
use std::process::ExitCode;

/// Runs until the VM is destroyed. Returning makes the kernel panic, which ends the VM.
fn main() -> ExitCode {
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
        let session = session::serve(channel::Listener::open()?, reaper::Reaper::start()?);
        tokio::try_join!(session, limits::enforce_process_limit()).map(drop)
    })
}
