//! What goes into a tool image.

use crate::error::bad_input;
use crate::user_file::{self, Format};
use anyhow::Result;
use serde::Deserialize;
use std::collections::BTreeSet;

/// The name of the image that `rootfs/default.yaml` describes.
pub const DEFAULT_IMAGE: &str = "default";

/// A declarative description of a tool image.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    #[serde(default, rename = "format")]
    _format: Format,
    #[serde(skip)]
    pub name: String,
    pub(super) debian_release: String,
    packages: Vec<String>,
    pub(super) tools: Vec<Tool>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Tool {
    pub name: String,
    pub package: String,
    pub usage: String,
}

impl Recipe {
    pub fn named(name: &str) -> Result<Self> {
        if name != DEFAULT_IMAGE {
            return Err(bad_input!(
                "there is no image named {name:?}; use --image {DEFAULT_IMAGE}"
            ));
        }
        let recipe = user_file::parse_yaml(include_str!("../../rootfs/default.yaml"))?;
        Ok(Self { name: name.to_owned(), ..recipe })
    }

    /// Every package to install, separated by commas.
    pub(super) fn package_list(&self) -> String {
        let tools = self.tools.iter().map(|tool| &tool.package);
        let packages: BTreeSet<_> = self.packages.iter().chain(tools).map(String::as_str).collect();
        Vec::from_iter(packages).join(",")
    }
}
