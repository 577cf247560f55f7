//! What `runs.jsonl` says of each cell and each model.

use super::lines::{self, Extent};
use super::{Cell, LastAttempts, Outcome, RUNS_FILE, Row};
use anyhow::{Context, Result, ensure};
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

/// A fresh attempt is a fresh chance, and long runs meet more faults than short ones.
pub const MAX_RERUNS_FOR_FAULTS: u32 = 2;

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
    pub fn tokens_of(row: &Row) -> Self {
        Self::spent_by(row, row.total_tokens.map(|tokens| tokens as f64))
    }

    pub fn cost_of(row: &Row) -> Self {
        Self::spent_by(row, row.cost_usd)
    }

    fn spent_by(row: &Row, amount: Option<f64>) -> Self {
        let is_known = amount.is_some() || row.total_tokens == Some(0);
        let is_exact = is_known && row.usage_complete == Some(true);
        Self { known: amount.unwrap_or(0.0), is_partial: !is_exact }
    }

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

    /// A model that has had no reply may need other options to get one, and it has no results
    /// that a change of options could spoil.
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

/// Whether a cell needs another attempt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CellState {
    Finished,
    Due {
        attempt: u32,
    },
    /// It has met too many faults, and stays quarantined.
    GivenUp,
}

#[derive(Default)]
pub struct Ledger {
    rows: Vec<Row>,
    last_attempts: LastAttempts,
    /// Of the cells that have met any.
    faults: HashMap<Cell, u32>,
    standings: BTreeMap<String, Standing>,
}

impl Ledger {
    pub(super) fn read(results: &Path) -> Result<(Self, Extent)> {
        let mut ledger = Self::default();
        let extent = lines::read_lines(&results.join(RUNS_FILE), |line| {
            ledger.add(serde_json::from_str(line)?)
        })?;
        Ok((ledger, extent))
    }

    pub(super) fn add(&mut self, row: Row) -> Result<()> {
        check_required_fields(&row)?;
        let end_reason = row.known_end_reason().context("its end_reason is missing or unknown")?;
        let cell = row.cell();
        let standing = self.standings.entry(row.model.to_string()).or_default();
        if let Some(index) = self.last_attempts.index_of(&cell) {
            let earlier = &self.rows[index];
            ensure!(
                earlier.attempt < row.attempt,
                "{} repeats an attempt; remove this line, and use `merge` to join folders",
                row.id()
            );
            *standing.count_of(earlier.outcome) -= 1;
            standing.starved -= usize::from(earlier.is_starved());
            standing.reruns += 1;
        }
        *standing.count_of(row.outcome) += 1;
        standing.starved += usize::from(row.is_starved());
        standing.tokens += Sum::tokens_of(&row);
        standing.cost += Sum::cost_of(&row);
        standing.undiscounted_cost += Sum::spent_by(&row, row.undiscounted_cost_usd);
        if end_reason.is_a_fault() {
            *self.faults.entry(cell).or_default() += 1;
        }
        self.last_attempts.add(cell, row.attempt, self.rows.len());
        self.rows.push(row);
        Ok(())
    }

    /// Every attempt, in the order in which they ended.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The last attempt at each cell, in no order.
    pub fn scoring_rows(&self) -> impl ExactSizeIterator<Item = &Row> {
        self.last_attempts.indices().map(|index| &self.rows[index])
    }

    pub fn last_at(&self, cell: &Cell) -> Option<&Row> {
        self.last_attempts.index_of(cell).map(|index| &self.rows[index])
    }

    pub fn state_of(&self, cell: &Cell) -> CellState {
        let Some(last) = self.last_at(cell) else { return CellState::Due { attempt: 1 } };
        if last.is_scored() {
            return CellState::Finished;
        }
        if self.faults.get(cell).is_some_and(|faults| *faults > MAX_RERUNS_FOR_FAULTS) {
            return CellState::GivenUp;
        }
        let next = last.attempt.unwrap_or_default().saturating_add(1);
        CellState::Due { attempt: next.try_into().unwrap_or(u32::MAX) }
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

/// A report can do without these, but a matrix cannot be resumed or merged.
fn check_required_fields(row: &Row) -> Result<()> {
    for (name, is_there) in [
        ("format", row.format.is_some()),
        ("run_id", row.run_id.is_some()),
        ("repeat", row.repeat.is_some()),
        ("attempt", row.attempt.is_some()),
        ("started", row.started.is_some()),
        ("total_tokens", row.total_tokens.is_some()),
    ] {
        ensure!(is_there, "the field {name} is missing");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::record::EndReason;
    use serde_json::json;

    fn row(attempt: u32, end_reason: EndReason) -> Row {
        let line = json!({
            "format": 1, "run_id": "r", "task": "t", "split": "s", "model": "m", "repeat": 1, "attempt": attempt,
            "started": "2026-01-01T00:00:00Z", "outcome": Outcome::of(end_reason), "end_reason": end_reason,
            "submissions": 0, "commands": 0, "model_calls": 1, "elapsed_seconds": 1,
            "total_tokens": 100, "usage_complete": true, "cost_usd": 0.25,
        });
        serde_json::from_value(line).unwrap()
    }

    fn after(ends: &[EndReason]) -> (CellState, Standing) {
        let mut ledger = Ledger::default();
        for (end, attempt) in ends.iter().zip(1..) {
            ledger.add(row(attempt, *end)).unwrap();
        }
        (ledger.state_of(&Cell::new(("t", None), "m", 1)), ledger.standing("m"))
    }

    #[test]
    fn a_cell_is_rerun_twice_for_faults_and_any_number_of_times_otherwise() {
        use EndReason::*;
        assert_eq!(after(&[]).0, CellState::Due { attempt: 1 });
        assert_eq!(after(&[Refusal]).0, CellState::Finished);
        let ends = [ProviderError, Interrupted, CostCap, HostError, Misjudged, HostError];
        assert_eq!(after(&ends[..5]).0, CellState::Due { attempt: 6 });
        assert_eq!(after(&ends).0, CellState::GivenUp);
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
        ledger.add(row(1, EndReason::Solved)).unwrap();
        assert!(ledger.add(row(1, EndReason::Solved)).is_err());
    }
}
