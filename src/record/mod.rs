//! What is stored about runs. A run's summary is worked out from its trace and from nothing else.

mod event;
mod folder;
mod json_lines;
mod summary;
mod trace;

pub use event::{
    CommandResult, End, EndReason, Event, Judgement, ReplyForm, RunIdentity, Usage, Verdict,
};
pub use folder::ResultsFolder;
pub use summary::{Outcome, RunRecord};
pub use trace::Trace;

use std::time::Duration;

/// Durations are stored in seconds, to the millisecond.
pub fn seconds(duration: Duration) -> f64 {
    duration.as_millis() as f64 / 1000.0
}
