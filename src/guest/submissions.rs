//! The socket behind `/harness/submit`. It passes bytes to the host and does nothing else.

use super::outbox::Outbox;
use crate::protocol::{Event, MAX_SUBMISSION_BYTES};
use anyhow::Result;
use std::{fs, os::unix::fs::PermissionsExt, time::Duration};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};

const SOCKET: &str = "/run/init/submit.sock";
/// Clients are served one at a time, which keeps submissions in order; none may stall the rest.
const PATIENCE: Duration = Duration::from_secs(30);

pub fn listen(limit: u32, outbox: Outbox) -> Result<()> {
    let listener = UnixListener::bind(SOCKET)?;
    fs::set_permissions(SOCKET, fs::Permissions::from_mode(0o666))?;
    tokio::spawn(async move {
        let mut count = 0;
        while let Ok((mut client, _)) = listener.accept().await {
            let Some(bytes) = receive(&mut client).await else { continue };
            // The client hears back only once the submission is queued ahead of its command's exit.
            let reply = if count < limit {
                count += 1;
                outbox.send(Event::Submitted(bytes)).await;
                count.to_string()
            } else {
                "full".to_owned()
            };
            let _ = client.write_all(reply.as_bytes()).await;
        }
    });
    Ok(())
}

/// A message is its length, as a big-endian `u32`, and then its bytes. One that was cut short, as
/// by a timeout, is no submission.
async fn receive(client: &mut UnixStream) -> Option<Vec<u8>> {
    let read = async {
        let length = client.read_u32().await.ok()? as usize;
        let mut bytes = (length <= MAX_SUBMISSION_BYTES).then(|| vec![0; length])?;
        client.read_exact(&mut bytes).await.ok()?;
        Some(bytes)
    };
    tokio::time::timeout(PATIENCE, read).await.ok()?
}
