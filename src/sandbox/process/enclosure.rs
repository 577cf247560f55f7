//! Confines a program. This runs in the supervisor, which has only one thread.

use super::cgroup::Cgroup;
use crate::protocol::isolation::Interface;
use crate::util::files;
use anyhow::{Context, Result, ensure};
use futures_util::TryStreamExt;
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sched::{CloneFlags, unshare};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::{self, ForkResult, Gid, Uid};
use rtnetlink::packet_route::link::{LinkAttribute, LinkFlags};
use serde::{Deserialize, Serialize};
use std::fs;
use std::io::{PipeWriter, Read};
use std::path::{Path, PathBuf};

/// Where, under the working folder, the program gets a file system that ends with it.
pub const PRIVATE_MOUNT: &str = "private";
/// Room for sockets, and for the jailer's copy of Firecracker.
const PRIVATE_OPTIONS: &str = "size=64m,nr_inodes=256,mode=755";
/// Who the program is in a user namespace. Any id but 0 loses its capabilities at exec.
const INNER_ID: u32 = 1000;
/// Firecracker grows its table of descriptors to this limit as it starts, which could take gigabytes.
/// The jailer sets the same.
const MAX_OPEN_FILES: u64 = 2048;

/// How to confine a program.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Enclosure {
    pub has_namespaces: bool,
    /// The user and group that it ends up as. Only root can ask for one.
    pub user: Option<u32>,
    pub cgroup: Option<Cgroup>,
    pub root: Root,
    /// The files of its working folder that stay writable in a root of its own.
    pub writable: Vec<String>,
}

/// What the program sees as `/`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Root {
    Host,
    /// The files of its working folder, itself and `/dev/kvm`.
    Own,
    /// It is the jailer, which finds those files in this folder, and enters it and changes user itself.
    Jail(PathBuf),
}

impl Enclosure {
    /// Moves the supervisor into the namespaces that its children then share. They all die when the
    /// returned pipe closes, as it does however the supervisor ends.
    pub fn open(&self) -> Result<Option<PipeWriter>> {
        if !self.has_namespaces {
            return Ok(None);
        }
        if self.user.is_none() {
            enter_user_namespace().context("creating a user namespace")?;
        }
        let kinds = CloneFlags::CLONE_NEWNET | CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWIPC;
        unshare(kinds | CloneFlags::CLONE_NEWUTS).context("creating namespaces")?;
        start_anchor().map(Some)
    }

    /// Asks the kernel which interfaces the program will see.
    pub async fn check_network(&self) -> Result<Vec<Interface>> {
        let (connection, handle, _) = rtnetlink::new_connection()?;
        let connection = tokio::spawn(connection);
        let links = handle.link().get().execute().map_ok(|link| {
            let name = link.attributes.into_iter().find_map(|attribute| match attribute {
                LinkAttribute::IfName(name) => Some(name),
                _ => None,
            });
            Interface {
                name: name.unwrap_or_default(),
                up: link.header.flags.contains(LinkFlags::Up),
            }
        });
        let interfaces: Vec<_> = links.try_collect().await.context("listing network interfaces")?;
        connection.abort();
        // Some kernels put tunnel devices in every namespace. They are down, as `lo` is.
        let is_empty = interfaces.iter().all(|interface| !interface.up);
        ensure!(
            is_empty || !self.has_namespaces,
            "the network namespace is not empty: {interfaces:?}"
        );
        Ok(interfaces)
    }

    /// Runs in the child, just before it becomes `program`.
    pub fn enter(&self, program: &Path) -> Result<()> {
        if let Some(cgroup) = &self.cgroup {
            cgroup.join()?;
        }
        if self.has_namespaces {
            unshare(CloneFlags::CLONE_NEWNS).context("creating a mount namespace")?;
            change_mount(Path::new("/"), MsFlags::MS_REC | MsFlags::MS_SLAVE)?;
        }
        match &self.root {
            Root::Host => {}
            Root::Own => enter_own_root(program, &self.writable)?,
            Root::Jail(root) => mount_files_in(root, &self.writable)?,
        }
        // A core file would hold the guest's memory.
        setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
        let (_, most_open_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
        let open_files = MAX_OPEN_FILES.min(most_open_files);
        setrlimit(Resource::RLIMIT_NOFILE, open_files, open_files)?;
        nix::sys::prctl::set_no_new_privs()?;
        match (self.user, &self.root) {
            (_, Root::Jail(_)) => Ok(()),
            (Some(id), _) => unistd::setgroups(&[])
                .and_then(|()| unistd::setgid(Gid::from_raw(id)))
                .and_then(|()| unistd::setuid(Uid::from_raw(id)))
                .context("changing user"),
            (None, _) => drop_capabilities().context("dropping capabilities"),
        }
    }
}

/// With no new privileges, not even root gets them back at exec.
fn drop_capabilities() -> nix::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    let (mut header, sets) = ([VERSION_3, 0], [0u32; 6]);
    // SAFETY: both arrays have the layout that this version asks for, and outlive the call.
    let result = unsafe { nix::libc::syscall(nix::libc::SYS_capset, &mut header, &sets) };
    nix::errno::Errno::result(result).map(drop)
}

