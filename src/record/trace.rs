//! One run's folder: its trace, written as things happen, and the files beside it.

use super::lines::Lines;
use super::summary::{RunRecord, Tally};
use super::{End, Event, RunSetup};
use crate::files;
use crate::user_file::Format;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::time::Duration;

pub const TRACE_FILE: &str = "trace.jsonl";

/// The record of a run in progress.
pub struct Trace {
    folder: PathBuf,
    lines: Lines,
    setup: RunSetup,
    tally: Tally,
}

/// An event, or a reference to one, and when it happened.
#[derive(Serialize, Deserialize)]
pub struct Line<E> {
    #[serde(flatten)]
    pub event: E,
    pub time: jiff::Timestamp,
}

impl Trace {
    pub(super) fn create(folder: PathBuf, setup: RunSetup) -> Result<Self> {
        files::create_private_folder(&folder)?;
        let lines = Lines::create(folder.join(TRACE_FILE))?;
        let mut trace = Self { folder, lines, setup: setup.clone(), tally: Tally::default() };
        let started = setup.started;
        trace.record_at(
            &Event::RunStarted { format: Format::CURRENT, setup: Box::new(setup) },
            started,
        )?;
        Ok(trace)
    }

    pub fn record(&mut self, event: Event) -> Result<()> {
        self.record_at(&event, jiff::Timestamp::now())
    }

    pub fn record_at(&mut self, event: &Event, time: jiff::Timestamp) -> Result<()> {
        self.tally.add(event);
        self.lines.append_json(&Line { event, time })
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
