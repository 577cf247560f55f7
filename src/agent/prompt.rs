//! The two prompts that open a run.

use crate::attempt::Attempt;
use crate::model::Conversation;
use crate::record::Event;
use crate::{digest, template};
use anyhow::Result;
use serde_json::json;

const SYSTEM: &str = include_str!("../../configs/prompts/system.j2");
const TASK: &str = include_str!("../../configs/prompts/task.j2");

/// A digest of the prompts before any task is filled in.
pub fn templates_digest() -> String {
    digest::of_parts([SYSTEM, TASK])
}

pub async fn open(attempt: &mut Attempt<'_>) -> Result<Conversation> {
    let mut values = json!(attempt.task().metadata);
    values["tools"] = attempt.list_tools().await?.trim().into();
    values["time_limit_seconds"] = attempt.time_limit().as_secs().into();
    values["command_timeout_seconds"] = attempt.limits().command_timeout_seconds.into();
    values["observation_bytes"] = attempt.limits().observation_bytes.into();
    values["keygen_timeout_seconds"] = attempt.oracle().keygen_timeout_seconds().into();
    values["answer_rules"] = attempt.oracle().answer_rules().into();
    let system = template::render("system.j2", SYSTEM, &values)?;
    let task = template::render("task.j2", TASK, &values)?;
    let sha256 = digest::of_parts([&system, &task]);
    attempt.record(Event::Prompt { system: system.clone(), user: task.clone(), sha256 })?;
    Ok(Conversation { system, task, turns: Vec::new() })
}
