//! The settings in `matrix.json`, and which of them a later command must keep to.
//!
//! Whatever is not named here as free to change is binding, so a new setting cannot be forgotten.

use crate::util::text;
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A model's address, price and patience with faults may change.
const FREE_MODEL_FIELDS: [&str; 7] = [
    "/url",
    "/price",
    "/price_version",
    "/policy/max_concurrent",
    "/policy/max_refusals",
    "/policy/max_retries",
    "/policy/stall_seconds",
];

/// What all runs of a folder have in common.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conditions {
    pub backend: String,
    pub confinement: String,
    pub vm: Value,
    pub limits: Value,
    pub image_sha256: String,
    pub kernel_sha256: String,
    pub prompts_sha256: String,
}

/// What the folder was begun with. It may be resumed with others; each run names its own harness.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub started: String,
    pub harness_version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub harness_commit: Option<String>,
    /// The name that the image had.
    pub image: String,
    pub kernel_version: String,
    pub initramfs_sha256: String,
    pub harness_drive_sha256: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rescored_from: Option<String>,
}

/// What is binding of a model's description.
pub fn model_conditions(description: &Value) -> Value {
    let mut conditions = description.clone();
    for pointer in FREE_MODEL_FIELDS {
        conditions.pointer_mut(pointer).map(Value::take);
    }
    conditions
}

/// Fails with the innermost field that differs. `name` is empty at the top.
pub fn compare(name: &str, old: &Value, new: &Value) -> Result<()> {
    if let (Some(old_fields), Some(new_fields)) = (old.as_object(), new.as_object()) {
        for key in old_fields.keys().chain(new_fields.keys()) {
            compare(format!("{name}.{key}").trim_start_matches('.'), &old[key], &new[key])?;
        }
        return Ok(());
    }
    ensure!(old == new, text::one_line(format!("{name} differs: it was {old}, and is {new}")));
    Ok(())
}
