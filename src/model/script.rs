//! The built-in models, which play prepared replies.

use super::{CallError, Conversation, Model, Pulse, Reply};
use crate::results::record::Spend;
use crate::task::Task;
use crate::util::error::Blame;
use crate::util::user_file;
use anyhow::Result;
use async_trait::async_trait;
use serde_json::json;
use std::sync::atomic::{AtomicUsize, Ordering};

const SOLVER_FILE: &str = "solver.py";

/// Serves one run.
pub struct Script {
    replies: Vec<String>,
    played: AtomicUsize,
}

impl Script {
    pub fn new(replies: Vec<String>) -> Self {
        Self { replies, played: AtomicUsize::new(0) }
    }

    /// Types the task's solver in, runs it, and submits what it wrote, as a model would.
    pub fn reference(task: &Task) -> Result<Self> {
        let solver = user_file::read_text(&task.private_folder.join(SOLVER_FILE));
        let solver =
            solver.blame(format!("the model `reference` needs a solver for {}", task.id()))?;
        let write =
            format!("cat >{SOLVER_FILE} <<'END_OF_SOLVER'\n{}\nEND_OF_SOLVER", solver.trim_end());
        let solve = format!("python3 {SOLVER_FILE} && /harness/submit /work/submission.json");
        let replies = [
            json!({"command": write, "reason": "write the solver"}),
            json!({"command": solve, "reason": "run the solver and submit its answer"}),
        ];
        Ok(Self::new(replies.map(|reply| reply.to_string()).into()))
    }
}

#[async_trait]
impl Model for Script {
    async fn reply(&self, _: &Conversation, _: &Pulse) -> Result<Reply, CallError> {
        let done = || json!({"done": true, "reason": "the script has ended"}).to_string();
        let next = self.replies.get(self.played.fetch_add(1, Ordering::Relaxed));
        Ok(Reply {
            text: next.cloned().unwrap_or_else(done),
            spend: Spend::free(),
            ..Reply::default()
        })
    }
}
