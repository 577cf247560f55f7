//! The Firecracker back end. Its vsock is a Unix socket on the host.

use super::folder::{CHANNEL_SOCKET, CONTROL_SOCKET, INITRAMFS, KERNEL, MEMORY, STATE, file_of};
use super::{BOOT_ARGUMENTS, Description, Release, Start, VmSize, Vmm, kvm};
use crate::protocol::isolation::{Backend, Device};
use crate::protocol::{DRIVES, VSOCK_PORT};
use crate::sandbox::cache::{Cache, Kind};
use crate::util::error::Blame;
use crate::util::{files, host, http, text};
use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use firecracker_rs_sdk::models::{BootSource, Drive, MachineConfiguration, Vsock};
use regex::Regex;
use reqwest::Method;
use serde_json::{Value, json};
use std::io;
use std::path::{Path, PathBuf};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;

const CONFIGURATION: &str = "firecracker.json";
const GUEST_CID: u32 = 3;
/// For each drive. Far more than the tools need, and far less than a host's disk gives.
const MAX_BYTES_PER_SECOND: u64 = 512 << 20;
const MAX_READS_PER_SECOND: u64 = 20_000;
/// The parts of a VM's configuration that give the guest no device.
const NOT_DEVICES: [&str; 6] =
    ["boot-source", "cpu-config", "logger", "machine-config", "metrics", "serial"];
/// These give the guest a device whenever they are there, even with every option left out.
const DEVICES: [&str; 8] = [
    "balloon",
    "drives",
    "entropy",
    "memory-hotplug",
    "mmds-config",
    "network-interfaces",
    "pmem",
    "vsock",
];

const NO_VIRTUALISATION: &str = "this CPU shows neither vmx nor svm; use a bare-metal host, or turn on \
    virtualisation in the firmware or nested virtualisation in the hypervisor";

/// The back end that published results come from.
pub struct Firecracker {
    program: PathBuf,
    is_official: bool,
}

impl Firecracker {
    /// Only a boot shows that it really works. `imported` is the key of one that came in a bundle.
    pub async fn find(cache: &Cache, imported: Option<&str>) -> Result<Self> {
        let is_at_hand = imported.is_some() || which::which(Release::FIRECRACKER_FILE).is_ok();
        ensure!(is_at_hand || host::processor_can_virtualise(), NO_VIRTUALISATION);
        kvm::check_device()?;
        let program = Self::locate(cache, imported).await?.context(NO_VIRTUALISATION)?;
        let program = program.canonicalize()?;
        let is_official = Release::is_official(cache, &program).await?;
        Ok(Self { program, is_official })
    }

    /// The imported one. Else the one on the PATH, or the official release if this CPU can run it.
    async fn locate(cache: &Cache, imported: Option<&str>) -> Result<Option<PathBuf>> {
        if let Some(key) = imported {
            let entry = cache.find(Kind::Vmms, key);
            let entry =
                entry.context("the cache has lost an imported Firecracker; import it again")?;
            return Ok(Some(entry.join(Release::FIRECRACKER_FILE)));
        }
        let installed = which::which(Release::FIRECRACKER_FILE).ok();
        let installed = installed.map(std::path::absolute).transpose()?;
        if !host::processor_can_virtualise() {
            return Ok(installed);
        }
        let official = Release::official();
        Ok(Some(match installed {
            Some(installed) => official.replace_if_outdated(cache, installed).await,
            None => official.fetch(cache).await?,
        }))
    }

    /// The one beside `firecracker`, else the one on the PATH.
    fn jailer_of(firecracker: &Path) -> Result<PathBuf> {
        let beside =
            Some(firecracker.with_file_name(Release::JAILER_FILE)).filter(|path| path.is_file());
        let found = beside.or_else(|| which::which(Release::JAILER_FILE).ok());
        Ok(std::path::absolute(found.with_context(|| {
            format!("{} has no jailer; put that of its release beside it", firecracker.display())
        })?)?)
    }
}

/// The files of the Firecracker that this host would use, if any, each with its name. The official
/// one is given as the archive that was downloaded, since that is what the pinned digest is of.
pub async fn firecracker_files(
    cache: &Cache,
    imported: Option<&str>,
) -> Result<Vec<(&'static str, PathBuf)>> {
    let Some(program) = Firecracker::locate(cache, imported).await? else {
        return Ok(Vec::new());
    };
    let archive = program.with_file_name(Release::ARCHIVE_FILE);
    if archive.is_file() {
        return Ok(vec![(Release::ARCHIVE_FILE, archive)]);
    }
    let jailer = Firecracker::jailer_of(&program).blame("Firecracker")?;
    Ok(vec![(Release::FIRECRACKER_FILE, program), (Release::JAILER_FILE, jailer)])
}

#[async_trait]
impl Vmm for Firecracker {
    fn backend(&self) -> Backend {
        Backend::Firecracker
    }

    fn program(&self) -> &Path {
        &self.program
    }

    fn jailer(&self) -> Result<PathBuf> {
        Self::jailer_of(&self.program)
    }

    fn is_official(&self) -> Option<bool> {
        Some(self.is_official)
    }

    fn arguments(&self, folder: &Path, size: VmSize, start: Start<'_>) -> Result<Vec<String>> {
        let mut arguments =
            Vec::from(["--api-sock", CONTROL_SOCKET, "--level", "Warn"].map(str::to_owned));
        if let Start::Restore(_) = start {
            return Ok(arguments);
        }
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
        arguments.extend(["--config-file", CONFIGURATION].map(str::to_owned));
        Ok(arguments)
    }

