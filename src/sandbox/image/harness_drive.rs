//! The drive at `/harness`: the agent's helpers and the list of the image's tools.

use super::drive::{self, DriveFile};
use super::recipe::ListedTool;
use crate::sandbox::cache::Cache;
use anyhow::Result;
use serde_json::json;
use std::path::PathBuf;

const HELPERS: [(&str, &str); 3] = [
    ("help", include_str!("../../../rootfs/harness/help")),
    ("list_tools", include_str!("../../../rootfs/harness/list_tools")),
    ("submit", include_str!("../../../rootfs/harness/submit.py")),
];

pub async fn prepare(cache: &Cache, tools: &[ListedTool]) -> Result<PathBuf> {
    let entry = |tool: &ListedTool| format!("{} {}\n    {}\n", tool.name, tool.version, tool.usage);
    let mut contents = Vec::from(HELPERS.map(|(name, script)| DriveFile::program(name, script)));
    contents.push(DriveFile::new("tools.json", format!("{}\n", json!({"tools": tools}))));
    contents.push(DriveFile::new("tools.txt", String::from_iter(tools.iter().map(entry))));
    drive::prepare(cache, &contents).await
}
