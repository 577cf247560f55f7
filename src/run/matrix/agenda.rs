//! The runs that are still to be made, and the order in which they start.

use super::Matrix;
use crate::results::record::{Cell, CellState, Ledger, ListedTask, Plan};
use std::collections::{HashSet, VecDeque};

/// An attempt that is due. The task and the model are places in the matrix's lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct DueRun {
    pub repeat: u32,
    pub task: usize,
    pub model: usize,
    pub attempt: u32,
}

/// Covers the cells that the command names and that belong to its shard.
#[derive(Default)]
pub struct Agenda {
    /// One for each model, in order.
    queues: Vec<VecDeque<DueRun>>,
    pub finished: usize,
    /// Those that have met too many faults.
    pub given_up: usize,
}

impl Agenda {
    pub fn new(matrix: &Matrix, plan: &Plan, ledger: &Ledger) -> Self {
        let own = HashSet::<_>::from_iter(plan.own_tasks().into_iter().map(ListedTask::key));
        let mut agenda =
            Self { queues: vec![VecDeque::new(); matrix.models.len()], ..Self::default() };
        let tasks = matrix.tasks.ready.iter().map(|task| task.key()).enumerate();
        let tasks = Vec::from_iter(tasks.filter(|(_, key)| own.contains(key)));
        for (model, choice) in matrix.models.iter().enumerate() {
            for repeat in 1..=matrix.repeats {
                for &(task, key) in &tasks {
                    match ledger.state_of(&Cell::new(key, &choice.name, repeat)) {
                        CellState::Finished => agenda.finished += 1,
                        CellState::GivenUp => agenda.given_up += 1,
                        CellState::Due { attempt } => {
                            agenda.queues[model].push_back(DueRun { repeat, task, model, attempt })
                        }
                    }
                }
            }
        }
        agenda
    }

    pub fn due_runs(&self) -> impl Iterator<Item = &DueRun> {
        self.queues.iter().flatten()
    }

    pub fn first_of_each_model(&self) -> impl Iterator<Item = &DueRun> {
        self.queues.iter().filter_map(VecDeque::front)
    }

    pub fn due(&self) -> usize {
        self.queues.iter().map(VecDeque::len).sum()
    }

    pub fn due_for(&self, model: usize) -> usize {
        self.queues[model].len()
    }

    /// The model that is furthest behind goes first, so that a matrix that is stopped early still
    /// compares them. One that cannot go now is passed over.
    pub(super) fn next_model(&self, can_go: impl Fn(usize) -> bool) -> Option<usize> {
        Some(self.first_of_each_model().filter(|due| can_go(due.model)).min()?.model)
    }

    pub(super) fn take(&mut self, model: usize) -> Option<DueRun> {
        self.queues[model].pop_front()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn models_take_turns_and_one_that_was_passed_over_catches_up() {
        let queue =
            |model| (0..3).map(|task| DueRun { repeat: 1, task, model, attempt: 1 }).collect();
        let mut agenda = Agenda { queues: vec![queue(0), queue(1)], ..Agenda::default() };
        let order = [true, true, false, false, false, true, true].map(|first_can_go| {
            let model = agenda.next_model(|model| first_can_go || model == 1)?;
            agenda.take(model).map(|due| (due.model, due.task))
        });
        let expected = [
            Some((0, 0)),
            Some((1, 0)),
            Some((1, 1)),
            Some((1, 2)),
            None,
            Some((0, 1)),
            Some((0, 2)),
        ];
        assert_eq!(order, expected);
    }
}
