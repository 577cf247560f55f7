//! The Firecracker back end. Its vsock is a Unix socket on the host.

use super::folder::{CHANNEL_SOCKET, INITRAMFS, KERNEL, drive_file};
use super::{BOOT_ARGUMENTS, Backend, Release, VmSize, Vmm, kvm};
use crate::cache::Cache;
use crate::files;
use crate::protocol::{DRIVES, VSOCK_PORT};
use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use firecracker_rs_sdk::models::{BootSource, Drive, MachineConfiguration, Vsock};
use serde_json::json;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;

const CONFIGURATION: &str = "firecracker.json";
const GUEST_CID: u32 = 3;

/// The back end that published results come from.
pub struct Firecracker {
    program: PathBuf,
}

impl Firecracker {
    /// Only a boot shows that it really works. `imported` is the key of one that came in a bundle.
    pub async fn find(cache: &Cache, imported: Option<&str>) -> Result<Self> {
        ensure!(
            which::which(Release::FIRECRACKER_FILE).is_ok() || kvm::cpu_can_virtualise(),
            "this CPU shows neither vmx nor svm; use a bare-metal host, or turn on virtualisation in \
             the firmware or nested virtualisation in the hypervisor"
        );
        kvm::check_device()?;
        let program = Self::locate(cache, imported).await?.context("there is no Firecracker")?;
        Ok(Self { program })
    }

    /// The imported one, else the one on the PATH, else the official release if this CPU can run it.
    pub(crate) async fn locate(cache: &Cache, imported: Option<&str>) -> Result<Option<PathBuf>> {
        Ok(if let Some(key) = imported {
            let entry = cache.find(Release::KIND, key);
            let entry =
                entry.context("the cache has lost an imported Firecracker; import it again")?;
            Some(entry.join(Release::FIRECRACKER_FILE))
        } else if let Ok(program) = which::which(Release::FIRECRACKER_FILE) {
            Some(std::path::absolute(program)?)
        } else if kvm::cpu_can_virtualise() {
            Some(Release::official().fetch(cache).await?)
        } else {
            None
        })
    }

    pub fn program(&self) -> &Path {
        &self.program
    }
}

#[async_trait]
impl Vmm for Firecracker {
    fn backend(&self) -> Backend {
        Backend::Firecracker
    }

    fn boot_command(&self, folder: &Path, size: VmSize) -> Result<Command> {
        let configuration = json!({
            "boot-source": BootSource {
                kernel_image_path: KERNEL.into(),
                initrd_path: Some(INITRAMFS.into()),
                boot_args: Some(format!("{BOOT_ARGUMENTS} reboot=k channel=vsock")),
            },
            "machine-config": MachineConfiguration {
                vcpu_count: size.vcpus.into(),
                mem_size_mib: size.memory_mib.try_into()?,
                cpu_template: None,
                smt: None,
                track_dirty_pages: None,
                huge_pages: None,
            },
            "drives": DRIVES.map(read_only_drive),
            "vsock": Vsock { guest_cid: GUEST_CID, uds_path: CHANNEL_SOCKET.into(), vsock_id: None },
        });
        files::write_json(&folder.join(CONFIGURATION), &configuration)?;
        let mut firecracker = Command::new(&self.program);
        firecracker.args(["--no-api", "--level", "Warn", "--config-file", CONFIGURATION]);
        Ok(firecracker)
    }

    async fn reach_guest(&self, mut socket: UnixStream) -> io::Result<UnixStream> {
        // Firecracker wants the request in one write. The reply, "OK <port>\n", is read a byte at a
        // time so as to take nothing that follows it.
        socket.write_all(format!("CONNECT {VSOCK_PORT}\n").as_bytes()).await?;
        for _ in 0..32 {
            if socket.read_u8().await? == b'\n' {
                return Ok(socket);
            }
        }
        Err(io::Error::other("Firecracker did not acknowledge the connection"))
    }
}

fn read_only_drive(name: &str) -> Drive {
    Drive {
        drive_id: name.to_owned(),
        path_on_host: drive_file(name).into(),
        is_read_only: true,
        is_root_device: false,
        partuuid: None,
        cache_type: None,
        rate_limiter: None,
        io_engine: None,
        socket: None,
    }
}
