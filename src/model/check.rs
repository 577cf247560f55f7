//! One cheap call that proves a model's key, id and parameters before any run depends on them.

use super::catalogue::Source;
use super::{CallError, Conversation, Model, ModelChoice, Pulse, Reply};
use crate::results::record::{FaultKind, Spend};
use crate::util::progress::Step;
use crate::util::text;
use serde::Serialize;
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(300);
const MAX_RETRIES: u8 = 4;
/// So that a server that is not there is reported at once.
const MAX_RECONNECTS: u8 = 1;

/// What the call showed.
#[derive(Debug, Serialize)]
pub struct Check {
    pub ok: bool,
    pub detail: String,
    #[serde(flatten)]
    pub spend: Spend,
}

impl ModelChoice {
    /// Halts the model if it fails, unless its provider is only busy. A built-in model needs no check.
    pub async fn check(&self) -> Option<Check> {
        let Source::Provider(provider) = &self.source else { return None };
        let step = Step::start(format!("Checking the model {}", self.name));
        let (ok, detail, spend) = match self.greet(&**provider).await {
            Ok(Reply { model_id, spend, .. }) => {
                (true, format!("it answers as {}", model_id.as_deref().unwrap_or("itself")), spend)
            }
            Err(CallError { kind: FaultKind::Busy, cause, .. }) => {
                (false, format!("unproven, as the provider is busy: {cause}"), Spend::default())
            }
            Err(CallError { cause, .. }) => {
                let note = self.note.as_ref().map(|note| format!(" ({})", text::one_line(note)));
                let detail = cause + &note.unwrap_or_default();
                self.limiter.halt(detail.clone());
                (false, detail, Spend::default())
            }
        };
        step.finish(self.limiter.halted().map_or(&detail, |_| "FAILED"));
        Some(Check { ok, detail, spend })
    }

    async fn greet(&self, model: &dyn Model) -> Result<Reply, CallError> {
        let conversation = Conversation {
            system: "This is a test of the connection.".to_owned(),
            task: "Reply with the word OK.".to_owned(),
            turns: Vec::new(),
        };
        let (pulse, mut retries) = (Pulse::default(), 0);
        loop {
            let late = |_| CallError::new(FaultKind::Stalled, format!("no reply in {TIMEOUT:?}"));
            let tried = tokio::time::timeout(TIMEOUT, model.reply(&conversation, &pulse)).await;
            let error = match tried.map_err(late)? {
                Err(error) if error.is_worth_a_retry() => error,
                result => return result,
            };
            let most = if error.kind == FaultKind::Broken { MAX_RECONNECTS } else { MAX_RETRIES };
            if retries >= most.min(self.policy.max_retries) {
                return Err(error);
            }
            tokio::time::sleep(self.limiter.back_off(&error, retries)).await;
            retries += 1;
        }
    }
}
