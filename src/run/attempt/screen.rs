//! What a person's terminal has shown, on its way into the trace.

use crate::results::record::{Event, Trace};
use crate::util::text;
use anyhow::Result;

/// So that a harness that is killed loses little.
const PIECE_BYTES: usize = 16 << 10;
const MAX_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct ScreenLog {
    unrecorded: String,
    shown_bytes: usize,
}

impl ScreenLog {
    pub fn add(&mut self, shown: &str, trace: &mut Trace) -> Result<()> {
        if let Some(room) = MAX_BYTES.checked_sub(self.shown_bytes) {
            self.unrecorded += text::head(shown, room);
            if shown.len() > room {
                self.unrecorded += "\n[... the rest of the screen was not kept ...]";
            }
        }
        self.shown_bytes = self.shown_bytes.saturating_add(shown.len());
        if self.unrecorded.len() < PIECE_BYTES { Ok(()) } else { self.record(trace) }
    }

    pub fn record(&mut self, trace: &mut Trace) -> Result<()> {
        let text = text::plain(std::mem::take(&mut self.unrecorded));
        if text.trim().is_empty() { Ok(()) } else { trace.record(Event::Observation { text }) }
    }
}
