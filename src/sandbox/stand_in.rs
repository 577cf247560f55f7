//! A guest that is no VM and runs nothing, so that `bench` can load the harness with hundreds.

use super::link::Link;
use super::{Sandbox, Sandboxes};
use crate::protocol::isolation::Evidence;
use crate::protocol::{Codec, Ending, Event, ProcessEvent, Request, Stream, VERSION};
use anyhow::Result;
use futures_util::{SinkExt, StreamExt};
use serde_json::json;
use std::sync::Arc;
use tokio::net::UnixStream;
use tokio_util::codec::Framed;
use tokio_util::sync::CancellationToken;

/// What every command prints: 4 KiB.
const OUTPUT: (&str, usize) = ("  401000:\t48 89 e5\tmov rbp, rsp\n", 128);

impl Sandboxes {
    /// Their verdicts mean nothing. They show a real VM's evidence, so that traces have their usual size.
    pub(crate) async fn stand_ins(&self) -> Result<Self> {
        let evidence = self.factory.restore().await?.evidence.clone();
        Ok(Self { factory: self.factory.clone(), pool: None, stand_in: Some(Arc::new(evidence)) })
    }
}

pub async fn start(evidence: &Evidence) -> Result<Sandbox> {
    let (host, guest) = UnixStream::pair()?;
    tokio::spawn(serve(Framed::new(guest, Codec::default())));
    let link = Link::greet(host, 0, CancellationToken::new()).await?;
    Ok(Sandbox::new(None, link, evidence.clone()))
}

async fn serve(mut frames: Framed<UnixStream, Codec<Request>>) -> std::io::Result<()> {
    while let Some(request) = frames.next().await {
        match request? {
            Request::Hello { nonce, .. } => {
                frames.send(Event::Welcome { version: VERSION, nonce }).await?
            }
            Request::Spawn(id, spawn) => {
                if spawn.argv.iter().any(|word| word.starts_with(b"/harness/submit")) {
                    let submission = json!({"type": "password", "value": "guess"}).to_string();
                    let header = json!({"submission": submission}).to_string();
                    frames.send(Event::Submitted(header.into())).await?;
                }
                let output = ProcessEvent::Output(Stream::Stdout, OUTPUT.0.repeat(OUTPUT.1).into());
                for event in [output, ProcessEvent::Exit(Ending::Exited(0))] {
                    frames.send(Event::Process(id, event)).await?;
                }
            }
            Request::Input(..) | Request::CloseInput(_) => {}
            _ => frames.send(Event::Done).await?,
        }
    }
    Ok(())
}
