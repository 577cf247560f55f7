//! What is stored about runs. A run's summary is worked out from its trace and from nothing else.

mod event;
mod folder;
mod json_lines;
mod label;
mod setup;
mod summary;
mod trace;
mod usage;

pub use event::{
    CommandResult, Compaction, CompactionCause, End, EndReason, Event, FaultKind, Judgement,
    ReplyForm, ToolCategory, Verdict,
};
pub use folder::ResultsFolder;
pub use setup::{Budget, ModelSetup, Platform, RunIdentity, RunSetup};
pub use summary::{Outcome, RunRecord};
pub use trace::Trace;
pub use usage::{Spend, Usage};

use std::time::Duration;

/// Durations are stored in seconds, to the millisecond.
pub fn seconds(duration: Duration) -> f64 {
    duration.as_millis() as f64 / 1000.0
}
