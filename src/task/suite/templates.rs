//! What is embedded from `tasks/` and `oracles/`: generated tasks' templates, and public tasks
//! without their programs.

use crate::task::Task;
use crate::util::format::Format;
use crate::util::{digest, files, template, user_file};
use anyhow::{Context, Result};
use include_dir::{Dir, File, include_dir};
use serde::{Deserialize, Serialize};
use std::path::Path;

static TASKS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/tasks");
static ORACLES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/oracles");
pub const README: &str = include_str!("../../../tasks/README.md.j2");

pub(super) const RECIPE_FILE: &str = "template.yaml";
pub(super) const ORIGIN_FILE: &str = "origin.yaml";

/// The ids of the tasks that can be generated, in order.
pub fn template_ids() -> Vec<String> {
    ids_with(RECIPE_FILE)
}

/// The ids of the paper's public tasks, in order.
pub fn public_ids() -> Vec<String> {
    ids_with(ORIGIN_FILE)
}

fn ids_with(file: &str) -> Vec<String> {
    let folders = TASKS.dirs().filter(|folder| folder.contains(folder.path().join(file)));
    let mut ids: Vec<_> =
        folders.map(|folder| folder.path().to_string_lossy().into_owned()).collect();
    ids.sort();
    ids
}

/// `template.yaml`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BuildSpec {
    pub mechanism: String,
    /// The source file; its template has the same name and `.j2`.
    pub source: String,
    /// A shell command that turns the source into the binary.
    pub build: String,
}

/// How a generated task was made. It would be a hint, so it is kept beside the oracle.
#[derive(Debug, Serialize, Deserialize)]
pub struct Provenance {
    pub format: Format,
    pub mechanism: String,
    /// Not counting blank lines.
    pub source_lines: usize,
}

impl Provenance {
    pub(super) const FILE: &str = "provenance.json";

    /// Whether `task` was generated.
    pub fn exists(task: &Task) -> bool {
        task.private_folder.join(Self::FILE).exists()
    }

    pub fn of(task: &Task) -> Result<Option<Self>> {
        let path = task.private_folder.join(Self::FILE);
        path.exists().then(|| user_file::read_yaml(&path)).transpose()
    }
}

pub struct Template {
    task: &'static Dir<'static>,
    oracle: &'static Dir<'static>,
}

impl Template {
    pub fn find(id: &str) -> Result<Self> {
        let (task, oracle) = TASKS
            .get_dir(id)
            .zip(ORACLES.get_dir(id))
            .with_context(|| format!("{id} has no template"))?;
        Ok(Self { task, oracle })
    }

    pub fn digest(&self) -> String {
        let files = self.task.files().chain(self.oracle.files());
        let parts =
            files.flat_map(|file| [file.path().as_os_str().as_encoded_bytes(), file.contents()]);
        digest::of_parts(parts.chain([README.as_bytes()]))
    }

    /// A file of the template's folder under `tasks/`.
    pub fn text(&self, name: &str) -> Result<&'static str> {
        text_in(self.task, name)
    }

    /// A file of the template's folder under `oracles/`.
    pub fn oracle_text(&self, name: &str) -> Result<&'static str> {
        text_in(self.oracle, name)
    }

    /// Writes every file of the template's folder under `oracles/` into `folder`. `NAME.j2` is
    /// filled in, `NAME.hex.j2` is filled in and then decoded, and the rest is copied.
    pub fn write_oracle(&self, folder: &Path, values: &impl Serialize) -> Result<()> {
        self.oracle.files().try_for_each(|file| {
            let name = file.path().file_name().unwrap_or_default().to_string_lossy();
            let Some(name) = name.strip_suffix(".j2") else {
                return files::write(&folder.join(&*name), file.contents());
            };
            let text = template::render(name, file.contents_utf8().unwrap_or_default(), values)?;
            match name.strip_suffix(".hex") {
                Some(name) => files::write(&folder.join(name), hex::decode(text.trim())?),
                None => files::write(&folder.join(name), text),
            }
        })
    }
}

fn text_in(folder: &Dir<'static>, name: &str) -> Result<&'static str> {
    let path = folder.path().join(name);
    let text = folder.get_file(&path).and_then(File::contents_utf8);
    text.with_context(|| format!("the template lacks {}", path.display()))
}
