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
use anyhow::Result;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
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
    suites: Vec<PathBuf>,
    repeats: usize,
    models: BTreeMap<String, IgnoredAny>,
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

    pub fn planned_runs(&self) -> usize {
        (self.tasks.len() * self.models.len()).saturating_mul(self.repeats)
    }
}

/// The tasks of a results folder, each found when it is first needed.
pub struct Tasks<'a> {
    original: &'a Original,
    pub sandboxes: &'a Sandboxes,
    /// If there are none, the suites that were run are tried, and then the seeds.
    suites: &'a [PathBuf],
    /// By their place in the original's list.
    found: BTreeMap<usize, (Oracle, Option<PathBuf>)>,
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
        let (oracle, _) = match self.found.entry(index) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry
                .insert(search(self.original, &listed[index], self.suites, self.sandboxes).await?),
        };
        Ok(oracle)
    }

    /// The suites that oracles were taken from. Whoever made the results may have written those.
    pub fn suites_used(&self) -> Vec<String> {
        let suites = self.found.values().filter_map(|(_, suite)| suite.as_deref());
        BTreeSet::from_iter(suites.map(|suite| suite.display().to_string())).into_iter().collect()
    }

    /// The `matrix.json` of results that these tasks have scored again.
    pub async fn rescored_matrix(&mut self, from: &Path) -> Result<Value> {
        let mut matrix = self.original.whole.clone();
        for (index, ListedTask { task, seed, .. }) in self.original.tasks.iter().enumerate() {
            let entry = matrix["tasks"].get_mut(index).and_then(Value::as_object_mut);
            // A task that is not here by now had no candidate, so no verdict rests on its oracle.
            if let (Some(entry), Ok(oracle)) = (entry, self.find(task, seed.as_deref()).await) {
                entry.insert("oracle_sha256".to_owned(), json!(oracle.digest()));
            }
        }
        let absolute = |path: &Path| Ok(json!(std::path::absolute(path)?.to_string_lossy()));
        if !self.suites.is_empty() {
            matrix["suites"] =
                self.suites.iter().map(|suite| absolute(suite)).collect::<Result<_>>()?;
        }
        matrix["rescored_from"] = absolute(from)?;
        Ok(matrix)
    }
}

/// Also returns the suite that it is from, unless it is built in.
async fn search(
    original: &Original,
    listed: &ListedTask,
    suites: &[PathBuf],
    sandboxes: &Sandboxes,
) -> Result<(Oracle, Option<PathBuf>)> {
    let places: Vec<Option<&Path>> = match suites {
        [] => original.suites.iter().map(|suite| Some(suite.as_path())).chain([None]).collect(),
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
            return Ok((oracle, place.map(Path::to_owned)));
        }
    }
    Err(bad_input!(
        "{} was not found as it was run: {}. Name its suite with --suite",
        listed.task,
        causes.first().map_or("no suite has it", String::as_str)
    ))
}
