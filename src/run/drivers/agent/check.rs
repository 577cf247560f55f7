//! Cheap calls, made as a run makes them, that prove a model before any run depends on it.

use super::action::{self, Action};
use crate::model::{CallError, Conversation, Finish, Model, ModelChoice, Pulse, Reply};
use crate::results::record::{FaultKind, ReplyFormat, Spend};
use crate::util::progress::Step;
use crate::util::text;
use serde::Serialize;
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(300);
const MAX_RETRIES: u8 = 4;
/// So that a server that is not there is reported at once.
const MAX_RECONNECTS: u8 = 1;
const PREAMBLE: &str = "There is no task yet: this is a test of the connection.";
const SECOND_MESSAGE: &str = r#"That worked. Now reply with {"done": true} to end the test."#;

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    OneTurn,
    /// The second request holds the first reply, with its reasoning and its tool call.
    TwoTurns,
}

/// What the calls showed.
#[derive(Debug, Default, Serialize)]
pub struct Check {
    pub ok: bool,
    pub detail: String,
    pub model_id: Option<String>,
    /// Of the first call.
    #[serde(flatten)]
    pub spend: Spend,
}

/// Halts the model if it fails, unless its provider is only busy. A built-in model needs no check.
pub async fn check_model(choice: &ModelChoice, system: String, depth: Depth) -> Option<Check> {
    let model = choice.served_model()?;
    let step = Step::start(format!("Checking the model {}", choice.name));
    let mut check = Check::default();
    match converse(choice, model, system, depth, &mut check).await {
        Ok(()) => {
            check.ok = true;
            check.detail =
                format!("it answers as {}", check.model_id.as_deref().unwrap_or("itself"));
        }
        Err(CallError { kind: FaultKind::Busy, cause, .. }) => {
            check.detail = format!("unproven, as the provider is busy: {cause}");
        }
        Err(CallError { cause, .. }) => {
            let note = choice.note.as_ref().map(|note| format!(" ({})", text::one_line(note)));
            check.detail = cause + &note.unwrap_or_default();
            choice.limiter.halt(check.detail.clone());
        }
    }
    step.finish(choice.limiter.halted().map_or(&check.detail, |_| "FAILED"));
    Some(check)
}

async fn converse(
    choice: &ModelChoice,
    model: &dyn Model,
    system: String,
    depth: Depth,
    check: &mut Check,
) -> Result<(), CallError> {
    let format = choice.reply_format.unwrap_or_default();
    let task = match format {
        ReplyFormat::Json => format!(r#"{PREAMBLE} Reply with {{"command": "true"}}."#),
        ReplyFormat::Tools => format!("{PREAMBLE} Call run_command with the command `true`."),
    };
    let mut conversation = super::opening(system, task, format);
    let first = call(choice, model, &conversation).await?;
    check.model_id = first.model_id.clone();
    check.spend = first.spend.clone();
    if depth == Depth::OneTurn {
        return Ok(());
    }
    refuse_unusable(&first, format)?;
    conversation.turns.push(conversation.turn_of(first, SECOND_MESSAGE.to_owned()));
    let advice = match conversation.turns_with_reasoning() {
        0 => "",
        _ => "; if it is the reasoning that is refused, set resend_reasoning: false",
    };
    call(choice, model, &conversation).await.map(drop).map_err(|error| CallError {
        cause: format!("in the second turn: {}{advice}", error.cause),
        ..error
    })
}

/// Every run would fail on a reply like this, and the model would get the blame.
fn refuse_unusable(reply: &Reply, format: ReplyFormat) -> Result<(), CallError> {
    let is_a_call = matches!(action::read(reply, format), (_, Ok(Action::Act(_))));
    let cause = match &reply.finish {
        Finish::Refused(grounds) => format!("it refuses the system prompt: {grounds}"),
        Finish::Truncated | Finish::WindowFull => {
            "its reply was cut off; raise the output limit in its parameters".to_owned()
        }
        _ if format == ReplyFormat::Tools && !is_a_call => {
            "it made no valid tool call; its server may need a tool-call parser".to_owned()
        }
        _ => return Ok(()),
    };
    Err(CallError::new(FaultKind::Configuration, cause))
}

async fn call(
    choice: &ModelChoice,
    model: &dyn Model,
    conversation: &Conversation,
) -> Result<Reply, CallError> {
    let pulse = Pulse::default();
    let mut retries = 0;
    loop {
        let late = |_| CallError::new(FaultKind::Stalled, format!("no reply in {TIMEOUT:?}"));
        let tried = tokio::time::timeout(TIMEOUT, model.reply(conversation, &pulse)).await;
        let error = match tried.map_err(late)? {
            Err(error) if error.is_worth_a_retry() => error,
            result => return result,
        };
        let most = if error.kind == FaultKind::Broken { MAX_RECONNECTS } else { MAX_RETRIES };
        if retries >= most.min(choice.policy.max_retries) {
            return Err(error);
        }
        tokio::time::sleep(choice.limiter.back_off(&error, retries)).await;
        retries += 1;
    }
}
