//! Guests that are no VMs and run nothing: a script says what each command seems to do.
//!
//! They let `bench` load the harness with hundreds of runs, and the tests of providers and of
//! resuming do without VMs. Their verdicts mean nothing, and no flag selects them.

use super::cache::Cache;
use super::factory::Factory;
use super::image::{GuestFiles, ImageSource};
use super::link::Link;
use super::process::Programs;
use super::vm::{Launcher, Qemu, VmSize};
use super::{Sandbox, Sandboxes};
use crate::protocol::isolation::{Confinement, Evidence};
use crate::protocol::{Codec, Ending, Event, ProcessEvent, Request, Spawn, Stream, VERSION};
use anyhow::Result;
use futures_util::{SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::json;
use std::collections::BTreeMap;
use std::sync::Arc;
use tokio::net::UnixStream;
use tokio_util::codec::Framed;
use tokio_util::sync::CancellationToken;

pub type StandInScript = fn(&Spawn) -> StandInAnswer;

/// What a command seems to do before it exits with status 0.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StandInAnswer {
    pub stdout: String,
    /// The text of each file that it hands to `/harness/submit`.
    pub submissions: Vec<String>,
}

pub struct StandIns {
    script: StandInScript,
    evidence: Evidence,
}

impl Sandboxes {
    /// They show a real VM's evidence, so that traces have their usual size.
    pub(crate) async fn stand_ins(&self, script: StandInScript) -> Result<Self> {
        let evidence = self.factory.restore().await?.evidence.clone();
        let stand_ins = Some(Arc::new(StandIns { script, evidence }));
        Ok(Self { factory: self.factory.clone(), pool: None, stand_ins })
    }

    /// Needs no snapshot, and starts no VM at all.
    pub(crate) async fn prepare_stand_ins(
        cache: Cache,
        programs: Programs,
        image: &ImageSource,
        size: VmSize,
        script: StandInScript,
    ) -> Result<Self> {
        let launcher = Launcher::new(Arc::new(Qemu::find()?), &programs, &cache).await?;
        let files = GuestFiles::prepare(&cache, &programs, image).await?;
        let factory = Arc::new(Factory::new(Arc::new(launcher), cache, files, size));
        let stand_ins = Some(Arc::new(StandIns { script, evidence: no_evidence() }));
        Ok(Self { factory, pool: None, stand_ins })
    }

    pub fn are_stand_ins(&self) -> bool {
        self.stand_ins.is_some()
    }
}

impl StandIns {
    pub async fn start(&self) -> Result<Sandbox> {
        let (host, guest) = UnixStream::pair()?;
        tokio::spawn(serve(Framed::new(guest, Codec::default()), self.script));
        let link = Link::greet(host, 0, CancellationToken::new()).await?;
        Ok(Sandbox::new(None, link, self.evidence.clone()))
    }
}

fn no_evidence() -> Evidence {
    Evidence {
        confinement: Confinement::Seccomp,
        vmm_version: "stand-in".to_owned(),
        vmm_sha256: String::new(),
        vmm_is_official: None,
        uid: 0,
        gid: 0,
        capabilities: 0,
        seccomp_mode: 0,
        environment_bytes: 0,
        has_own_root: false,
        namespaces: Vec::new(),
        cgroup_limits: BTreeMap::new(),
        interfaces: Vec::new(),
        devices: Vec::new(),
        sha256: BTreeMap::new(),
        snapshot: None,
    }
}

async fn serve(
    mut frames: Framed<UnixStream, Codec<Request>>,
    script: StandInScript,
) -> std::io::Result<()> {
    while let Some(request) = frames.next().await {
        match request? {
            Request::Hello { nonce, .. } => {
                frames.send(Event::Welcome { version: VERSION, nonce }).await?
            }
            Request::Spawn(id, spawn) => {
                let StandInAnswer { stdout, submissions } = script(&spawn);
                for submission in submissions {
                    let header = json!({"submission": submission}).to_string();
                    frames.send(Event::Submitted(header.into())).await?;
                }
                let output = ProcessEvent::Output(Stream::Stdout, stdout.into());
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
