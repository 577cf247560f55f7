//! Tokens and what they cost.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Tokens, counted alike for every provider.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Those read from a cache, or written to one, included.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    #[serde(default)]
    pub cache_write_tokens: u64,
    /// Reasoning included.
    pub output_tokens: u64,
    pub reasoning_tokens: u64,
}

/// A provider can report any number, so sums saturate.
impl Usage {
    pub fn total(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            cached_tokens: self.cached_tokens.saturating_add(other.cached_tokens),
            cache_write_tokens: self.cache_write_tokens.saturating_add(other.cache_write_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            reasoning_tokens: self.reasoning_tokens.saturating_add(other.reasoning_tokens),
        }
    }
}

/// What one call used. Whatever is not known is absent.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Spend {
    pub usage: Option<Usage>,
    pub raw_usage: Option<Value>,
    /// As billed.
    pub cost_usd: Option<f64>,
    /// As if there were no cache.
    pub undiscounted_cost_usd: Option<f64>,
}

impl Spend {
    pub fn of(raw_usage: Option<Value>, normalise: fn(&Value) -> Option<Usage>) -> Self {
        // No prompt is empty; a server that does not count says zero.
        let usage = raw_usage.as_ref().and_then(normalise).filter(|usage| usage.input_tokens > 0);
        Self { usage, raw_usage, ..Self::default() }
    }

    /// Known to be nothing.
    pub fn free() -> Self {
        let (usage, zero) = (Some(Usage::default()), Some(0.0));
        Self { usage, raw_usage: None, cost_usd: zero, undiscounted_cost_usd: zero }
    }
}
