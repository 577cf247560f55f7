//! One run's folder, read back.

use super::folder::RUNS_FOLDER;
use super::lines::read_stored;
use super::summary::Tally;
use super::trace::{Line, TRACE_FILE};
use super::{Event, RunRecord, RunSetup};
use crate::files;
use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};

pub struct StoredRun {
    pub folder: PathBuf,
    pub setup: RunSetup,
    /// All but the first, which gave `setup`.
    pub lines: Vec<Line<Event>>,
}

impl StoredRun {
    /// The id of every run in `results`, finished or not.
    pub fn ids(results: &Path) -> Result<Vec<String>> {
        let runs = results.join(RUNS_FOLDER);
        let paths = if runs.is_dir() { files::list(&runs)? } else { Vec::new() };
        let names = paths.iter().filter(|path| path.is_dir()).filter_map(|path| path.file_name());
        Ok(names.map(|name| name.to_string_lossy().into_owned()).collect())
    }

    pub fn read(results: &Path, id: &str) -> Result<Self> {
        let folder = results.join(RUNS_FOLDER).join(id);
        let path = folder.join(TRACE_FILE);
        let bytes = read_stored(&path)?;
        // A line that a power cut tore has no end.
        let whole =
            bytes.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n"));
        let mut lines = whole.zip(1..).map(|(line, number): (_, usize)| {
            serde_json::from_slice(line)
                .with_context(|| format!("{}, line {number}", path.display()))
        });
        let Some(Line { event: Event::RunStarted { setup, .. }, .. }) = lines.next().transpose()?
        else {
            bail!("{}: it does not begin with run_started", path.display());
        };
        Ok(Self { folder, setup: *setup, lines: lines.collect::<Result<_>>()? })
    }

    pub fn events(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.lines.iter().map(|line| &line.event)
    }

    /// The line of `runs.jsonl` that follows from the trace, if the run has ended.
    pub fn record(&self) -> Option<RunRecord> {
        let Some(Event::RunEnded { end, elapsed_seconds }) = self.events().next_back() else {
            return None;
        };
        let mut tally = Tally::default();
        self.events().for_each(|event| tally.add(event));
        Some(tally.into_record(self.setup.clone(), end.clone(), *elapsed_seconds))
    }
}
