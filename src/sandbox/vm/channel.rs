//! The two sockets of a running VMM: one controls it, and one leads to its guest.

use super::folder::{CHANNEL_SOCKET, CONTROL_SOCKET, STATE};
use super::{Description, Vmm};
use anyhow::Result;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::UnixStream;

const RETRY_INTERVAL: Duration = Duration::from_millis(1);
const WAKING_TIME: Duration = Duration::from_secs(2);

/// A VMM that its guest has taken over could put links in place of its sockets, so this is for use
/// before any untrusted code has run. Nothing here has a deadline of its own.
pub struct Channel {
    pub(super) vmm: Arc<dyn Vmm>,
    /// The VMM's working folder, by a path that is short enough for a socket.
    pub(super) sockets: PathBuf,
    /// The VM's folder, as the host sees it.
    pub(super) files: PathBuf,
}

impl Channel {
    /// Nothing announces that a VMM has started to listen.
    pub async fn wait_until_open(&self) {
        while UnixStream::connect(self.control()).await.is_err() {
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
    }

    /// One try, which fails or hangs while the VM is still starting.
    pub async fn connect(&self) -> std::io::Result<UnixStream> {
        self.vmm.reach_guest(UnixStream::connect(self.sockets.join(CHANNEL_SOCKET)).await?).await
    }

    pub fn loses_early_connections(&self) -> bool {
        self.vmm.loses_early_connections()
    }

    /// May return a connection to the guest.
    pub async fn restore(&self) -> Result<Option<UnixStream>> {
        // The guest was saved with its port connected, and need not notice any change.
        let stream =
            if self.loses_early_connections() { None } else { Some(self.connect().await?) };
        self.vmm.restore(&self.control(), &self.files.join(STATE)).await?;
        if stream.is_none() {
            // A guest that wakes up resets every connection. Once it has taken one, that is over.
            let _ = tokio::time::timeout(WAKING_TIME, self.connect()).await;
        }
        Ok(stream)
    }

    pub(super) async fn save(&self) -> Result<()> {
        self.vmm.save(&self.control(), &self.files.join(STATE)).await
    }

    pub(super) async fn describe(&self) -> Result<Description> {
        self.vmm.describe(&self.control()).await
    }

    fn control(&self) -> PathBuf {
        self.sockets.join(CONTROL_SOCKET)
    }
}
