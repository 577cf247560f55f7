//! Writes a new task around a user's own CrackMe.

use crate::sandbox::DriveFile;
use crate::task::oracle::{DEFINITION_FILE, Oracle};
use crate::task::{METADATA_FILE, PRIVATE_FOLDER, PUBLIC_FOLDER, SUMS_FILE, Task};
use crate::util::error::{Blame, bad_input};
use crate::util::{files, text};
use anyhow::Result;
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::Path;

/// The keys of a YAML file, in the order in which people read them. Empty ones are left out.
pub type Document = Vec<(&'static str, Value)>;

/// A task that is yet to be written.
pub struct Draft {
    pub id: String,
    pub metadata: Document,
    pub oracle: Document,
    pub public_files: Vec<DriveFile>,
    pub control_files: Vec<DriveFile>,
}

impl Draft {
    /// Changes nothing in `suite` unless the task can be read back.
    pub fn write(mut self, suite: &Path, replace: bool) -> Result<Oracle> {
        text::check_plain_name("the id", &self.id).blame("--id")?;
        let folders = [PRIVATE_FOLDER, PUBLIC_FOLDER].map(|side| Path::new(side).join(&self.id));
        if let Some(taken) = folders.iter().find(|folder| !replace && suite.join(folder).exists()) {
            let path = suite.join(taken);
            return Err(bad_input!(
                "{}: exists already; give another --id, or --replace",
                path.display()
            ));
        }
        self.public_files.push(DriveFile::new(METADATA_FILE, yaml(&self.metadata)));
        let mut names = BTreeSet::from([Path::new(SUMS_FILE)]);
        if let Some(file) = self.public_files.iter().find(|file| !names.insert(&file.path)) {
            return Err(bad_input!(
                "the task would have two files named {:?}; rename one",
                file.path
            ));
        }
        self.control_files.push(DriveFile::new(DEFINITION_FILE, yaml(&self.oracle)));

        files::create_private_folder(suite).blame("--suite")?;
        let partial = tempfile::Builder::new()
            .prefix(files::PARTIAL_PREFIX)
            .tempdir_in(suite)
            .blame(suite.display())?;
        Task::write_public(partial.path(), &self.id, self.public_files)?;
        DriveFile::write_tree(&partial.path().join(&folders[0]), &self.control_files)?;
        Task::load(partial.path(), &self.id).and_then(Oracle::load).map_err(|error| {
            let scratch = format!("{}/", partial.path().display());
            bad_input!(
                "these flags make no valid task: {}",
                format!("{error:#}").replace(&scratch, "")
            )
        })?;
        // What else the user keeps beside the oracle, such as a solver, stays.
        let [private, public] = folders.each_ref().map(|folder| suite.join(folder));
        files::create_private_folder(&private)?;
        DriveFile::write_tree(&private, &self.control_files)?;
        // The public folder comes last, since it is what makes a task.
        files::create_private_folder(&suite.join(PUBLIC_FOLDER))?;
        if public.exists() {
            std::fs::rename(&public, partial.path().join("replaced"))?;
        }
        std::fs::rename(partial.path().join(&folders[1]), public)?;
        Oracle::load(Task::load(suite, &self.id)?)
    }
}

/// A mapping gets a line for each key. Values are written as JSON, which YAML reads unchanged.
fn yaml(document: &Document) -> String {
    let is_set = |value: &Value| match value {
        Value::Null | Value::Bool(false) => false,
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        _ => true,
    };
    let mut text = String::new();
    for (key, value) in document.iter().filter(|(_, value)| is_set(value)) {
        let Value::Object(fields) = value else {
            text += &format!("{key}: {}\n", json(value));
            continue;
        };
        let fields = fields.iter().filter(|(_, value)| is_set(value));
        let lines =
            String::from_iter(fields.map(|(key, value)| format!("  {key}: {}\n", json(value))));
        if !lines.is_empty() {
            text += &format!("{key}:\n{lines}");
        }
    }
    text
}

/// JSON leaves some characters bare that YAML forbids, or takes for the end of a line.
fn json(value: &Value) -> String {
    let escape = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    };
    value.to_string().chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use std::collections::BTreeMap;

    proptest! {
        #![proptest_config(crate::util::seeded::properties())]
        #[test]
        fn any_text_is_read_back_unchanged(text in "(?s).{0,12}|[\\x00-\\xa0]{0,12}|0123|no| ") {
            let written = super::yaml(&vec![("key", text.clone().into())]);
            let read: BTreeMap<String, String> = crate::util::user_file::parse_yaml(&written).unwrap();
            prop_assert_eq!(&read["key"], &text);
        }
    }
}
