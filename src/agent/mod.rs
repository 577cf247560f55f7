//! The agent loop: a model replies with one JSON object, the command in it runs, and so on.

mod action;
mod prompt;

pub use prompt::templates_digest;

use crate::attempt::Attempt;
use crate::model::{CallError, Conversation, Finish, Model, Reply, Turn};
use crate::record::{End, EndReason, Event, ReplyForm, seconds};
use action::Action;
use std::convert::Infallible;
use std::time::Duration;
use tokio::time::Instant;

/// The waits before each retry of a call, unless the provider names its own.
const BACKOFF_SECONDS: [u64; 5] = [1, 2, 4, 8, 16];
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Lets `model` work on the attempt until something ends it.
pub async fn drive(attempt: &mut Attempt<'_>, model: &dyn Model) -> End {
    let Err(end) = converse(attempt, model).await;
    end
}

async fn converse(attempt: &mut Attempt<'_>, model: &dyn Model) -> Result<Infallible, End> {
    let mut conversation = prompt::open(attempt).await?;
    attempt.start_clock();
    loop {
        let (reply, duration) = call(attempt, model, &conversation).await?;
        let Reply { text, finish, model_id, usage, raw_usage, cost_usd } = reply;
        let (form, action) = match finish {
            Finish::Complete => action::parse(&text),
            // Half of a reply could hold a whole command that was never meant to run.
            Finish::Truncated => (ReplyForm::Invalid, Err("it was cut off at the output limit")),
            Finish::Refused => (ReplyForm::Refused, Err("it was refused")),
        };
        let duration_seconds = seconds(duration);
        attempt.record(Event::ModelReply {
            text: text.clone(),
            form,
            duration_seconds,
            model_id,
            usage,
            raw_usage,
            cost_usd,
        })?;
        let observation = match action {
            Ok(Action::Command { command, reason }) => attempt.command(&command, &reason).await?,
            Ok(Action::Done { reason }) => return Err(EndReason::GaveUp.because(reason)),
            Err(_) if finish == Finish::Refused => return Err(EndReason::Refusal.because(text)),
            Err(problem) => action::correction(problem),
        };
        attempt.remaining()?;
        attempt.record(Event::Observation { text: observation.clone() })?;
        conversation.turns.push(Turn { reply: text, observation });
    }
}

/// One reply, and how long the try that gave it took. Failed tries cost the agent no time.
async fn call(
    attempt: &mut Attempt<'_>,
    model: &dyn Model,
    conversation: &Conversation,
) -> Result<(Reply, Duration), End> {
    attempt.record(Event::ModelCall { call: conversation.turns.len() + 1 })?;
    let mut backoff = BACKOFF_SECONDS.map(Duration::from_secs).into_iter();
    loop {
        let started = Instant::now();
        let result = attempt.think(model.reply(conversation)).await?;
        let took = started.elapsed();
        let CallError { cause, is_transient, retry_after, may_be_billed } = match result {
            Ok(reply) => return Ok((reply, took)),
            Err(error) => error,
        };
        let Some(wait) = backoff.next().filter(|_| is_transient) else {
            return Err(EndReason::ProviderError.because(cause));
        };
        let wait = retry_after.unwrap_or(wait).min(LONGEST_WAIT);
        attempt.record(Event::Retry {
            cause,
            may_be_billed,
            failed_after_seconds: seconds(took),
            wait_seconds: seconds(wait),
        })?;
        attempt.wait_off_the_clock(took, wait).await?;
    }
}
