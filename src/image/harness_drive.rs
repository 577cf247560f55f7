//! The drive at `/harness`: the agent's helpers and the list of the image's tools.

use super::drive::{self, DriveFile};
use super::{recipe::Recipe, rootfs::ToolImage};
use crate::cache::Cache;
use anyhow::{Context, Result};
use serde_json::json;
use std::path::PathBuf;

const HELPERS: [(&str, &str); 3] = [
    ("help", include_str!("../../rootfs/harness/help")),
    ("list_tools", include_str!("../../rootfs/harness/list_tools")),
    ("submit", include_str!("../../rootfs/harness/submit.py")),
];

pub async fn prepare(cache: &Cache, recipe: &Recipe, image: &ToolImage) -> Result<PathBuf> {
    let (mut tools, mut listing) = (Vec::new(), String::new());
    for tool in &recipe.tools {
        let version = image
            .packages
            .get(&tool.package)
            .with_context(|| format!("the image lacks {}", tool.package))?;
        tools.push(json!({"name": tool.name, "version": version, "usage": tool.usage}));
        listing += &format!("{} {version}\n    {}\n", tool.name, tool.usage);
    }
    let file = |name: &str, executable, text: &str| DriveFile {
        path: name.into(),
        executable,
        bytes: text.into(),
    };
    let mut contents = Vec::from(HELPERS.map(|(name, script)| file(name, true, script)));
    contents.push(file("tools.json", false, &format!("{}\n", json!({"tools": tools}))));
    contents.push(file("tools.txt", false, &listing));
    drive::prepare(cache, &contents).await
}
