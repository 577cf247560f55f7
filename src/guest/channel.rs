//! Where the host's connection arrives: vsock under Firecracker, a serial port under QEMU.

use super::descriptor::Descriptor;
use crate::protocol::{SERIAL_PORT_NAME, VSOCK_PORT};
use anyhow::{Context, Result};
use nix::libc::{VMADDR_CID_ANY, VMADDR_CID_HOST};
use nix::sys::socket::{self, AddressFamily, Backlog, SockFlag, SockType, VsockAddr};
use std::os::fd::AsRawFd;
use std::{fs, path::Path, time::Duration};

pub enum Listener {
    Vsock(Descriptor),
    Serial,
}

impl Listener {
    /// The kernel passes `channel=...` from its command line on as an environment variable.
    pub fn open() -> Result<Self> {
        if std::env::var("channel").context("reading the channel's kind")? == "serial" {
            return Ok(Self::Serial);
        }
        let flags = SockFlag::SOCK_CLOEXEC;
        let listener = socket::socket(AddressFamily::Vsock, SockType::Stream, flags, None)?;
        socket::bind(listener.as_raw_fd(), &VsockAddr::new(VMADDR_CID_ANY, VSOCK_PORT))?;
        socket::listen(&listener, Backlog::MAXCONN)?;
        Ok(Self::Vsock(Descriptor::new(listener)?))
    }

    /// Waits for a connection that replaces the current one. A serial port has only the one.
    pub async fn accept_replacement(&self) -> Result<Descriptor> {
        match self {
            Self::Vsock(listener) => accept_host(listener).await,
            Self::Serial => std::future::pending().await,
        }
    }

    pub async fn accept(&self) -> Result<Descriptor> {
        match self {
            Self::Vsock(listener) => accept_host(listener).await,
            // The pause also paces the retries while QEMU has no connection from the host.
            Self::Serial => loop {
                tokio::time::sleep(Duration::from_millis(10)).await;
                if let Some(port) = open_serial_port() {
                    return Ok(Descriptor::new(port)?);
                }
            },
        }
    }
}

async fn accept_host(listener: &Descriptor) -> Result<Descriptor> {
    loop {
        let connection = listener.accept().await?;
        let peer = socket::getpeername::<VsockAddr>(connection.as_raw_fd());
        if peer.is_ok_and(|peer| peer.cid() == VMADDR_CID_HOST) {
            return Ok(Descriptor::new(connection)?);
        }
    }
}

/// The port's number varies, and its name arrives a moment after the device.
fn open_serial_port() -> Option<fs::File> {
    let port = fs::read_dir("/sys/class/virtio-ports").ok()?.flatten().find(|port| {
        fs::read_to_string(port.path().join("name"))
            .is_ok_and(|name| name.trim() == SERIAL_PORT_NAME)
    })?;
    fs::OpenOptions::new()
        .read(true)
        .write(true)
        .open(Path::new("/dev").join(port.file_name()))
        .ok()
}
