//! What a restore costs with no confinement, no evidence and no task, for `bench` to compare with.

use super::link::{Link, PATIENCE};
use super::{Command, Sandboxes};
use crate::protocol::{Ending, Event, ProcessEvent, Request};
use crate::sandbox::vm::{BareVm, Channel};
use anyhow::{Context, Result, bail};
use std::time::Duration;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

impl Sandboxes {
    /// From the start of the VMM to the end of `command`, which must be trusted.
    pub async fn time_a_bare_restore(&self, mut command: Command) -> Result<Duration> {
        let snapshot = self.factory.snapshot().await?;
        let vm = BareVm::prepare(&self.factory.launcher, self.files(), self.size(), &snapshot)?;
        command.spawn.folder = "/".to_owned();
        let run = async |channel: &Channel| {
            channel.wait_until_open().await;
            let stream = channel.restore().await?;
            let mut link = Link::connect(channel, stream, CancellationToken::new()).await?;
            link.send(Request::Spawn(1, command.spawn)).await?;
            loop {
                match link.receive(Instant::now() + PATIENCE).await? {
                    Event::Process(_, ProcessEvent::Exit(Ending::Exited(0))) => return Ok(()),
                    Event::Process(_, ProcessEvent::Exit(ending)) => bail!("its command {ending}"),
                    _ => {}
                }
            }
        };
        let timed = timeout(command.timeout, vm.time(run)).await;
        timed.unwrap_or_else(|late| Err(late.into())).context("a bare restore")
    }
}
