//! From the initramfs to a system that runs on the tool image. Boot knows no task.

use super::{agent_user, cgroup, limits};
use crate::protocol::DRIVES;
use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::kmod::{ModuleInitFlags, finit_module};
use nix::mount::{MsFlags, mount};
use std::{fs, os::unix::fs::symlink, path::Path};

pub const OVERLAY_STORE: &str = "/run/init/overlay";
const LOOPBACK_INDEX: u32 = 1;
const DATA_ONLY: MsFlags = MsFlags::MS_NOSUID.union(MsFlags::MS_NODEV);

const KERNEL_SETTINGS: [(&str, &str); 3] = [
    // Lets gdb and strace attach to the agent's other processes.
    ("kernel/yama/ptrace_scope", "0"),
    // In a user namespace the agent could reach the parts of the kernel that are meant for root.
    ("user/max_user_namespaces", "0"),
    // The host ends a VM that floods its console, so nothing that a command can cause goes there.
    ("kernel/printk", "2"),
];

pub fn mount_everything() -> Result<()> {
    load_modules()?;
    switch_to_image()?;
    mount_new("proc", "/proc", "")?;
    mount_new("sysfs", "/sys", "")?;
    // Without favordynmods, every move into a cgroup waits for an RCU grace period.
    mount_new("cgroup2", "/sys/fs/cgroup", "favordynmods")?;
    mount_at("devpts", "devpts", "/dev/pts", MsFlags::MS_NOSUID, "ptmxmode=666")?;
    mount_new("tmpfs", "/dev/shm", "")?;
    mount_drive("harness", "/harness")?;
    symlink("/proc/self/fd", "/dev/fd")?;
    for (number, name) in ["stdin", "stdout", "stderr"].iter().enumerate() {
        symlink(format!("fd/{number}"), format!("/dev/{name}"))?;
    }
    for (name, value) in KERNEL_SETTINGS {
        fs::write(format!("/proc/sys/{name}"), value).with_context(|| format!("setting {name}"))?;
    }
    nix::unistd::sethostname("sandbox")?;
    fs::write("/etc/hosts", "127.0.0.1 localhost sandbox\n")?;
    agent_user::create()?;
    cgroup::create_parent()?;
    limits::impose()
}

/// The host numbers the modules in the order in which they must load.
fn load_modules() -> Result<()> {
    // A kernel with everything built in has none.
    let Ok(modules) = fs::read_dir("/modules") else { return Ok(()) };
    let mut paths = modules.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    for path in paths {
        match finit_module(fs::File::open(&path)?, c"", ModuleInitFlags::empty()) {
            Ok(()) | Err(Errno::EEXIST) => fs::remove_file(&path)?,
            Err(error) => return Err(error).context(format!("loading {}", path.display())),
        }
    }
    Ok(())
}

fn switch_to_image() -> Result<()> {
    mount_at("devtmpfs", "devtmpfs", "/dev", MsFlags::MS_NOSUID, "")?;
    mount_drive("image", "/image")?;
    mount_new("tmpfs", "/store", "mode=700")?;
    fs::create_dir("/store/upper")?;
    fs::create_dir("/store/work")?;
    mount_new("overlay", "/root", "lowerdir=/image,upperdir=/store/upper,workdir=/store/work")?;
    move_mount("/dev", "/root/dev")?;
    // Stays within reach so that `Attach` can size it.
    move_mount("/store", &format!("/root{OVERLAY_STORE}"))?;
    std::env::set_current_dir("/root")?;
    move_mount(".", "/")?;
    std::os::unix::fs::chroot(".")?;
    Ok(std::env::set_current_dir("/")?)
}

pub async fn raise_loopback() -> Result<()> {
    let (connection, handle, _) = rtnetlink::new_connection()?;
    let connection = tokio::spawn(connection);
    let up = rtnetlink::LinkUnspec::new_with_index(LOOPBACK_INDEX).up().build();
    handle.link().set(up).execute().await.context("raising lo")?;
    connection.abort();
    Ok(())
}

pub fn mount_drive(name: &str, target: &str) -> Result<()> {
    let (_, letter) =
        DRIVES.iter().zip('a'..).find(|(drive, _)| **drive == name).context("no such drive")?;
    mount_at(&format!("/dev/vd{letter}"), "erofs", target, DATA_ONLY | MsFlags::MS_RDONLY, "")
}

pub fn mount_new(kind: &str, target: &str, options: &str) -> Result<()> {
    mount_at(kind, kind, target, DATA_ONLY, options)
}

pub fn remount(target: &str, options: &str) -> Result<()> {
    mount_at("", "", target, DATA_ONLY | MsFlags::MS_REMOUNT, options)
}

fn move_mount(source: &str, target: &str) -> Result<()> {
    mount_at(source, "", target, MsFlags::MS_MOVE, "")
}

fn mount_at(source: &str, kind: &str, target: &str, flags: MsFlags, options: &str) -> Result<()> {
    if !Path::new(target).exists() {
        fs::create_dir_all(target)?;
    }
    mount(Some(source), target, Some(kind), flags, Some(options))
        .with_context(|| format!("mounting {source} on {target}"))
}
