//! QMP, the protocol that controls QEMU.

use anyhow::{Context, Result, ensure};
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use std::os::fd::AsRawFd;
use std::path::Path;
use tokio::net::UnixStream;
use tokio_util::codec::{Framed, LinesCodec};
use vmm_sys_util::sock_ctrl_msg::ScmSocket;

const MAX_REPLY_BYTES: usize = 1 << 20;

/// QEMU serves one connection at a time.
pub struct Monitor(Framed<UnixStream, LinesCodec>);

impl Monitor {
    pub async fn connect(socket: &Path) -> Result<Self> {
        let lines = LinesCodec::new_with_max_length(MAX_REPLY_BYTES);
        let mut monitor = Self(Framed::new(UnixStream::connect(socket).await?, lines));
        monitor.ask("qmp_capabilities", json!({})).await?;
        Ok(monitor)
    }

    pub async fn ask(&mut self, command: &str, arguments: Value) -> Result<Value> {
        self.0.send(json!({"execute": command, "arguments": arguments}).to_string()).await?;
        self.reply(command).await
    }

    /// Has QEMU write the state of its devices (`migrate`) or read it (`migrate-incoming`), and
    /// returns the other end of that stream. The guest's memory is in a file, and is left out.
    pub async fn open_state_stream(&mut self, command: &str) -> Result<UnixStream> {
        let capabilities = json!([{"capability": "x-ignore-shared", "state": true}]);
        self.ask("migrate-set-capabilities", json!({"capabilities": capabilities})).await?;
        let (ours, theirs) = UnixStream::pair()?;
        let request = json!({"execute": "getfd", "arguments": {"fdname": "state"}}).to_string();
        self.send_with_fd(request.as_bytes(), theirs.into_std()?.as_raw_fd())?;
        self.reply("getfd").await?;
        self.ask(command, json!({"uri": "fd:state"})).await?;
        Ok(ours)
    }

    /// Passes over the greeting and any events.
    async fn reply(&mut self, command: &str) -> Result<Value> {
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

impl ScmSocket for Monitor {
    fn socket_fd(&self) -> std::os::fd::RawFd {
        self.0.get_ref().as_raw_fd()
    }
}
