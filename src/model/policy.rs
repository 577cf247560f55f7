//! A model's retries, concurrency and context, with their defaults.

use super::entry::Entry;
use super::wire::Api;
use serde::Serialize;
use std::num::{NonZeroU16, NonZeroU32};

/// How a model is to be called.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Policy {
    pub max_retries: u8,
    /// Without it, a call may be silent for the whole time limit.
    pub stall_seconds: Option<u64>,
    /// Without it, only a streak or a high rate of refusals halts the model.
    pub max_refusals: Option<NonZeroU32>,
    pub max_concurrent: Option<NonZeroU16>,
    /// The context window, less the room that a reply needs.
    pub max_input_tokens: Option<u64>,
    pub resend_reasoning: bool,
    /// These two follow from the parameters and the API, which are recorded.
    #[serde(skip)]
    pub max_output_tokens: Option<u64>,
    /// Whether a signature on reasoning may cover all that came before it.
    #[serde(skip)]
    pub signs_history: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self::of(&Entry::default(), None)
    }
}

impl Policy {
    pub(super) fn of(entry: &Entry, max_output_tokens: Option<u64>) -> Self {
        let room = |window: NonZeroU32| {
            let window = u64::from(window.get());
            window - max_output_tokens.unwrap_or(window / 8).min(window / 2)
        };
        Self {
            max_retries: entry.max_retries.unwrap_or(8),
            stall_seconds: entry.stall_seconds,
            max_refusals: entry.max_refusals,
            max_concurrent: entry.max_concurrent,
            max_input_tokens: entry.context_tokens.map(room),
            resend_reasoning: entry.resends_reasoning(),
            max_output_tokens,
            signs_history: entry.api == Some(Api::AnthropicMessages),
        }
    }
}
