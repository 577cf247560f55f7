//! What produces replies: a provider's model, a script, or a task's reference solver.

mod catalogue;
mod conversation;
mod credentials;
mod entry;
mod failure;
mod limiter;
mod makers;
mod policy;
mod price;
mod provider;
mod reply;
mod script;
mod spending;
mod stream;
mod thoughts;
mod variables;
pub(crate) mod wire;

pub use catalogue::{ModelChoice, Options, choose};
pub use conversation::{Conversation, Tool, Turn};
pub use failure::CallError;
pub use policy::Policy;
pub use reply::{Finish, Replay, Reply};
pub use spending::{Allowance, Spending};

use async_trait::async_trait;
use tokio::sync::watch;

/// A source of replies.
#[async_trait]
pub trait Model: Send + Sync {
    /// One try, with no deadline of its own. `pulse` is told whenever some of the reply arrives.
    async fn reply(&self, conversation: &Conversation, pulse: &Pulse) -> Result<Reply, CallError>;
}

pub type Pulse = watch::Sender<()>;
