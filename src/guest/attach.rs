//! Gives a booted guest its task, its scratch space, the time and fresh entropy.

use super::{agent_user, boot};
use crate::protocol::Attach;
use anyhow::{Context, Result};
use nix::time::{ClockId, clock_settime};
use std::{fs::File, os::fd::AsRawFd};

const FILES_PER_MIB: u32 = 128;

pub fn apply(attach: &Attach) -> Result<()> {
    clock_settime(ClockId::CLOCK_REALTIME, attach.since_epoch.into())
        .context("setting the time")?;
    reseed(attach.entropy).context("adding entropy")?;
    // Files outlive the command that is killed for them, and even empty ones take memory.
    let limited_to = |mib: u32| format!("size={mib}m,nr_inodes={}", mib * FILES_PER_MIB);
    let limits = limited_to(attach.scratch_mib);
    boot::remount(boot::OVERLAY_STORE, &limits)?;
    boot::remount("/dev/shm", &limited_to(attach.scratch_mib / 8))?;
    boot::mount_new(
        "tmpfs",
        "/work",
        &format!("{limits},mode=755,uid={0},gid={0}", agent_user::ID),
    )?;
    if attach.mount_task {
        boot::mount_drive("task", "/task")?;
    }
    Ok(())
}

/// The kernel's `struct rand_pool_info`, with its buffer.
#[repr(C)]
pub struct Entropy {
    bits: i32,
    length: i32,
    bytes: [u8; 32],
}

nix::ioctl_write_ptr_bad!(add_entropy, nix::request_code_write!(b'R', 3, 8), Entropy);
nix::ioctl_none!(reseed_generator, b'R', 7);

/// Adding entropy alone would leave the generator's current key, and so its next bytes, as they were.
fn reseed(bytes: [u8; 32]) -> Result<()> {
    let random = File::open("/dev/random")?;
    let entropy = Entropy { bits: 256, length: 32, bytes };
    // SAFETY: the descriptor is open, `entropy` holds the 32 bytes that it declares, and the
    // second call takes no argument.
    unsafe {
        add_entropy(random.as_raw_fd(), &entropy)?;
        reseed_generator(random.as_raw_fd())?;
    }
    Ok(())
}
