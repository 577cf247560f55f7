//! The one place where a VMM is started, under the strongest confinement that this host allows.

use super::folder::{MEMORY, READABLE, VmFolder, WRITABLE, file_of};
use super::{Start, Vm, VmSize, Vmm, advice, snapshot};
use crate::protocol::isolation::{Backend, Confinement};
use crate::sandbox::cache::Cache;
use crate::sandbox::image::GuestFiles;
use crate::sandbox::process::cgroup::Cgroup;
use crate::sandbox::process::enclosure::{Enclosure, PRIVATE_MOUNT, Root};
use crate::sandbox::process::{Programs, Supervised};
use crate::util::text;
use anyhow::{Context, Result, anyhow, ensure};
use firecracker_rs_sdk::jailer::JailerOption;
use nix::sys::signal::Signal;
use nix::sys::statfs::{TMPFS_MAGIC, statfs};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

/// Neither distributions nor systemd give these ids out. Each VM draws one at random.
const USERS: Range<u32> = 0x7000_0000..0x7ffe_0000;
/// What a VMM may use besides its guest's memory. QEMU keeps up to 1 GiB of translated code.
const FIRECRACKER_OVERHEAD_MIB: u64 = 256;
const QEMU_OVERHEAD_MIB: u64 = 1280;
/// Besides one for each processor.
const MAX_HELPER_THREADS: u64 = 128;
const TRIAL_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Launcher {
    pub(super) vmm: Arc<dyn Vmm>,
    pub harness: PathBuf,
    cache: Cache,
    confinement: Confinement,
    /// Why it is not the strongest that the back end has, and the fix.
    shortfall: Option<String>,
    /// The parent of the VMs' groups, or why this user can make none.
    cgroups: Result<Cgroup, String>,
    can_change_user: bool,
    /// What the VMM printed when it was asked for its version.
    banner: String,
}

impl Launcher {
    /// Tries each confinement, from the strongest down, on a VMM that only prints its version.
    pub async fn new(vmm: Arc<dyn Vmm>, programs: &Programs, cache: &Cache) -> Result<Self> {
        let cgroups = Cgroup::create_parent().map_err(|error| format!("{error:#}"));
        VmFolder::reclaim(cache, cgroups.as_ref().ok())?;
        let mut launcher = Self {
            vmm,
            harness: programs.harness.clone(),
            cache: cache.clone(),
            confinement: Confinement::Namespaces,
            shortfall: None,
            cgroups,
            can_change_user: can_change_user(),
            banner: String::new(),
        };
        let mut shortfalls = Vec::new();
        if launcher.vmm.backend() == Backend::Firecracker {
            let jailed = match launcher.check_limits() {
                _ if !launcher.can_change_user => Err(anyhow!("it needs root; use sudo")),
                Ok(()) => launcher.try_confinement(Confinement::Jailed).await,
                Err(error) => Err(error),
            };
            let Err(error) = jailed else { return Ok(launcher) };
            shortfalls.push(format!("the jailer cannot run: {error:#}"));
        }
        if let Err(error) = launcher.try_confinement(Confinement::Namespaces).await {
            launcher.try_confinement(Confinement::Seccomp).await?;
            let fix = advice::on_missing_namespaces(Path::new("/"));
            shortfalls.push(format!("namespaces cannot be used: {error:#}; {fix}"));
        }
        launcher.shortfall = (!shortfalls.is_empty()).then(|| shortfalls.join(". And "));
        Ok(launcher)
    }

    async fn try_confinement(&mut self, confinement: Confinement) -> Result<()> {
        self.confinement = confinement;
        let folder = VmFolder::create(&self.cache, self.cgroups.as_ref().ok())?;
        let mut trial =
            self.start(folder, vec!["--version".to_owned()], VmSize::DEFAULT, Start::Boot).await?;
        let status = trial.end_within(TRIAL_TIMEOUT).await.context("the VMM hangs")??;
        ensure!(
            status.success(),
            "{} failed ({status}): {}",
            self.vmm.program().display(),
            text::one_line(trial.last_output())
        );
        self.banner = text::plain(trial.console()).lines().next().unwrap_or_default().to_owned();
        Ok(())
    }

    pub fn vmm(&self) -> &dyn Vmm {
        &*self.vmm
    }

    pub fn confinement(&self) -> Confinement {
        self.confinement
    }

    pub fn shortfall(&self) -> Option<&str> {
        self.shortfall.as_deref()
    }

    /// Fails, with the fix, unless its VMMs get every cgroup limit.
    pub fn check_limits(&self) -> Result<()> {
        self.cgroups.as_ref().map_err(|cause| anyhow!("{cause}"))?.check_controllers()
    }

    pub fn banner(&self) -> &str {
        &self.banner
    }

    pub async fn launch(&self, files: &GuestFiles, size: VmSize, start: Start<'_>) -> Result<Vm> {
        let (folder, arguments) =
            self.prepare_folder(files, size, start).context("preparing a VM's folder")?;
        self.start(folder, arguments, size, start).await
    }

