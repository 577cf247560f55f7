//! The emulated back end: QEMU's `microvm` machine without KVM, and a virtio-serial port.

use super::folder::{CHANNEL_SOCKET, CONTROL_SOCKET, INITRAMFS, KERNEL, drive_file};
use super::{BOOT_ARGUMENTS, Description, VmSize, Vmm};
use crate::isolation::{Backend, Device};
use crate::process::QEMU;
use crate::protocol::{DRIVES, SERIAL_PORT_NAME};
use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use tokio::net::UnixStream;
use tokio_util::codec::{Framed, LinesCodec};

const FIXED_ARGUMENTS: &str = "-nodefaults -no-user-config -no-reboot -display none -serial stdio \
    -sandbox on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny \
    -accel tcg -cpu max";
/// The kernel never programs this machine's legacy timer or interrupt controller. A tick from them
/// arrives as vector 0, a divide error, and kills about one boot in a hundred on a busy host.
const MACHINE: &str = "microvm,rtc=on,pic=off,pit=off";
const MAX_REPLY_BYTES: usize = 1 << 20;

/// The emulated back end.
pub struct Qemu {
    program: PathBuf,
    tsc_khz: u64,
}

impl Qemu {
    pub fn find() -> Result<Self> {
        Ok(Self { program: QEMU.find()?.canonicalize()?, tsc_khz: measure_tsc_khz() })
    }
}

#[async_trait]
impl Vmm for Qemu {
    fn backend(&self) -> Backend {
        Backend::Emulated
    }

    fn program(&self) -> &Path {
        &self.program
    }

    fn boot_arguments(&self, _folder: &Path, size: VmSize) -> Result<Vec<String>> {
        let mut arguments = Vec::from_iter(FIXED_ARGUMENTS.split(' ').map(str::to_owned));
        let mut add = |flag: &str, value: &str| arguments.extend([flag, value].map(str::to_owned));
        add("-machine", MACHINE);
        add("-smp", &size.vcpus.to_string());
        add("-m", &size.memory_mib.to_string());
        add("-kernel", KERNEL);
        add("-initrd", INITRAMFS);
        let clock = format!("tsc_early_khz={} tsc=reliable", self.tsc_khz);
        add("-append", &format!("{BOOT_ARGUMENTS} reboot=t {clock} channel=serial"));
        for drive in DRIVES {
            let file = drive_file(drive);
            add(
                "-drive",
                &format!("id={drive},file={file},format=raw,if=none,readonly=on,file.locking=off"),
            );
            add("-device", &format!("virtio-blk-device,drive={drive}"));
        }
        add("-qmp", &format!("unix:{CONTROL_SOCKET},server=on,wait=off"));
        add("-chardev", &format!("socket,id=channel,path={CHANNEL_SOCKET},server=on,wait=off"));
        add("-device", "virtio-serial-device,max_ports=2");
        add("-device", &format!("virtserialport,chardev=channel,name={SERIAL_PORT_NAME}"));
        Ok(arguments)
    }

    async fn reach_guest(&self, socket: UnixStream) -> std::io::Result<UnixStream> {
        Ok(socket)
    }

    async fn describe(&self, control: &Path) -> Result<Description> {
        let mut monitor = Monitor::connect(control).await?;
        let version = &monitor.ask("query-version", json!({})).await?["qemu"];
        let version = format!("{}.{}.{}", version["major"], version["minor"], version["micro"]);
        let drives = monitor.ask("query-block", json!({})).await?;
        let mut devices =
            Vec::from_iter(drives.as_array().into_iter().flatten().map(|drive| Device::Drive {
                name: drive["device"].as_str().unwrap_or_default().to_owned(),
                read_only: drive["inserted"]["ro"] == true,
                rate_limited: drive["inserted"]["group"].is_string(),
            }));
        for path in ["/machine/peripheral", "/machine/peripheral-anon"] {
            let properties = monitor.ask("qom-list", json!({"path": path})).await?;
            devices.extend(properties.as_array().into_iter().flatten().filter_map(|property| {
                let name = property["type"].as_str()?.strip_prefix("child<")?.strip_suffix('>')?;
                match name {
                    "virtio-blk-device" => None,
                    "virtio-serial-device" | "virtserialport" => {
                        Some(Device::Channel { name: name.to_owned() })
                    }
                    _ => Some(Device::Other { name: name.to_owned() }),
                }
            }));
        }
        Ok(Description { version, devices })
    }
}

/// A connection that speaks QMP, QEMU's control protocol.
struct Monitor(Framed<UnixStream, LinesCodec>);

impl Monitor {
    async fn connect(socket: &Path) -> Result<Self> {
        let lines = LinesCodec::new_with_max_length(MAX_REPLY_BYTES);
        let mut monitor = Self(Framed::new(UnixStream::connect(socket).await?, lines));
        monitor.ask("qmp_capabilities", json!({})).await?;
        Ok(monitor)
    }

    /// Passes over the greeting and any events.
    async fn ask(&mut self, command: &str, arguments: Value) -> Result<Value> {
        self.0.send(json!({"execute": command, "arguments": arguments}).to_string()).await?;
        loop {
            let line = self.0.next().await.context("QEMU closed its monitor")??;
            let message: Value = serde_json::from_str(&line)?;
            ensure!(message["error"].is_null(), "{command}: {}", message["error"]["desc"]);
            if let Some(result) = message.get("return") {
                return Ok(result.clone());
            }
        }
    }
}

/// QEMU catches SIGTERM, SIGINT and SIGHUP, says so, and exits with status 0.
pub fn reports_a_signal(messages: &[u8]) -> bool {
    String::from_utf8_lossy(messages).contains("terminating on signal")
}

/// An emulated guest reads the host's time-stamp counter. Left to measure its rate on a busy host,
/// it gets it wrong or hangs.
fn measure_tsc_khz() -> u64 {
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    let ticks = || unsafe { std::arch::x86_64::_rdtsc() };
    // Of several readings, the tightest is the one that was not preempted.
    let reading = || {
        let readings = (0..16).map(|_| (ticks(), Instant::now(), ticks()));
        readings
            .min_by_key(|(before, _, after)| after.wrapping_sub(*before))
            .expect("there are readings")
    };
    let (first_ticks, first_time, _) = reading();
    std::thread::sleep(Duration::from_millis(10));
    let (last_ticks, last_time, _) = reading();
    (last_ticks.wrapping_sub(first_ticks) as f64 / (last_time - first_time).as_secs_f64() / 1000.0)
        as u64
}
