//! What a results folder was made with, and the search for those same tasks.

use crate::attempt::Limits;
use crate::error::{Blame, bad_input};
use crate::oracle::Oracle;
use crate::record::{MATRIX_FILE, read_stored};
use crate::sandbox::Sandboxes;
use crate::suite::Selection;
use crate::user_file::Format;
use crate::vm::VmSize;
use crate::{progress, text};
use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

/// The parts of `matrix.json` that it takes to set a run up again.
#[derive(Deserialize)]
pub struct Original {
    #[serde(rename = "format")]
    _format: Format,
    pub vm: VmSize,
    pub limits: Limits,
    pub image: String,
    image_sha256: String,
    suite: Option<PathBuf>,
    seeds: BTreeMap<String, String>,
    tasks: Vec<ListedTask>,
    #[serde(skip)]
    whole: Value,
}

#[derive(Deserialize)]
struct ListedTask {
    task: String,
    seed: Option<String>,
    public_sha256: String,
    oracle_sha256: String,
}

impl Original {
    pub fn read(results: &Path) -> Result<Self> {
        let path = results.join(MATRIX_FILE);
        let bytes = read_stored(&path)
            .map_err(|error| bad_input!("{error:#}; name a folder that `run` has written"))?;
        let whole: Value = serde_json::from_slice(&bytes).blame(path.display())?;
        let original = Self::deserialize(&whole).blame(path.display())?;
        original.vm.check().blame(path.display())?;
        Ok(Self { whole, ..original })
    }
}

/// The tasks of a results folder, each found when it is first needed.
pub struct Tasks<'a> {
    original: &'a Original,
    pub sandboxes: &'a Sandboxes,
    /// If there are none, the suite that was run is tried, and then the seeds.
    suites: &'a [PathBuf],
    /// By their place in the original's list.
    found: BTreeMap<usize, Oracle>,
}

impl<'a> Tasks<'a> {
    pub fn new(original: &'a Original, sandboxes: &'a Sandboxes, suites: &'a [PathBuf]) -> Self {
        if sandboxes.files().image.sha256 != original.image_sha256 {
            progress::note(format!(
                "warning: the runs were made with another image, {}; `image import` can install it",
                text::one_line(&original.image_sha256)
            ));
        }
        Self { original, sandboxes, suites, found: BTreeMap::new() }
    }

    /// Its public files are those that the agent was given. Its oracle may have been mended since.
    pub async fn find(&mut self, task: &str, seed: Option<&str>) -> Result<&Oracle> {
        let listed = &self.original.tasks;
        let index = listed.iter().position(|it| it.task == task && it.seed.as_deref() == seed);
        let index = index.ok_or_else(|| bad_input!("{MATRIX_FILE} does not list {task}"))?;
        Ok(match self.found.entry(index) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry
                .insert(search(self.original, &listed[index], self.suites, self.sandboxes).await?),
        })
    }

    /// The `matrix.json` of results that these tasks have scored again.
    pub async fn rescored_matrix(&mut self, from: &Path) -> Result<Value> {
        let mut matrix = self.original.whole.clone();
        for (index, ListedTask { task, seed, .. }) in self.original.tasks.iter().enumerate() {
            let digest = json!(self.find(task, seed.as_deref()).await?.digest());
            let listed = matrix["tasks"].get_mut(index).and_then(Value::as_object_mut);
            listed.context("a task is no object")?.insert("oracle_sha256".to_owned(), digest);
        }
        if let [suite] = self.suites {
            matrix["suite"] = json!(std::path::absolute(suite)?.to_str());
        }
        matrix["rescored_from"] = json!(std::path::absolute(from)?.to_str());
        Ok(matrix)
    }
}

async fn search(
    original: &Original,
    listed: &ListedTask,
    suites: &[PathBuf],
    sandboxes: &Sandboxes,
) -> Result<Oracle> {
    let places: Vec<Option<&Path>> = match suites {
        [] => original.suite.as_deref().map(Some).into_iter().chain([None]).collect(),
        given => given.iter().map(|suite| Some(suite.as_path())).collect(),
    };
    let seed = listed.seed.as_ref().and_then(|label| original.seeds.get(label));
    let (names, mut causes) = ([listed.task.clone()], Vec::new());
    for place in places {
        let seeds = Vec::from_iter(seed.cloned());
        let selection = match Selection::resolve(sandboxes.cache(), place, &names, seeds).await {
            Ok(selection) => selection,
            Err(error) => {
                causes.push(format!("{error:#}"));
                continue;
            }
        };
        causes.extend(selection.missing.iter().map(|missing| missing.reason.clone()));
        for oracle in selection.load(sandboxes).await?.into_iter().flat_map(|suite| suite.oracles) {
            if oracle.task().digest() != listed.public_sha256 {
                causes.push("its files are not those that the agent was given".to_owned());
                continue;
            }
            if oracle.digest() != listed.oracle_sha256 {
                progress::note(format!("The oracle of {} has changed since the run", listed.task));
            }
            return Ok(oracle);
        }
    }
    Err(bad_input!(
        "{} was not found as it was run: {}. Name its suite with --suite",
        listed.task,
        causes.first().map_or("no suite has it", String::as_str)
    ))
}
