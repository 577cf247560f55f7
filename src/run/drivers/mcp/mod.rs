//! An MCP client in place of the agent loop. It brings its own model, and gets one run.
//!
//! The server only passes each call on to the [`Client`], which answers them in order.

mod server;

use crate::results::record::{End, EndReason, Event};
use crate::run::attempt::Attempt;
use crate::util::progress;
use anyhow::Result;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use server::{Answer, Call, Request, Server};
use std::convert::Infallible;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

/// Whoever is on stdin and stdout.
pub struct Client {
    calls: mpsc::Receiver<Call>,
    /// The call that has yet to be answered.
    pending: Option<Call>,
    gone: CancellationToken,
}

impl Client {
    /// Serves from now on, though calls wait for [`Self::drive`]. Many clients end a server with a
    /// signal, so `signalled` counts as their leaving.
    pub fn serve(signalled: &CancellationToken) -> Result<Self> {
        let ((sender, calls), gone) = (mpsc::channel(1), signalled.child_token());
        let farewell = gone.clone().drop_guard();
        let serve = async move {
            let server = Server { calls: sender };
            match server.serve(rmcp::transport::stdio_pipes()).await {
                Ok(service) => drop(service.waiting().await),
                Err(ServerInitializeError::ConnectionClosed(_)) => {}
                Err(error) => progress::note(format!("error: the MCP client: {error}")),
            }
            drop(farewell);
        };
        // Each call gets a task, and only on one thread do those start in the order of the calls.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        std::thread::Builder::new().spawn(move || runtime.block_on(serve))?;
        Ok(Self { calls, pending: None, gone })
    }

    pub fn gone(&self) -> CancellationToken {
        self.gone.clone()
    }

    /// Waits until there is a call to answer. `None` if the client has gone.
    pub async fn next_call(&mut self) -> Option<Request> {
        // The client may have cancelled one that had to wait.
        while self.pending.as_ref().is_none_or(|call| call.answer.is_closed()) {
            self.pending = Some(self.gone.run_until_cancelled(self.calls.recv()).await??);
        }
        self.pending.as_ref().map(|call| call.request.clone())
    }

    fn answer(&mut self, answer: Answer) {
        if let Some(call) = self.pending.take() {
            let _ = call.answer.send(answer);
        }
    }

    /// The call that ends the run is left for [`Self::conclude`], so that the record comes first.
    pub async fn drive(&mut self, attempt: &mut Attempt<'_>) -> End {
        let Err(end) = self.converse(attempt).await;
        end
    }

    async fn converse(&mut self, attempt: &mut Attempt<'_>) -> Result<Infallible, End> {
        if self.next_call().await.is_none() || self.gone.is_cancelled() {
            return Err(EndReason::Interrupted.because("the client left before its first answer"));
        }
        let briefing = attempt.brief().await?.join("\n");
        // It fails the run, or a client could leave whenever it was losing.
        let departure = || EndReason::GaveUp.because("the client left");
        attempt.start_clock();
        loop {
            let (command, reason) =
                match attempt.think(self.next_call()).await?.ok_or_else(departure)? {
                    Request::Describe => {
                        self.answer(Ok(format!("{briefing}{}", time_left(attempt)?)));
                        continue;
                    }
                    Request::Act(step) => step.into_command(attempt.task().metadata.submission),
                };
            let leaving = async {
                self.gone.cancelled().await;
                departure()
            };
            let observation = attempt.command_until(&command, &reason, leaving).await?;
            let text = format!("{observation}\n{}", time_left(attempt)?);
            attempt.record(Event::Observation { text: text.clone() })?;
            self.answer(Ok(text));
        }
    }

    /// Answers the call that ended the run.
    pub fn conclude(&mut self, summary: &str) {
        self.answer(Ok(summary.to_owned()));
    }

    /// Answers the call that is waiting with an error.
    pub fn refuse(&mut self, cause: &str) {
        self.answer(Err(cause.to_owned()));
    }

    /// Refuses every call, until the client has gone.
    pub async fn refuse_all(mut self, cause: &str) {
        while self.next_call().await.is_some() {
            self.refuse(cause);
        }
    }
}

fn time_left(attempt: &Attempt<'_>) -> Result<String, End> {
    Ok(format!("Seconds left: {}.", attempt.remaining()?.as_secs()))
}
