//! The emulated back end: QEMU's `microvm` machine without KVM, and a virtio-serial port.

use super::folder::{CHANNEL_SOCKET, INITRAMFS, KERNEL, drive_file};
use super::{BOOT_ARGUMENTS, Backend, VmSize, Vmm};
use crate::process::QEMU;
use crate::protocol::{DRIVES, SERIAL_PORT_NAME};
use anyhow::Result;
use async_trait::async_trait;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use tokio::net::UnixStream;

/// The emulated back end.
pub struct Qemu {
    program: PathBuf,
    tsc_khz: u64,
}

impl Qemu {
    pub fn find() -> Result<Self> {
        Ok(Self { program: std::path::absolute(QEMU.find()?)?, tsc_khz: measure_tsc_khz() })
    }
}

#[async_trait]
impl Vmm for Qemu {
    fn backend(&self) -> Backend {
        Backend::Emulated
    }

    fn boot_command(&self, _folder: &Path, size: VmSize) -> Result<Command> {
        let mut qemu = Command::new(&self.program);
        qemu.args([
            "-nodefaults",
            "-no-user-config",
            "-no-reboot",
            "-display",
            "none",
            "-serial",
            "stdio",
        ]);
        qemu.args([
            "-sandbox",
            "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny",
        ]);
        // The kernel never programs this machine's legacy timer or interrupt controller. A tick from
        // them arrives as vector 0, a divide error, and kills about one boot in a hundred on a busy host.
        qemu.args(["-machine", "microvm,rtc=on,pic=off,pit=off", "-accel", "tcg", "-cpu", "max"]);
        qemu.args(["-smp", &size.vcpus.to_string(), "-m", &size.memory_mib.to_string()]);
        qemu.args(["-kernel", KERNEL, "-initrd", INITRAMFS, "-append"]);
        qemu.arg(format!(
            "{BOOT_ARGUMENTS} reboot=t tsc_early_khz={} tsc=reliable channel=serial",
            self.tsc_khz
        ));
        for drive in DRIVES {
            let file = drive_file(drive);
            qemu.args([
                "-drive",
                &format!("id={drive},file={file},format=raw,if=none,readonly=on,file.locking=off"),
            ]);
            qemu.args(["-device", &format!("virtio-blk-device,drive={drive}")]);
        }
        qemu.args([
            "-chardev",
            &format!("socket,id=channel,path={CHANNEL_SOCKET},server=on,wait=off"),
        ]);
        qemu.args(["-device", "virtio-serial-device,max_ports=2"]);
        qemu.args(["-device", &format!("virtserialport,chardev=channel,name={SERIAL_PORT_NAME}")]);
        Ok(qemu)
    }

    async fn reach_guest(&self, socket: UnixStream) -> std::io::Result<UnixStream> {
        Ok(socket)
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
