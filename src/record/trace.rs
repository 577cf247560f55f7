//! One run's folder: its trace, written as things happen, and the files beside it.

use super::json_lines::JsonLines;
use super::summary::{RunRecord, Tally};
use super::{End, Event, RunSetup};
use crate::files;
use crate::user_file::Format;
use anyhow::Result;
use serde::Serialize;
use std::path::PathBuf;
use std::time::Duration;

/// The record of a run in progress.
pub struct Trace {
    folder: PathBuf,
    lines: JsonLines,
    setup: RunSetup,
    tally: Tally,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    event: &'a Event,
    time: jiff::Timestamp,
}

impl Trace {
    pub(super) fn create(folder: PathBuf, setup: RunSetup) -> Result<Self> {
        files::create_private_folder(&folder)?;
        let lines = JsonLines::create(folder.join("trace.jsonl"))?;
        let mut trace = Self { folder, lines, setup: setup.clone(), tally: Tally::default() };
        trace.record(Event::RunStarted { format: Format::CURRENT, setup: Box::new(setup) })?;
        Ok(trace)
    }

    pub fn record(&mut self, event: Event) -> Result<()> {
        self.tally.add(&event);
        self.lines.append(&Line { event: &event, time: jiff::Timestamp::now() })
    }

    /// Stores a file beside the trace. The name must be the host's choice, never a guest's.
    pub fn store(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        let path = self.folder.join(name);
        files::write(&path, bytes)?;
        files::sync(&path)
    }

    pub fn finish(mut self, end: End, elapsed: Duration) -> Result<RunRecord> {
        let elapsed_seconds = super::seconds(elapsed);
        self.record(Event::RunEnded { end: end.clone(), elapsed_seconds })?;
        Ok(self.tally.into_record(self.setup, end, elapsed_seconds))
    }
}