fn enter_user_namespace() -> Result<()> {
    let (user, group) = (unistd::geteuid(), unistd::getegid());
    unshare(CloneFlags::CLONE_NEWUSER)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{INNER_ID} {user} 1"))?;
    Ok(fs::write("/proc/self/gid_map", format!("{INNER_ID} {group} 1"))?)
}

/// Lets the harness see the end of the program's output while this process lives on.
pub(super) fn close_output() -> Result<()> {
    let nowhere = std::fs::File::options().write(true).open("/dev/null")?;
    nix::unistd::dup2_stdout(&nowhere)?;
    Ok(nix::unistd::dup2_stderr(&nowhere)?)
}

/// Starts the first process of the new PID namespace; when it ends, the kernel kills all the others.
/// A parent-death signal could not do this job, since the jailer's change of user clears it.
fn start_anchor() -> Result<PipeWriter> {
    let (mut reader, writer) = std::io::pipe()?;
    // SAFETY: there is no other thread, so the child's copy of memory is consistent.
    if let ForkResult::Parent { .. } = unsafe { unistd::fork() }? {
        return Ok(writer);
    }
    drop(writer);
    let _ = close_output();
    let _ = reader.read_to_end(&mut Vec::new());
    // SAFETY: it only ends the process, and runs none of the supervisor's clean-up.
    unsafe { nix::libc::_exit(0) }
}

/// Shows the files of the working folder in `root`, which is under [`PRIVATE_MOUNT`].
fn mount_files_in(root: &Path, writable: &[String]) -> Result<()> {
    fs::create_dir(PRIVATE_MOUNT)?;
    mount(Some("tmpfs"), PRIVATE_MOUNT, Some("tmpfs"), MsFlags::MS_NOSUID, Some(PRIVATE_OPTIONS))
        .context("mounting a tmpfs")?;
    fs::create_dir_all(root)?;
    let mut files = files::list(Path::new("."))?.into_iter().filter(|path| path.is_file());
    files.try_for_each(|file| match writable.iter().any(|name| file.ends_with(name)) {
        true => bind_mount(&file, &root.join(&file)),
        false => bind_mount_read_only(&file, &root.join(&file)),
    })
}

fn enter_own_root(program: &Path, writable: &[String]) -> Result<()> {
    let root = Path::new(PRIVATE_MOUNT);
    mount_files_in(root, writable)?;
    // A device can be written even through a read-only mount.
    for path in [program, Path::new("/dev/kvm")] {
        bind_mount_read_only(path, &root.join(path.strip_prefix("/")?))?;
    }
    unistd::chdir(root)?;
    // This stacks the old root on the new one, from where it can be taken off.
    unistd::pivot_root(".", ".").context("changing the root folder")?;
    umount2(".", MntFlags::MNT_DETACH)?;
    Ok(unistd::chdir("/")?)
}

fn bind_mount(file: &Path, target: &Path) -> Result<()> {
    files::write(target, "")?;
    mount(Some(file), target, None::<&str>, MsFlags::MS_BIND, None::<&str>)
        .with_context(|| format!("mounting {}", file.display()))
}

fn bind_mount_read_only(file: &Path, target: &Path) -> Result<()> {
    bind_mount(file, target)?;
    // A user namespace may add to a mount's restrictions, but must repeat those that it has.
    let kept = statvfs(target)?.flags() & (FsFlags::ST_NODEV | FsFlags::ST_NOEXEC);
    let flags = MsFlags::MS_BIND | MsFlags::MS_REMOUNT | MsFlags::MS_RDONLY | MsFlags::MS_NOSUID;
    change_mount(target, flags | MsFlags::from_bits_truncate(kept.bits()))
}

fn change_mount(target: &Path, flags: MsFlags) -> Result<()> {
    mount(None::<&str>, target, None::<&str>, flags, None::<&str>)
        .with_context(|| format!("changing the mount {}", target.display()))
}
