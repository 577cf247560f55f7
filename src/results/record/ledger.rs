//! What `runs.jsonl` says of each cell and each model, in a form that is quick to read and small.

use super::label::FailureLabel;
use super::lines::{self, Extent};
use super::{EndReason, Outcome, RUNS_FILE};
use crate::util::format::Format;
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

/// A fresh attempt is a fresh chance, and long runs meet more faults than short ones.
pub const MAX_RERUNS_FOR_FAULTS: u32 = 2;

/// One place in the matrix. Its last attempt scores; all of them count toward spend.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Cell {
    pub model: String,
    pub task: String,
    pub seed: Option<String>,
    pub repeat: u32,
}

impl Cell {
    pub fn new((task, seed): (&str, Option<&str>), model: &str, repeat: u32) -> Self {
        Self { model: model.into(), task: task.into(), seed: seed.map(Into::into), repeat }
    }
}

/// Part of a line of `runs.jsonl`. It is flat, which makes it many times quicker to read.
#[derive(Debug, Clone, Deserialize)]
pub struct Entry {
    #[serde(rename = "format")]
    _format: Format,
    pub run_id: String,
    pub task: String,
    pub model: String,
    pub seed: Option<String>,
    pub repeat: u32,
    pub attempt: u32,
    pub started: jiff::Timestamp,
    pub outcome: Outcome,
    pub end_reason: EndReason,
    pub end_detail: Option<String>,
    pub failure_label: Option<FailureLabel>,
    #[serde(default)]
    pub starved: bool,
    pub submissions: u32,
    pub commands: u32,
    pub model_calls: u32,
    pub elapsed_seconds: f64,
    total_tokens: u64,
    usage_complete: bool,
    cost_usd: Option<f64>,
    undiscounted_cost_usd: Option<f64>,
}

impl Entry {
    pub fn cell(&self) -> Cell {
        Cell::new((&self.task, self.seed.as_deref()), &self.model, self.repeat)
    }

    pub fn tokens(&self) -> Sum {
        self.amount(Some(self.total_tokens as f64))
    }

    pub fn cost(&self) -> Sum {
        self.amount(self.cost_usd)
    }

    fn amount(&self, amount: Option<f64>) -> Sum {
        let is_exact = self.usage_complete && (amount.is_some() || self.total_tokens == 0);
        Sum { known: amount.unwrap_or(0.0), is_partial: !is_exact }
    }
}

/// A total of amounts that may not all be known.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Sum {
    pub known: f64,
    pub is_partial: bool,
}

impl std::ops::AddAssign for Sum {
    fn add_assign(&mut self, other: Self) {
        self.known += other.known;
        self.is_partial |= other.is_partial;
    }
}

impl Sum {
    /// What is not known is never shown as zero, and a partial sum is shown as a lower bound.
    pub fn show(self, decimals: usize) -> String {
        let Self { known, is_partial } = self;
        let is_tiny = known > 0.0 && known < 0.1_f64.powi(decimals as i32);
        let number = if is_tiny { format!("{known:.0e}") } else { format!("{known:.decimals$}") };
        match is_partial {
            false => number,
            true if known > 0.0 => format!(">={number}"),
            true => "unknown".to_owned(),
        }
    }
}

/// One model's cells by their last attempts, and what all of its attempts have spent.
#[derive(Debug, Clone, Copy, Default)]
pub struct Standing {
    pub passed: usize,
    pub failed: usize,
    pub quarantined: usize,
    pub starved: usize,
    pub reruns: usize,
    pub tokens: Sum,
    pub cost: Sum,
    pub undiscounted_cost: Sum,
}

impl Standing {
    pub fn scored(&self) -> usize {
        self.passed + self.failed
    }

    /// One that has not may need other options to get a reply, and has no results that they could spoil.
    pub fn has_had_a_reply(&self) -> bool {
        self.scored() > 0 || self.tokens.known > 0.0
    }

    fn count_of(&mut self, outcome: Outcome) -> &mut usize {
        match outcome {
            Outcome::Passed => &mut self.passed,
            Outcome::Failed => &mut self.failed,
            Outcome::Quarantined => &mut self.quarantined,
        }
    }
}

/// What is to become of a cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Prospect {
    Finished,
    Due {
        attempt: u32,
    },
    /// It has met too many faults, and stays quarantined.
    GivenUp,
}

#[derive(Default)]
pub struct Ledger {
    entries: Vec<Entry>,
    histories: HashMap<Cell, History>,
    standings: BTreeMap<String, Standing>,
}

struct History {
    last: usize,
    faults: u32,
}

