//! The result of one call, whatever the wire format.

use super::failure::CallError;
use super::thoughts;
use crate::results::record::{FaultKind, ReplyDetails, Spend};
use crate::util::text;
use serde_json::Value;

const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_REPLAY_BYTES: usize = 4 << 20;
const MAX_USAGE_BYTES: usize = 16 << 10;
const MAX_ID_BYTES: usize = 4 << 10;
pub const MAX_CALLS: usize = 16;
/// For the size of reasoning that is encrypted.
const BYTES_PER_TOKEN: usize = 4;
/// A stop reason that holds one of these words is the provider's failure.
const FAULT_WORDS: [&str; 6] = ["error", "abort", "cancel", "timeout", "resource", "overload"];

#[derive(Debug, Default)]
pub struct Reply {
    /// Without any reasoning.
    pub text: String,
    pub finish: Finish,
    pub replay: Option<Replay>,
    pub model_id: Option<String>,
    pub spend: Spend,
    pub details: ReplyDetails,
}

/// A reply as its wire format wants it back, less its tool calls.
#[derive(Debug, Clone, PartialEq)]
pub struct Replay {
    pub content: Value,
    /// The room that its reasoning takes in the context, if it holds any.
    pub reasoning_bytes: Option<usize>,
}

/// Why the model stopped writing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Finish {
    #[default]
    Complete,
    /// It reached its output limit. Most providers say the same when the context window is full.
    Truncated,
    WindowFull,
    /// The provider could not make a valid tool call of what the model wrote.
    Malformed,
    /// With the provider's grounds.
    Refused(String),
}

impl Replay {
    pub fn new(content: Value, has_reasoning: bool) -> Self {
        Self { content, reasoning_bytes: has_reasoning.then_some(0) }
    }
}

impl Finish {
    /// Servers borrow each other's words, so those of all formats are known together.
    pub(super) fn of(stop_reason: &str) -> Result<Self, CallError> {
        let reason = stop_reason.to_lowercase();
        Ok(match reason.as_str() {
            "length" | "max_tokens" | "max_output_tokens" => Self::Truncated,
            "model_length" | "model_context_window_exceeded" => Self::WindowFull,
            "refusal" | "sensitive" | "safety" => Self::Refused(stop_reason.to_owned()),
            _ if reason.contains("malformed") || reason == "schema_enforcement_failed" => {
                Self::Malformed
            }
            // Gemini adds a category.
            _ if reason.starts_with("content_filter") => Self::Refused(stop_reason.to_owned()),
            _ if FAULT_WORDS.iter().any(|word| reason.contains(word)) => {
                let cause = format!("the reply ended with the reason {stop_reason}");
                return Err(CallError::new(FaultKind::Server, cause));
            }
            _ => Self::Complete,
        })
    }
}

impl Reply {
    /// Takes the reasoning out of the text, and limits what is stored and sent back.
    pub fn tidy(&mut self, resend_reasoning: bool) {
        self.move_thoughts_out_of_text(resend_reasoning);
        if shorten(&mut self.text, MAX_TEXT_BYTES) && self.finish == Finish::Complete {
            self.finish = Finish::Truncated;
        }
        let details = &mut self.details;
        details.cut = matches!(self.finish, Finish::Truncated | Finish::WindowFull);
        details.reasoning.take_if(|reasoning| reasoning.trim().is_empty());
        if let Some(reasoning) = &mut details.reasoning {
            shorten(reasoning, MAX_TEXT_BYTES);
        }
        details.tool_calls.truncate(MAX_CALLS);
        for call in &mut details.tool_calls {
            shorten(&mut call.id, MAX_ID_BYTES);
            shorten(&mut call.name, MAX_ID_BYTES);
            shorten(&mut call.arguments, MAX_TEXT_BYTES);
        }
        self.spend.raw_usage.take_if(|usage| usage.to_string().len() > MAX_USAGE_BYTES);
        for label in self.labels() {
            *label = label.take().filter(|label| !label.is_empty()).map(text::one_line);
        }
        self.size_replay();
    }

    /// Every text that is stored.
    pub(super) fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let ReplyDetails { reasoning, tool_calls, stop_reason, service_tier, served_by, .. } =
            &mut self.details;
        let calls =
            tool_calls.iter_mut().flat_map(|it| [&mut it.id, &mut it.name, &mut it.arguments]);
        let others = [&mut self.model_id, reasoning, stop_reason, service_tier, served_by];
        others.into_iter().flatten().chain(calls).chain([&mut self.text])
    }

    fn labels(&mut self) -> [&mut Option<String>; 4] {
        let ReplyDetails { stop_reason, service_tier, served_by, .. } = &mut self.details;
        [&mut self.model_id, stop_reason, service_tier, served_by]
    }

    fn move_thoughts_out_of_text(&mut self, resend_reasoning: bool) {
        let (thoughts, answer) = thoughts::split(&self.text);
        self.text = answer;
        if thoughts.trim().is_empty() {
            return;
        }
        self.details.reasoning.get_or_insert_default().push_str(&thoughts);
        // The replay has the text as it came, with the reasoning in it.
        let replay = self.replay.take().filter(|_| resend_reasoning);
        self.replay = replay.map(|replay| Replay::new(replay.content, true));
    }

    /// Only a whole reply is sent back in its own form.
    fn size_replay(&mut self) {
        let calls = &self.details.tool_calls;
        let is_whole =
            self.finish == Finish::Complete && !(self.text.trim().is_empty() && calls.is_empty());
        let signed = calls.iter().flat_map(|call| call.signed.values());
        let parts = signed.chain(self.replay.iter().map(|replay| &replay.content));
        let bytes: usize = parts.map(|part| part.to_string().len()).sum();
        self.replay.take_if(|_| !is_whole || bytes > MAX_REPLAY_BYTES);

        if let Some(size) = self.replay.as_mut().and_then(|replay| replay.reasoning_bytes.as_mut())
        {
            let tokens = self.spend.usage.unwrap_or_default().reasoning_tokens as usize;
            let encrypted = tokens.saturating_mul(BYTES_PER_TOKEN).min(MAX_REPLAY_BYTES);
            *size = encrypted.max(self.details.reasoning.as_ref().map_or(0, String::len));
        }
    }
}

/// Returns whether there was any need.
fn shorten(text: &mut String, limit: usize) -> bool {
    let is_too_long = text.len() > limit;
    text.truncate(text::head(text, limit).len());
    is_too_long
}
