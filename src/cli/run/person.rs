//! `run --models human`.

use crate::cli::summary;
use crate::results::record::ResultsFolder;
use crate::run::drivers::human::Person;
use crate::run::matrix::{Agenda, Matrix, Stop};
use crate::util::progress;
use anyhow::Result;

/// One run after another, each when the person is ready for it.
pub async fn run_all(
    matrix: &Matrix,
    agenda: &Agenda,
    folder: &mut ResultsFolder,
    stop: &Stop,
) -> Result<()> {
    let mut person = Person::at_the_terminal();
    for (&due, number) in agenda.due_runs().zip(1..) {
        let task = matrix.tasks.ready[due.task].oracle.task();
        let seconds = matrix.limits.budget_for(task).time_limit_seconds;
        // A task's id can be a hint, so it too is read on the clock.
        let run = format!("run {number} of {}, with {seconds} s", agenda.due());
        if stop.soon.run_until_cancelled(person.is_ready_for(&run)).await != Some(true) {
            break;
        }
        let run = matrix
            .run_with_driver(due, folder, &stop.now, async |attempt| person.drive(attempt).await);
        if let Some(record) = run.await? {
            progress::note(format!("\n{}", summary::of_run(&record)));
        }
    }
    folder.close()
}
