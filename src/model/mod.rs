//! What produces replies: a provider's model, a script, or a task's reference solver.

mod catalogue;
mod check;
mod entry;
mod failure;
mod limiter;
mod policy;
mod price;
mod provider;
mod script;
mod spending;
mod variables;
pub(crate) mod wire;

pub use catalogue::{ModelChoice, choose};
pub use policy::Policy;

pub use failure::CallError;
pub use spending::Spending;

use crate::results::record::Spend;
use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::watch;

/// A source of replies.
#[async_trait]
pub trait Model: Send + Sync {
    /// One try, with no deadline of its own. `pulse` is told whenever some of the reply arrives.
    async fn reply(&self, conversation: &Conversation, pulse: &Pulse) -> Result<Reply, CallError>;
}

pub type Pulse = watch::Sender<()>;

/// What a model is sent: the prompts, and as many of the run's turns as are kept.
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
    /// What the wire format wants back in place of the bare text, such as signed reasoning.
    pub replay: Option<Value>,
    pub observation: String,
}

/// The result of one call.
#[derive(Debug, Default)]
pub struct Reply {
    pub text: String,
    pub finish: Finish,
    pub replay: Option<Value>,
    pub model_id: Option<String>,
    pub spend: Spend,
}

/// Why the model stopped writing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Finish {
    #[default]
    Complete,
    /// It reached its output limit.
    Truncated,
    /// With the provider's grounds.
    Refused(String),
}
