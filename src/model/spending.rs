//! What a matrix has spent on all of its models, and may spend.
//!
//! Long runs are mostly failures, so a cap that cut the live runs would raise the score. A run
//! therefore starts only if the cap has room for it, and for every live run, to finish.

use crate::results::record::{Results, Spend};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use ustr::{Ustr, UstrMap};

/// A model's cost is guessed until this many of its runs have ended. They are the first to start,
/// since the first to end are the cheap ones.
const SAMPLE_RUNS: usize = 5;

#[derive(Default)]
pub struct Spending {
    cap_usd: Option<f64>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    spent_usd: f64,
    models: UstrMap<ModelCosts>,
    /// By the number of their allowance.
    live: HashMap<u64, LiveRun>,
    last_number: u64,
    /// Whether a run could not start though none was live.
    is_out_of_room: bool,
}

#[derive(Default)]
struct ModelCosts {
    /// Of any run so far, live ones included.
    highest_usd: f64,
    guess_usd: f64,
    begun_samples: usize,
    ended_samples: usize,
}

struct LiveRun {
    model: Ustr,
    spent_usd: f64,
    is_sample: bool,
}

/// The room that is kept for one run, until this is dropped.
pub struct Allowance {
    spending: Arc<Spending>,
    number: u64,
}

impl ModelCosts {
    fn room_for_a_run(&self) -> f64 {
        match self.ended_samples < SAMPLE_RUNS {
            true => self.highest_usd.max(self.guess_usd),
            false => self.highest_usd,
        }
    }
}

impl Spending {
    pub const UNCOUNTED: &str = "the provider reported no usage, so --max-cost cannot be applied";

    pub fn new(stored: &Results, cap_usd: Option<f64>) -> Self {
        let mut state = State { spent_usd: stored.cost_usd(), ..State::default() };
        for row in stored.ledger.rows() {
            let costs = state.models.entry(row.model).or_default();
            let cost = row.cost_usd.unwrap_or(0.0);
            costs.highest_usd = costs.highest_usd.max(cost);
            costs.ended_samples += usize::from(row.is_scored() && cost > 0.0);
            costs.begun_samples = costs.ended_samples;
        }
        Self { cap_usd, state: Mutex::new(state) }
    }

    pub fn cap_usd(&self) -> Option<f64> {
        self.cap_usd
    }

    pub fn spent_usd(&self) -> f64 {
        self.state().spent_usd
    }

    /// For what belongs to no run.
    pub fn add(&self, spend: &Spend) {
        self.state().spent_usd += spend.cost_usd.unwrap_or(0.0);
    }

    pub fn cannot_count(&self, spend: &Spend) -> bool {
        self.cap_usd.is_some() && spend.cost_usd.is_none()
    }

    /// No call may start after this. Those under way can still add to the bill.
    pub fn is_exhausted(&self) -> bool {
        self.cap_usd.is_some_and(|cap| self.spent_usd() >= cap)
    }

    /// Whether the cap keeps any further run from starting.
    pub fn has_stopped_the_matrix(&self) -> bool {
        self.is_exhausted() || self.state().is_out_of_room
    }

    /// `None` if the cap has no room for another run of `model` now.
    pub fn allow_run(self: &Arc<Self>, model: &str, guess_usd: f64) -> Option<Allowance> {
        let state = &mut *self.state();
        let model = Ustr::from(model);
        state.models.entry(model).or_default().guess_usd = guess_usd;
        if self.cap_usd.is_some_and(|cap| state.spent_usd + state.room_needed(model) > cap) {
            state.is_out_of_room = state.live.is_empty();
            return None;
        }
        let costs = state.models.entry(model).or_default();
        let is_sample = costs.begun_samples < SAMPLE_RUNS;
        costs.begun_samples += usize::from(is_sample);
        state.last_number += 1;
        state.live.insert(state.last_number, LiveRun { model, spent_usd: 0.0, is_sample });
        Some(Allowance { spending: self.clone(), number: state.last_number })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// For the live runs to finish, and one more of `model`. A guess never keeps the only run back.
    fn room_needed(&self, model: Ustr) -> f64 {
        if self.live.is_empty() {
            return self.models[&model].highest_usd;
        }
        let rest_of = |run: &LiveRun| self.models[&run.model].room_for_a_run() - run.spent_usd;
        self.models[&model].room_for_a_run() + self.live.values().map(rest_of).sum::<f64>()
    }
}

impl Allowance {
    pub fn spending(&self) -> &Spending {
        &self.spending
    }

    pub fn add(&self, spend: &Spend) {
        let state = &mut *self.spending.state();
        let cost = spend.cost_usd.unwrap_or(0.0);
        state.spent_usd += cost;
        if let Some(run) = state.live.get_mut(&self.number) {
            run.spent_usd += cost;
            let costs = state.models.entry(run.model).or_default();
            costs.highest_usd = costs.highest_usd.max(run.spent_usd);
        }
    }
}

impl Drop for Allowance {
    fn drop(&mut self) {
        let state = &mut *self.spending.state();
        if let Some(run) = state.live.remove(&self.number).filter(|run| run.is_sample) {
            let costs = state.models.entry(run.model).or_default();
            // A run that had no reply says nothing of the cost, so another takes its place.
            match run.spent_usd > 0.0 {
                true => costs.ended_samples += 1,
                false => costs.begun_samples -= 1,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dollars(amount: f64) -> Spend {
        Spend { cost_usd: Some(amount), ..Spend::default() }
    }

    #[test]
    fn room_is_kept_by_a_guess_and_then_by_the_costliest_run() {
        let spending = Arc::new(Spending::new(&Results::default(), Some(65.0)));
        let start_all = || Vec::from_iter(std::iter::from_fn(|| spending.allow_run("m", 10.0)));
        let mut first = start_all();
        assert_eq!(first.len(), 6);
        first.iter().for_each(|run| run.add(&dollars(1.0)));
        first.truncate(1);
        assert_eq!(start_all().len(), 5, "the oldest run could still be a long one");

        first[0].add(&dollars(4.0));
        drop(first);
        assert_eq!(start_all().len(), 11);
        spending.add(&dollars(51.0));
        assert!(start_all().is_empty() && spending.has_stopped_the_matrix());
        assert!(!spending.is_exhausted());
    }
}
