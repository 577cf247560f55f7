//! Gathers the runs of results folders and CSV files, each once.

use super::csv_file;
use super::row::Row;
use crate::error::bad_input;
use crate::progress;
use crate::record::{MATRIX_FILE, Plan, RUNS_FILE, RUNS_FOLDER, Unavailable, read_lines};
use anyhow::{Result, anyhow};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

pub struct Run {
    pub row: Row,
    /// Its place among the sources.
    pub source: usize,
    /// A later attempt at its cell scores in its place.
    pub is_superseded: bool,
}

#[derive(Default)]
pub struct Runs {
    pub sources: Vec<PathBuf>,
    /// Every attempt.
    pub all: Vec<Run>,
    /// By model, the cells that were planned and have no run.
    pub not_run: BTreeMap<String, usize>,
    pub skipped: Vec<Unavailable>,
    /// One for each set of prompts that the folders were run with.
    pub prompts: BTreeSet<String>,
}

impl Runs {
    pub fn load(sources: &[PathBuf]) -> Result<Self> {
        let (mut runs, mut plans, mut seeds) = (Self::default(), Vec::new(), BTreeMap::new());
        let mut seen = HashSet::new();
        for path in sources {
            let real =
                path.canonicalize().map_err(|cause| bad_input!("{}: {cause}", path.display()))?;
            if !seen.insert(real) {
                continue;
            }
            let mut rows = if path.is_dir() { read_folder(path)? } else { csv_file::read(path)? };
            if rows.is_empty() {
                return Err(bad_input!("{}: it holds no run yet", path.display()));
            }
            if path.join(MATRIX_FILE).exists() {
                plans.push(relabel(Plan::read(path)?, &mut rows, &mut seeds));
            }
            let source = runs.sources.len();
            runs.sources.push(path.clone());
            runs.all.extend(rows.into_iter().map(|row| Run { row, source, is_superseded: false }));
        }
        runs.settle_attempts();
        runs.compare_with(&plans);
        Ok(runs)
    }

    /// The last attempt at each cell.
    pub fn scoring(&self) -> impl Iterator<Item = &Row> {
        self.all.iter().filter(|run| !run.is_superseded).map(|run| &run.row)
    }

    /// The results folder that has its trace, and its id there.
    pub fn trace_of<'a>(&'a self, run: &'a Run) -> Option<(&'a Path, &'a str)> {
        let (source, id) = (&self.sources[run.source], run.row.run_id.as_deref()?);
        let is_a_name = Path::new(id).file_name().is_some_and(|name| name == id);
        (is_a_name && source.join(RUNS_FOLDER).is_dir()).then_some((source, id))
    }

    /// Drops a run that an earlier source had too, and marks those that were run again.
    fn settle_attempts(&mut self) {
        let (mut first_copies, mut latest) = (HashMap::new(), HashMap::<_, usize>::new());
        let (mut copies, mut superseded) = (HashSet::new(), Vec::new());
        for (index, Run { row, source, .. }) in self.all.iter().enumerate() {
            let moment = row.run_id.as_ref().zip(row.started.as_ref());
            let original =
                moment.map_or(index, |moment| *first_copies.entry(moment).or_insert(index));
            if original != index {
                copies.insert(index);
            }
            let cell = (source, &row.task, &row.model, &row.seed, row.repeat);
            let Some(earlier) = latest.insert(cell, original) else { continue };
            match self.all[earlier].row.attempt.cmp(&row.attempt) {
                std::cmp::Ordering::Less => superseded.push(earlier),
                // A spreadsheet may have sorted the rows.
                std::cmp::Ordering::Greater => {
                    superseded.push(original);
                    latest.insert(cell, earlier);
                }
                std::cmp::Ordering::Equal => {}
            }
        }
        superseded.into_iter().for_each(|index| self.all[index].is_superseded = true);
        let mut indices = 0..;
        self.all.retain(|_| indices.next().is_some_and(|index| !copies.contains(&index)));
    }

    fn compare_with(&mut self, plans: &[Plan]) {
        let cells = self
            .all
            .iter()
            .map(|Run { row, .. }| (&*row.model, (&*row.task, row.seed.as_deref()), row.repeat));
        let mut known = HashSet::<_>::from_iter(cells);
        for plan in plans {
            // All of the matrix, so that a shard is seen to be a part.
            for (model, listed) in
                plan.models.keys().flat_map(|model| plan.tasks.iter().map(move |it| (model, it)))
            {
                let is_new = |repeat: &u64| known.insert((model, listed.key(), Some(*repeat)));
                *self.not_run.entry(model.clone()).or_default() +=
                    (1..=plan.repeats.into()).filter(is_new).count();
            }
            let unlisted =
                plan.skipped.iter().filter(|it| self.skipped.iter().all(|old| old.task != it.task));
            self.skipped.extend(Vec::from_iter(unlisted.cloned()));
            self.prompts.extend(plan.settings.get("prompts_sha256").map(ToString::to_string));
        }
    }
}

fn read_folder(folder: &Path) -> Result<Vec<Row>> {
    let (path, mut rows) = (folder.join(RUNS_FILE), Vec::new());
    if !path.exists() {
        return Err(bad_input!(
            "{}: no such file; name a folder that `run` has written",
            path.display()
        ));
    }
    let extent = read_lines(&path, |line| {
        rows.push(serde_json::from_str::<Row>(line)?.complete().map_err(|cause| anyhow!(cause))?);
        Ok(())
    })?;
    if extent.is_torn {
        progress::note(format!(
            "warning: {}, line {}: it is torn, and was skipped",
            path.display(),
            rows.len() + 1
        ));
    }
    Ok(rows)
}

/// Each folder has labels of its own, and runs are paired by seed. `seeds` holds the common ones.
fn relabel(mut plan: Plan, rows: &mut [Row], seeds: &mut BTreeMap<String, String>) -> Plan {
    if seeds.is_empty() {
        *seeds = plan.seeds.clone();
    }
    let common = HashMap::<_, _>::from_iter(
        plan.seeds.iter().map(|(label, seed)| (label, Plan::label(seeds, seed))),
    );
    let labels = rows
        .iter_mut()
        .map(|row| &mut row.seed)
        .chain(plan.tasks.iter_mut().map(|listed| &mut listed.seed));
    for label in labels.flatten() {
        if let Some(new) = common.get(label).filter(|new| *new != label) {
            label.clone_from(new);
        }
    }
    plan
}
