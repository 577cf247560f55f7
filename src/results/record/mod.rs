//! What is stored about runs. A run's summary is worked out from its trace and from nothing else.

mod event;
mod folder;
mod label;
mod ledger;
mod lines;
mod manifest;
mod plan;
mod setup;
mod shard;

mod stored_run;
mod summary;
mod trace;
mod usage;

pub use event::{
    CommandResult, Compaction, CompactionCause, End, EndReason, Event, FaultKind, Judgement,
    ReplyForm, ToolCategory, Verdict,
};
pub use folder::{MATRIX_FILE, RUNS_FILE, RUNS_FOLDER, Results, ResultsFolder};
pub use ledger::{Cell, Entry, Ledger, MAX_RERUNS_FOR_FAULTS, Prospect, Standing};
pub use lines::{read_lines, read_stored};
pub use manifest::{MANIFEST_FILE, Manifest};
pub use plan::{ListedTask, Plan, Unavailable};
pub use setup::{Budget, ModelSetup, Platform, Protocol, RunIdentity, RunSetup};
pub use shard::Shard;
pub use stored_run::StoredRun;
pub use summary::{Outcome, RunRecord};
pub use trace::{TRACE_FILE, Trace};
pub use usage::{Spend, Usage};

use std::time::Duration;

/// Durations are stored in seconds, to the millisecond.
pub fn seconds(duration: Duration) -> f64 {
    duration.as_millis() as f64 / 1000.0
}
