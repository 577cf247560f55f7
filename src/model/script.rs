//! The built-in models, which play prepared replies.

use super::{CallError, Conversation, Finish, Model, Reply};
use crate::error::Blame;
use crate::record::Usage;
use crate::task::Task;
use crate::user_file;
use anyhow::Result;
use async_trait::async_trait;
use serde_json::json;

const SOLVER_FILE: &str = "solver.py";

pub struct Script {
    pub replies: Vec<String>,
}

impl Script {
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
        Ok(Self { replies: replies.map(|reply| reply.to_string()).into() })
    }
}

#[async_trait]
impl Model for Script {
    async fn reply(&self, conversation: &Conversation) -> Result<Reply, CallError> {
        let done = || json!({"done": true, "reason": "the script has ended"}).to_string();
        Ok(Reply {
            text: self.replies.get(conversation.turns.len()).cloned().unwrap_or_else(done),
            finish: Finish::Complete,
            model_id: None,
            usage: Some(Usage::default()),
            raw_usage: None,
            cost_usd: Some(0.0),
        })
    }
}
