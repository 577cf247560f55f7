//! What produces replies: a provider's model, a script, or a task's reference solver.

mod catalogue;
mod chat;
mod script;

pub use catalogue::{ModelChoice, choose};

use crate::record::Usage;
use async_trait::async_trait;
use std::time::Duration;

/// Holds no state about a run, so one model can serve many at once.
#[async_trait]
pub trait Model: Send + Sync {
    async fn reply(&self, conversation: &Conversation) -> Result<Reply, CallError>;
}

/// All that a model has been told, and has said, in one run.
#[derive(Debug)]
pub struct Conversation {
    pub system: String,
    pub task: String,
    pub turns: Vec<Turn>,
}

/// A reply, and what came of it.
#[derive(Debug)]
pub struct Turn {
    pub reply: String,
    pub observation: String,
}

/// The result of one call.
#[derive(Debug)]
pub struct Reply {
    pub text: String,
    pub finish: Finish,
    pub model_id: Option<String>,
    pub usage: Option<Usage>,
    pub raw_usage: Option<serde_json::Value>,
    pub cost_usd: Option<f64>,
}

/// Why the model stopped writing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Finish {
    Complete,
    /// It reached its output limit.
    Truncated,
    Refused,
}

/// A call that gave no reply. It is never the model's failure.
#[derive(Debug)]
pub struct CallError {
    pub cause: String,
    /// Whether trying again could help.
    pub is_transient: bool,
    pub retry_after: Option<Duration>,
    /// The provider had accepted the call, so it may charge for tokens that it never reported.
    pub may_be_billed: bool,
}