    /// A new folder, and the arguments that start the VMM in it.
    pub(super) fn prepare_folder(
        &self,
        files: &GuestFiles,
        size: VmSize,
        start: Start<'_>,
    ) -> Result<(VmFolder, Vec<String>)> {
        let folder = VmFolder::create(&self.cache, self.cgroups.as_ref().ok())?;
        for (name, path) in files.by_name() {
            folder.link(&path, &file_of(name), READABLE)?;
        }
        for name in snapshot::FILES {
            match start {
                Start::Boot => {}
                Start::BootToSave => folder.offer(name)?,
                Start::Restore(snapshot) => {
                    // QEMU opens it for writing, though it only ever maps it privately.
                    let is_writable = name == MEMORY && self.vmm.backend() == Backend::Emulated;
                    let mode = if is_writable { WRITABLE } else { READABLE };
                    folder.link(&snapshot.folder().join(name), name, mode)?;
                }
            }
        }
        if let Start::Restore(snapshot) = start {
            ensure!(snapshot.is_intact_in(folder.path()), "the snapshot has changed");
        }
        let arguments = self.vmm.arguments(folder.path(), size, start)?;
        Ok((folder, arguments))
    }

    async fn start(
        &self,
        folder: VmFolder,
        arguments: Vec<String>,
        size: VmSize,
        start: Start<'_>,
    ) -> Result<Vm> {
        let is_saved = matches!(start, Start::BootToSave);
        let is_emulated = self.vmm.backend() == Backend::Emulated;
        let user = USERS.start + getrandom::u32()? % (USERS.end - USERS.start);
        // Without the jailer, another user could not open /dev/kvm.
        let changes_user =
            self.can_change_user && (is_emulated || self.confinement == Confinement::Jailed);
        let (mut command, root) = match self.confinement {
            Confinement::Jailed => self.jailer_command(&folder, user)?,
            Confinement::Namespaces if !is_emulated => {
                (Command::new(self.vmm.program()), Root::Own)
            }
            _ => (Command::new(self.vmm.program()), Root::Host),
        };
        command.args(arguments).current_dir(folder.path());
        if changes_user && root == Root::Host {
            std::os::unix::fs::chown(folder.path(), Some(user), Some(user))
                .context("giving the VM's folder to its user; keep the cache on a local disk")?;
        }
        if let Some(cgroup) = folder.cgroup() {
            let overhead_mib =
                if is_emulated { QEMU_OVERHEAD_MIB } else { FIRECRACKER_OVERHEAD_MIB };
            // The pages of a file that it writes count too. So do the holes that it reads in a file
            // on tmpfs, which become pages that cannot be dropped.
            let fills_a_file = is_saved || statfs(folder.path())?.filesystem_type() == TMPFS_MAGIC;
            let overhead_mib = overhead_mib + if fills_a_file { size.memory_mib.into() } else { 0 };
            cgroup.create(&limits(size, overhead_mib))?;
        }
        let enclosure = Enclosure {
            has_namespaces: self.confinement >= Confinement::Namespaces,
            user: changes_user.then_some(user),
            cgroup: folder.cgroup().cloned(),
            root,
            writable: snapshot::FILES
                .iter()
                .filter(|_| is_saved)
                .map(|&name| name.into())
                .collect(),
        };
        let process = Supervised::spawn(
            &self.harness,
            &command,
            Signal::SIGKILL,
            folder.path(),
            Some(&enclosure),
        );
        Vm::new(process.await?, folder, self.vmm.clone(), self.confinement, enclosure)
    }

    /// Firecracker's own arguments can be added to the command.
    fn jailer_command(&self, folder: &VmFolder, user: u32) -> Result<(Command, Root)> {
        let (program, user) = (self.vmm.program(), user as usize);
        let cgroup = folder.cgroup().map(|cgroup| cgroup.path().display().to_string());
        let mut jailer = JailerOption::new(self.vmm.jailer()?, program, folder.name(), user, user)
            .chroot_base_dir(Some(PRIVATE_MOUNT))
            .cgroup_version(Some(2))
            .parent_cgroup(cgroup)
            .build_cmd()?;
        jailer.arg("--");
        let name = program.file_name().unwrap_or_default();
        Ok((
            jailer,
            Root::Jail(Path::new(PRIVATE_MOUNT).join(name).join(folder.name()).join("root")),
        ))
    }
}

fn limits(size: VmSize, overhead_mib: u64) -> [(&'static str, String); 4] {
    let (vcpus, guest_mib) = (u64::from(size.vcpus), u64::from(size.memory_mib));
    let page_tables_mib = guest_mib / 128;
    [
        ("memory.max", format!("{}M", guest_mib + page_tables_mib + overhead_mib)),
        ("memory.swap.max", "0".to_owned()),
        // One more for the devices, so that a guest is not slowed by reading its drives.
        ("cpu.max", format!("{} 100000", (vcpus + 1) * 100_000)),
        ("pids.max", (vcpus + MAX_HELPER_THREADS).to_string()),
    ]
}

/// The root of a user namespace, as in a rootless container, has no such ids.
fn can_change_user() -> bool {
    let map = std::fs::read_to_string("/proc/self/uid_map").unwrap_or_default();
    nix::unistd::geteuid().is_root() && map.split_whitespace().eq(["0", "0", "4294967295"])
}
