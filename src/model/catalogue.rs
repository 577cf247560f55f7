//! From the names in `--models` to models.

use super::Model;
use super::chat::Chat;
use super::script::Script;
use crate::digest;
use crate::error::{Blame, bad_input};
use crate::record::Usage;
use crate::task::Task;
use crate::user_file::{self, Format};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

const BUILT_IN_FILE: &str = include_str!("../../configs/models.yaml");
const REFERENCE: &str = "reference";
const SCRIPT_PREFIX: &str = "script:";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ModelsFile {
    #[serde(default, rename = "format")]
    _format: Format,
    models: BTreeMap<String, Entry>,
}

/// One model of a models file. It names the variable that holds a key, never the key.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    api: Api,
    pub base_url: String,
    pub model: String,
    api_key_env: Option<String>,
    pub price: Option<Price>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Api {
    OpenaiChat,
}

/// In US dollars for a million tokens.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    input: f64,
    /// The same as `input` if absent.
    cached_input: Option<f64>,
    output: f64,
}

impl Price {
    pub fn of(&self, usage: &Usage) -> f64 {
        let fresh = usage.input_tokens.saturating_sub(usage.cached_tokens) as f64 * self.input;
        let cached = usage.cached_tokens as f64 * self.cached_input.unwrap_or(self.input);
        (fresh + cached + usage.output_tokens as f64 * self.output) / 1e6
    }
}

/// A model that is ready to run.
pub struct ModelChoice {
    pub name: String,
    /// What `matrix.json` says about it.
    pub description: Value,
    /// Absent for `reference`, which differs from task to task.
    model: Option<Arc<dyn Model>>,
}

impl ModelChoice {
    pub fn for_task(&self, task: &Task) -> Result<Arc<dyn Model>> {
        match &self.model {
            Some(model) => Ok(model.clone()),
            None => Ok(Arc::new(Script::reference(task)?)),
        }
    }
}

/// Checks all that can be checked without a call. A name that is given twice counts once.
pub fn choose(names: &[String], models_file: Option<&Path>) -> Result<Vec<ModelChoice>> {
    let mut entries = user_file::parse_yaml::<ModelsFile>(BUILT_IN_FILE)?.models;
    if let Some(path) = models_file {
        let own = user_file::read_yaml::<ModelsFile>(path)?.models;
        for (name, entry) in &own {
            entry.check(name).blame(format!("{}: the model {name:?}", path.display()))?;
        }
        entries.extend(own);
    }
    let mut chosen: Vec<ModelChoice> = Vec::new();
    for name in names.iter().map(|name| name.trim()) {
        if chosen.iter().all(|choice| choice.name != name) {
            chosen.push(find(name, &entries)?);
        }
    }
    Ok(chosen)
}

fn find(name: &str, entries: &BTreeMap<String, Entry>) -> Result<ModelChoice> {
    let (description, model): (_, Option<Arc<dyn Model>>) = if name == REFERENCE {
        (json!({"built_in": REFERENCE}), None)
    } else if let Some(path) = name.strip_prefix(SCRIPT_PREFIX) {
        let replies = user_file::read_lines(Path::new(path))?;
        (
            json!({"built_in": "script", "sha256": digest::of_parts(&replies)}),
            Some(Arc::new(Script { replies })),
        )
    } else if let Some(entry) = entries.get(name) {
        let key = entry.key().blame(format!("the model {name:?}"))?;
        let model = match entry.api {
            Api::OpenaiChat => Chat::new(entry.clone(), key)?,
        };
        (json!(entry), Some(Arc::new(model)))
    } else {
        let known = entries.keys().cloned().collect::<Vec<_>>().join(", ");
        return Err(bad_input!(
            "there is no model {name:?}; choose from {REFERENCE}, {SCRIPT_PREFIX}FILE, {known}, or define it in a --models-file"
        ));
    };
    Ok(ModelChoice { name: name.to_owned(), description, model })
}

impl Entry {
    /// The messages quote no value, in case it is a key in the wrong place.
    fn check(&self, name: &str) -> Result<()> {
        ensure!(
            name != REFERENCE && !name.starts_with(SCRIPT_PREFIX),
            "that name is built in; choose another"
        );
        let url = reqwest::Url::parse(&self.base_url)
            .ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.context("base_url must be a URL such as http://127.0.0.1:8080/v1")?;
        let is_bare =
            url.username().is_empty() && url.password().is_none() && url.query().is_none();
        ensure!(
            is_bare,
            "base_url may hold no credentials and no query; name a variable in api_key_env"
        );
        let is_variable =
            |name: &String| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        ensure!(
            self.api_key_env.iter().all(is_variable),
            "api_key_env must be the name of a variable, not the key"
        );
        let mut rates = self
            .price
            .iter()
            .flat_map(|price| [price.input, price.cached_input.unwrap_or(0.0), price.output]);
        ensure!(
            rates.all(|rate| (0.0..=1e6).contains(&rate)),
            "each price must be from 0 to 1000000"
        );
        Ok(())
    }

    fn key(&self) -> Result<Option<String>> {
        let Some(variable) = &self.api_key_env else { return Ok(None) };
        let key = std::env::var(variable).unwrap_or_default().trim().to_owned();
        ensure!(!key.is_empty(), "it needs a key; export {variable}");
        ensure!(
            key.bytes().all(|byte| byte.is_ascii_graphic()),
            "{variable} holds characters that no key has"
        );
        Ok(Some(key))
    }
}
