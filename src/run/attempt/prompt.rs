//! The two prompts that open a run.

use super::Limits;
use crate::results::record::Protocol;
use crate::task::oracle::Oracle;
use crate::util::error::{Blame, bad_input};
use crate::util::{digest, template, user_file};
use anyhow::Result;
use serde_json::json;
use std::path::Path;

const BUILT_IN: [(&str, &str); 2] = [
    ("system.j2", include_str!("../../../configs/prompts/system.j2")),
    ("task.j2", include_str!("../../../configs/prompts/task.j2")),
];

/// The templates of the system prompt and of the task's.
pub struct Prompts([Template; 2]);

struct Template {
    name: String,
    text: String,
}

impl Prompts {
    /// A file that `folder` lacks stays the built-in one.
    pub fn load(folder: Option<&Path>) -> Result<Self> {
        let own = |name: &str| folder.map(|folder| folder.join(name)).filter(|path| path.exists());
        if let Some(folder) =
            folder.filter(|_| BUILT_IN.iter().all(|(name, _)| own(name).is_none()))
        {
            return Err(bad_input!("{}: holds neither system.j2 nor task.j2", folder.display()));
        }
        let [system, task] = BUILT_IN.map(|(name, text)| match own(name) {
            Some(path) => user_file::read_text(&path)
                .map(|text| Template { name: path.display().to_string(), text }),
            None => Ok(Template { name: name.to_owned(), text: text.to_owned() }),
        });
        Ok(Self([system?, task?]))
    }

    /// Before any task is filled in.
    pub fn digest(&self) -> String {
        digest::of_parts(self.0.iter().map(|template| &template.text))
    }

    /// Finds a fault in a template before a run depends on it.
    pub fn check(&self, oracle: &Oracle, limits: Limits, protocol: Protocol) -> Result<()> {
        self.render(oracle, limits, protocol, "{}").map(drop)
    }

    pub(super) fn render(
        &self,
        oracle: &Oracle,
        limits: Limits,
        protocol: Protocol,
        tools: &str,
    ) -> Result<[String; 2]> {
        let mut values = json!(oracle.task().metadata);
        values["protocol"] = json!(protocol);
        values["tools"] = tools.into();
        values["time_limit_seconds"] = limits.budget_for(oracle.task()).time_limit_seconds.into();
        values["turn_limit"] = limits.turn_limit.into();
        values["token_limit"] = limits.token_limit.into();
        values["command_timeout_seconds"] = limits.command_timeout_seconds.into();
        values["observation_bytes"] = limits.observation_bytes.into();
        values["keygen_timeout_seconds"] = oracle.keygen_timeout_seconds().into();
        values["answer_rules"] = oracle.answer_rules().into();
        let [system, task] =
            self.0.each_ref().map(|Template { name, text }| {
                match template::render(name, text, &values).blame(name)? {
                    prompt if prompt.trim().is_empty() => {
                        Err(bad_input!("{name}: the prompt is empty"))
                    }
                    prompt => Ok(prompt),
                }
            });
        Ok([system?, task?])
    }
}