    async fn save(&self, control: &Path, _state: &Path) -> Result<()> {
        let api = ControlApi::at(control)?;
        api.change(Method::PATCH, "/vm", json!({"state": "Paused"})).await?;
        let files =
            json!({"snapshot_type": "Full", "snapshot_path": STATE, "mem_file_path": MEMORY});
        api.change(Method::PUT, "/snapshot/create", files).await
    }

    async fn restore(&self, control: &Path, _state: &Path) -> Result<()> {
        let memory = json!({"backend_type": "File", "backend_path": MEMORY});
        let files = json!({"snapshot_path": STATE, "mem_backend": memory, "resume_vm": true});
        ControlApi::at(control)?.change(Method::PUT, "/snapshot/load", files).await
    }

    fn loses_early_connections(&self) -> bool {
        true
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

    async fn describe(&self, control: &Path) -> Result<Description> {
        let api = ControlApi::at(control)?;
        let version = api.get("/version").await?["firecracker_version"].as_str().map(str::to_owned);
        let devices = devices(&api.get("/vm/config").await?);
        Ok(Description { version: version.context("Firecracker gave no version")?, devices })
    }
}

/// HTTP on Firecracker's control socket.
struct ControlApi(reqwest::Client);

impl ControlApi {
    fn at(socket: &Path) -> Result<Self> {
        http::socket_client(socket).map(Self)
    }

    async fn get(&self, path: &str) -> Result<Value> {
        let response = self.0.get(format!("http://firecracker{path}")).send().await?;
        Ok(response.error_for_status()?.json().await?)
    }

    async fn change(&self, method: Method, path: &str, body: Value) -> Result<()> {
        let request = self.0.request(method, format!("http://firecracker{path}"));
        let response = request.json(&body).send().await?;
        let is_done = response.status().is_success();
        ensure!(is_done, "{path}: {}", text::one_line(response.text().await?));
        Ok(())
    }
}

fn read_only_drive(name: &str) -> Value {
    let mut drive = json!(Drive {
        drive_id: name.to_owned(),
        path_on_host: file_of(name).into(),
        is_read_only: true,
        is_root_device: false,
        partuuid: None,
        cache_type: None,
        rate_limiter: None,
        io_engine: None,
        socket: None,
    });
    // The SDK's own type misspells a field.
    let per_second = |size: u64| json!({"size": size, "refill_time": 1000});
    drive["rate_limiter"] = json!({
        "bandwidth": per_second(MAX_BYTES_PER_SECOND),
        "ops": per_second(MAX_READS_PER_SECOND),
    });
    drive
}

/// A part that this code does not know counts as a device if it is in use.
fn devices(configuration: &Value) -> Vec<Device> {
    let parts = configuration.as_object().into_iter().flatten();
    let parts = parts.filter(|(part, _)| !NOT_DEVICES.contains(&part.as_str()));
    let parts = parts.filter(|(part, value)| DEVICES.contains(&part.as_str()) || !is_unused(value));
    let items = parts.flat_map(|(part, value)| {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        items.iter().filter(|item| !item.is_null()).map(move |item| (part, item))
    });
    let device = |(part, item): (&String, &Value)| match part.as_str() {
        "drives" => Device::Drive {
            name: item["drive_id"].as_str().unwrap_or_default().to_owned(),
            read_only: item["is_read_only"] == true,
            rate_limited: item["rate_limiter"].is_object(),
        },
        "vsock" => Device::Channel { name: part.clone() },
        _ => Device::Other { name: part.clone() },
    };
    items.map(device).collect()
}

/// How a newer Firecracker may show a feature that is switched off.
fn is_unused(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => !fields.is_empty() && fields.values().all(is_unused),
        _ => false,
    }
}

/// Firecracker logs to the stream that has the guest's console, and its warnings could crowd out
/// what the guest said. Returns the guest's lines, and then those of the log.
pub fn split_off_log(console: &[u8]) -> (String, String) {
    let log_line = Regex::new(r"(?m)[0-9]{4}-[0-9-]{5}T[0-9:.]+ \[[^\]\n]+\] .*\n?");
    let log_line = log_line.expect("the pattern is valid");
    let console = text::plain(console);
    let log = log_line.find_iter(&console).map(|found| found.as_str()).collect();
    (log_line.replace_all(&console, "").into_owned(), log)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_that_is_in_use_is_a_device_even_if_it_is_unknown() {
        let configuration = json!({
            "balloon": null, "pmem": [], "machine-config": {}, "network-interfaces": [{}], "new": {},
        });
        let other = |name: &str| Device::Other { name: name.to_owned() };
        assert_eq!(devices(&configuration), [other("network-interfaces"), other("new")]);
    }

    #[test]
    fn a_new_part_that_is_switched_off_is_no_device() {
        let configuration = json!({
            "a": false, "b": {"path": null, "more": {"on": false}}, "c": true, "d": {"size": 0},
            "entropy": {"rate_limiter": null},
        });
        let expected = ["c", "d", "entropy"].map(|name| Device::Other { name: name.to_owned() });
        assert_eq!(devices(&configuration), expected);
    }

    #[test]
    fn the_guests_lines_are_told_from_firecrackers() {
        let warning = "2026-08-01T10:00:00.123456789 [anonymous-instance:fc_vcpu 0] Invalid port\n";
        let console = format!("{warning}[    1.5] Kernel {warning}panic\n{warning}");
        let expected = ("[    1.5] Kernel panic\n".to_owned(), warning.repeat(3));
        assert_eq!(split_off_log(console.as_bytes()), expected);
    }
}
