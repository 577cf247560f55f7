//! Gets one reply, in as many tries as it takes. A provider's faults cost the agent no time.

use super::Agent;
use super::history::History;
use crate::model::{CallError, Conversation, Pulse, Reply};
use crate::results::record::{End, EndReason, Event, FaultKind, seconds};
use crate::run::attempt::Attempt;
use futures_util::FutureExt;
use std::pin::pin;
use std::time::Duration;
use tokio::sync::SemaphorePermit;
use tokio::time::{Instant, sleep, timeout};

/// Each stall takes minutes, and may be billed in full.
const MAX_STALLS: u8 = 3;

#[derive(Default)]
struct Tries {
    retries: u8,
    stalls: u8,
}

impl<'a> Agent<'a> {
    /// The reply, and the agent's time that it took. It may have come after the deadline.
    pub(super) async fn call(
        self,
        attempt: &mut Attempt<'_>,
        history: &mut History,
        number: u32,
    ) -> Result<(Reply, Duration), End> {
        if let Some(compaction) = history.fit() {
            attempt.record(Event::Compaction(compaction))?;
        }
        let mut slot = self.admit(attempt).await?;
        attempt.record(Event::ModelCall { call: number })?;
        let (mut tries, mut delay) = (Tries::default(), None);
        loop {
            let (started, remaining) = (Instant::now(), attempt.remaining()?);
            let result = self.try_once(attempt, history.conversation()).await;
            let took = started.elapsed();
            drop(slot);
            let no_reply = |kind, may_be_billed| Event::NoReply {
                kind,
                may_be_billed,
                duration_seconds: seconds(took.min(remaining)),
            };
            let error = match result {
                Some(Ok(reply)) => return Ok((reply, took.min(remaining))),
                Some(Err(error)) => error,
                None => {
                    attempt.record(no_reply(None, true))?;
                    return Err(EndReason::Timeout.into());
                }
            };
            let wait = self.wait_before_retry(&error, &mut tries);
            let compaction = match (wait, error.kind) {
                // A chat template that chokes on a reply shows as a server's fault that never passes.
                (None, FaultKind::Server) if error.may_retry => history.mend(FaultKind::BadRequest),
                (_, kind) => history.mend(kind),
            };
            let Some(wait) = wait.or(compaction.as_ref().map(|_| Duration::ZERO)) else {
                attempt.record(no_reply(Some(error.kind), error.may_be_billed))?;
                return Err(self.give_up(error, number));
            };
            attempt.record(Event::Retry {
                kind: error.kind,
                cause: error.cause,
                may_be_billed: error.may_be_billed,
                failed_after_seconds: seconds(took),
                wait_seconds: seconds(wait),
            })?;
            if let Some(compaction) = compaction {
                attempt.record(Event::Compaction(compaction))?;
            }
            // Only a rate limit says that another run would get no further.
            if error.kind == FaultKind::Busy {
                delay.get_or_insert_with(|| self.choice.limiter.mark_delay());
            }
            attempt.wait_off_the_clock(took, sleep(wait)).await?;
            slot = self.admit(attempt).await?;
        }
    }

    async fn admit(self, attempt: &mut Attempt<'_>) -> Result<SemaphorePermit<'a>, End> {
        let (mut admission, started) = (pin!(self.choice.limiter.admit()), Instant::now());
        let slot = match (&mut admission).now_or_never() {
            Some(admitted) => admitted,
            None => {
                let _delay = self.choice.limiter.mark_delay();
                let admitted = attempt.wait_off_the_clock(Duration::ZERO, admission).await?;
                attempt.record(Event::Wait { wait_seconds: seconds(started.elapsed()) })?;
                admitted
            }
        };
        if self.allowance.spending().is_exhausted() {
            // A run whose time is up has failed, whatever is left to spend.
            attempt.remaining()?;
            return Err(EndReason::CostCap.into());
        }
        Ok(slot)
    }

    /// `None` if the model was still at work at the deadline.
    async fn try_once(
        self,
        attempt: &mut Attempt<'_>,
        conversation: &Conversation,
    ) -> Option<Result<Reply, CallError>> {
        // A longer silence than the whole budget could not end in a reply that counts.
        let stall = self.choice.policy.stall_seconds.map_or(Duration::MAX, Duration::from_secs);
        let patience = stall.min(attempt.time_limit());
        let pulse = Pulse::default();
        let mut call = pin!(async {
            tokio::select! {
                result = self.model.reply(conversation, &pulse) => result,
                stall = silence(&pulse, patience) => Err(stall),
            }
        });
        if let Ok(result) = attempt.think(&mut call).await {
            return Some(result);
        }
        // Only the next sign of life tells a slow model from a dead connection.
        let mut life = pulse.subscribe();
        tokio::select! {
            biased;
            result = call => Some(result),
            _ = life.changed() => None,
        }
    }

    fn wait_before_retry(self, error: &CallError, tries: &mut Tries) -> Option<Duration> {
        tries.stalls += u8::from(error.kind == FaultKind::Stalled);
        let wait =
            error.is_worth_a_retry().then(|| self.choice.limiter.back_off(error, tries.retries))?;
        if tries.retries == self.choice.policy.max_retries || tries.stalls == MAX_STALLS {
            return None;
        }
        tries.retries += 1;
        Some(wait)
    }

    fn give_up(self, CallError { kind, cause, .. }: CallError, number: u32) -> End {
        let would_recur = match kind {
            FaultKind::Policy => return EndReason::Refusal.because(cause),
            FaultKind::Quota | FaultKind::Configuration => true,
            // Later, the cause could lie in this run's history.
            FaultKind::BadRequest | FaultKind::ContextOverflow => number == 1,
            _ => false,
        };
        if would_recur { self.halt(&cause) } else { EndReason::ProviderError.because(cause) }
    }

    /// One cause must not use up a rerun of every live run, so only the first has met a fault.
    pub(super) fn halt(self, cause: &str) -> End {
        let is_first = self.choice.limiter.halted().is_none();
        self.choice.limiter.halt(cause.to_owned());
        if is_first { EndReason::ProviderError } else { EndReason::Halted }.because(cause)
    }
}

async fn silence(pulse: &Pulse, patience: Duration) -> CallError {
    let mut life = pulse.subscribe();
    while timeout(patience, life.changed()).await.is_ok() {}
    CallError::new(FaultKind::Stalled, format!("nothing arrived for {} s", patience.as_secs()))
}