impl Ledger {
    pub(super) fn read(results: &Path) -> Result<(Self, Extent)> {
        let mut ledger = Self::default();
        let extent = lines::read_lines(&results.join(RUNS_FILE), |line| {
            ledger.add(serde_json::from_str(line)?)
        })?;
        Ok((ledger, extent))
    }

    pub(super) fn add(&mut self, entry: Entry) -> Result<()> {
        let (cell, last) = (entry.cell(), self.entries.len());
        let standing = self.standings.entry(entry.model.clone()).or_default();
        let mut faults = u32::from(entry.end_reason.is_a_fault());
        if let Some(history) = self.histories.get(&cell) {
            let earlier = &self.entries[history.last];
            ensure!(
                earlier.attempt < entry.attempt,
                "{} repeats an attempt; remove this line, and use `merge` to join folders",
                entry.run_id
            );
            *standing.count_of(earlier.outcome) -= 1;
            standing.starved -= usize::from(earlier.starved);
            standing.reruns += 1;
            faults += history.faults;
        }
        *standing.count_of(entry.outcome) += 1;
        standing.starved += usize::from(entry.starved);
        standing.tokens += entry.tokens();
        standing.cost += entry.cost();
        standing.undiscounted_cost += entry.amount(entry.undiscounted_cost_usd);
        self.histories.insert(cell, History { last, faults });
        self.entries.push(entry);
        Ok(())
    }

    /// Every attempt, in the order in which they ended.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The last attempt at each cell, in no order.
    pub fn scoring_entries(&self) -> impl ExactSizeIterator<Item = &Entry> {
        self.histories.values().map(|history| &self.entries[history.last])
    }

    pub fn last_at(&self, cell: &Cell) -> Option<&Entry> {
        Some(&self.entries[self.histories.get(cell)?.last])
    }

    pub fn prospect(&self, cell: &Cell) -> Prospect {
        let Some(history) = self.histories.get(cell) else { return Prospect::Due { attempt: 1 } };
        match &self.entries[history.last] {
            last if last.outcome != Outcome::Quarantined => Prospect::Finished,
            _ if history.faults > MAX_RERUNS_FOR_FAULTS => Prospect::GivenUp,
            last => Prospect::Due { attempt: last.attempt.saturating_add(1) },
        }
    }

    pub fn standing(&self, model: &str) -> Standing {
        self.standings.get(model).copied().unwrap_or_default()
    }

    pub fn cost(&self) -> Sum {
        let mut total = Sum::default();
        self.standings.values().for_each(|standing| total += standing.cost);
        total
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn entry(attempt: u32, end_reason: EndReason) -> Entry {
        let line = json!({
            "format": 1, "run_id": "r", "task": "t", "model": "m", "repeat": 1, "attempt": attempt,
            "started": "2026-01-01T00:00:00Z", "outcome": Outcome::of(end_reason), "end_reason": end_reason,
            "submissions": 0, "commands": 0, "model_calls": 1, "elapsed_seconds": 1,
            "total_tokens": 100, "usage_complete": true, "cost_usd": 0.25,
        });
        serde_json::from_value(line).unwrap()
    }

    fn after(ends: &[EndReason]) -> (Prospect, Standing) {
        let mut ledger = Ledger::default();
        for (end, attempt) in ends.iter().zip(1..) {
            ledger.add(entry(attempt, *end)).unwrap();
        }
        (ledger.prospect(&Cell::new(("t", None), "m", 1)), ledger.standing("m"))
    }

    #[test]
    fn a_cell_is_rerun_twice_for_faults_and_any_number_of_times_otherwise() {
        use EndReason::*;
        assert_eq!(after(&[]).0, Prospect::Due { attempt: 1 });
        assert_eq!(after(&[Refusal]).0, Prospect::Finished);
        let ends = [ProviderError, Interrupted, CostCap, HostError, Misjudged, HostError];
        assert_eq!(after(&ends[..5]).0, Prospect::Due { attempt: 6 });
        assert_eq!(after(&ends).0, Prospect::GivenUp);
    }

    #[test]
    fn the_last_attempt_scores_and_all_are_paid_for() {
        let (_, standing) = after(&[EndReason::ProviderError, EndReason::Solved]);
        assert_eq!((standing.passed, standing.quarantined, standing.reruns), (1, 0, 1));
        assert_eq!([standing.tokens.show(0), standing.cost.show(2)], ["200", "0.50"]);
        assert_eq!(standing.undiscounted_cost.show(2), "unknown");
    }

    #[test]
    fn an_attempt_cannot_be_counted_twice() {
        let mut ledger = Ledger::default();
        ledger.add(entry(1, EndReason::Solved)).unwrap();
        assert!(ledger.add(entry(1, EndReason::Solved)).is_err());
    }
}
