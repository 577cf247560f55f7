//! A running command: feeds its input, relays its output and reports its exit.

use super::descriptor::Descriptor;
use super::outbox::{Outbox, Reporter};
use super::reaper::Reaper;
use super::{cgroup, limits, output, spawn};
use crate::protocol::{Ending, ProcessEvent, ProcessId, Spawn, WindowSize};
use futures_util::future::join_all;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

/// Ctrl-D twice: the first may only end an unfinished line.
const END_OF_TERMINAL_INPUT: &[u8] = b"\x04\x04";

pub struct RunningCommand {
    /// The host waits for `InputTaken` before it sends more, so this queue stays short.
    input: Option<mpsc::UnboundedSender<Vec<u8>>>,
    terminal: Option<Descriptor>,
}

impl RunningCommand {
    /// Also returns the work that must be polled until the process has ended.
    pub fn start(
        id: ProcessId,
        request: &Spawn,
        reaper: &Reaper,
        outbox: Outbox,
    ) -> std::io::Result<(Self, impl Future<Output = ProcessId> + use<>)> {
        let (pid, streams) = spawn::spawn(id, request)?;
        let ending = reaper.watch(pid);
        let (input, chunks) = mpsc::unbounded_channel();
        let terminal = request.terminal.map(|_| streams.input.clone());
        let (has_terminal, limit) = (terminal.is_some(), request.output_limit);
        let work = async move {
            let reporter = Reporter { id, outbox };
            let exited = CancellationToken::new();
            let wait = async {
                let ending =
                    ending.await.unwrap_or_else(|error| Ending::NotStarted(error.to_string()));
                exited.cancel();
                ending
            };
            let feed =
                exited.run_until_cancelled(feed(streams.input, chunks, has_terminal, &reporter));
            let relay = |(stream, source)| output::relay(stream, source, limit, &exited, &reporter);
            let (ending, ..) =
                tokio::join!(wait, feed, join_all(streams.outputs.into_iter().map(relay)));
            for limit in limits::take_exceeded() {
                reporter.send(ProcessEvent::Exceeded(limit)).await;
            }
            cgroup::remove_if_empty(id);
            reporter.send(ProcessEvent::Exit(ending)).await;
            id
        };
        Ok((Self { input: Some(input), terminal }, work))
    }

    pub fn input(&mut self, bytes: Vec<u8>) {
        if let Some(input) = &self.input {
            let _ = input.send(bytes);
        }
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    pub fn resize(&mut self, size: WindowSize) {
        if let Some(terminal) = &self.terminal {
            let _ = spawn::resize(terminal, size);
        }
    }
}

async fn feed(
    mut sink: Descriptor,
    mut chunks: mpsc::UnboundedReceiver<Vec<u8>>,
    has_terminal: bool,
    reporter: &Reporter,
) {
    while let Some(chunk) = chunks.recv().await {
        // A process is free to close its input unread.
        let _ = sink.write_all(&chunk).await;
        reporter.send(ProcessEvent::InputTaken).await;
    }
    if has_terminal {
        let _ = sink.write_all(END_OF_TERMINAL_INPUT).await;
    }
}
