//! What a run's replies say of how its provider served it.

use super::event::{Event, FaultKind, ReplyForm};
use serde::Serialize;

/// No tokenizer makes this much more text into no more tokens.
const MIN_UNCOUNTED_BYTES: u64 = 8 << 10;

/// These are fields of a run's record.
#[derive(Debug, Clone, Default, Serialize)]
pub struct ReplySummary {
    /// These three are as the provider gave them in its last reply.
    pub model_id: Option<String>,
    pub service_tier: Option<String>,
    pub served_by: Option<String>,
    pub repaired_replies: u32,
    pub invalid_replies: u32,
    /// Those that ended at the output limit.
    pub cut_replies: u32,
    /// Those that were begun, lost, and asked for again at no cost to the agent.
    pub redrawn_replies: u32,
    /// Requests that had grown while the provider's count of their tokens had not.
    pub cut_prompts: u32,
    /// Requests that carried the reasoning of an earlier reply.
    pub calls_with_reasoning: u32,
    /// The bytes and tokens of the request with the most tokens since the last compaction.
    #[serde(skip)]
    longest_request: Option<(u64, u64)>,
}

impl ReplySummary {
    pub fn add(&mut self, event: &Event) {
        match event {
            Event::ModelReply {
                form,
                model_id,
                spend,
                details,
                request_bytes,
                resent_reasoning,
                ..
            } => {
                self.model_id = model_id.clone().or(self.model_id.take());
                self.service_tier = details.service_tier.clone().or(self.service_tier.take());
                self.served_by = details.served_by.clone().or(self.served_by.take());
                self.repaired_replies += u32::from(*form == ReplyForm::Repaired);
                self.invalid_replies += u32::from(*form == ReplyForm::Invalid);
                self.cut_replies += u32::from(details.cut && *form == ReplyForm::Invalid);
                self.redrawn_replies += u32::from(*form == ReplyForm::Overflow);
                self.calls_with_reasoning += u32::from(*resent_reasoning > 0);
                if let Some(usage) = spend.usage.filter(|usage| usage.input_tokens > 0) {
                    self.add_request(*request_bytes, usage.input_tokens);
                }
            }
            Event::Retry { kind, may_be_billed, .. } => {
                let is_lost =
                    matches!(kind, FaultKind::Stalled | FaultKind::Broken | FaultKind::Server);
                self.redrawn_replies += u32::from(is_lost && *may_be_billed);
            }
            Event::Compaction(_) => self.longest_request = None,
            _ => {}
        }
    }

    fn add_request(&mut self, bytes: u64, tokens: u64) {
        match self.longest_request {
            Some((known_bytes, most_tokens)) if tokens <= most_tokens => {
                let growth = bytes.saturating_sub(known_bytes);
                self.cut_prompts += u32::from(growth >= MIN_UNCOUNTED_BYTES);
            }
            _ => self.longest_request = Some((bytes, tokens)),
        }
    }
}
