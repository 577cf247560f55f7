//! A model's retries, concurrency and context, with their defaults.

use super::entry::Entry;
use serde::Serialize;
use std::num::{NonZeroU16, NonZeroU32};

/// How a model is to be called.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Policy {
    pub max_retries: u8,
    pub stall_seconds: u64,
    pub max_refusals: u32,
    pub max_concurrent: Option<NonZeroU16>,
    /// The context window, less the room that a reply needs.
    pub max_input_tokens: Option<u64>,
    pub resend_reasoning: bool,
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
            stall_seconds: entry.stall_seconds.unwrap_or(120),
            max_refusals: entry.max_refusals.map_or(3, NonZeroU32::get),
            max_concurrent: entry.max_concurrent,
            max_input_tokens: entry.context_tokens.map(room),
            resend_reasoning: entry.resends_reasoning(),
        }
    }
}
