//! `crackmebench run`.

mod arguments;
mod cluster;
mod dry_run;
mod live;
mod person;
mod slurm_options;

pub use arguments::Arguments;

use super::{FAULT, output, report, signals, summary};
use crate::model::Spending;
use crate::results::record::{MAX_RERUNS_FOR_FAULTS, Plan, Protocol, Results, ResultsFolder};
use crate::run::matrix::{Agenda, Dispatcher, Matrix, Stop};
use crate::run::recheck::finish_unscored_runs;
use crate::sandbox;
use crate::util::{progress, text};
use anyhow::Result;
use slurm_options::Job;
use std::process::ExitCode;
use std::sync::Arc;

pub async fn run(mut arguments: Arguments, stop: &Stop) -> Result<ExitCode> {
    match (arguments.cluster.slurm, arguments.cluster.job) {
        (None, _) => {}
        (Some(shards), None) => {
            return signals::until(&stop.soon, cluster::submit(arguments, shards)).await;
        }
        (Some(shards), Some(Job::Shard)) => cluster::become_shard(&mut arguments, shards)?,
        (Some(shards), Some(Job::Merge)) => {
            return signals::until(&stop.soon, cluster::merge(arguments.results_dir, shards)).await;
        }
    }
    let request = arguments.check().await?;
    let mut folder = ResultsFolder::open(&arguments.results_dir)?;
    if let Some(folder) = folder.as_mut().filter(|_| !arguments.dry_run) {
        folder.recover()?;
    }
    let nothing = Results::default();
    let stored = folder.as_ref().map(ResultsFolder::results);
    let mut matrix = signals::until(&stop.soon, arguments.matrix(request, stored)).await?;
    if let Some(folder) = folder.as_mut().filter(|_| !arguments.dry_run) {
        signals::until(&stop.soon, finish_unscored_runs(folder, &matrix.sandboxes)).await?;
    }
    let stored = folder.as_ref().map(ResultsFolder::results);
    let mut plan = matrix.plan_for(arguments.shard, stored, &arguments.results_dir)?;
    let is_a_person = matrix.models.iter().any(|choice| choice.protocol() == Protocol::Human);
    let stored = stored.unwrap_or(&nothing);
    let agenda = Agenda::new(&matrix, &plan, &stored.ledger);
    let jobs = sandbox::jobs(
        arguments.jobs.or(is_a_person.then_some(1)),
        matrix.sandboxes.size(),
        agenda.due(),
    )?;
    let spending = Arc::new(spending(arguments.max_cost, &plan, stored));
    if agenda.due() > 0 {
        matrix.sandboxes = matrix.sandboxes.pooled();
    }
    signals::until(&stop.soon, matrix.check_tasks(&agenda)).await?;
    if arguments.dry_run {
        dry_run::print(&matrix, &plan, &agenda, jobs, &spending, folder.as_ref())?;
        return Ok(ExitCode::SUCCESS);
    }
    let checks = matrix.check_models(&agenda, &stored.ledger, &spending, &mut plan);
    signals::until(&stop.soon, checks).await?;

    let mut folder = matrix.prepare_folder(folder, &arguments.results_dir, plan)?;
    signals::refuse_suspension()?;
    let matrix = Arc::new(matrix);
    if is_a_person {
        person::run_all(&matrix, &agenda, &mut folder, stop).await?;
    } else {
        let mut view = live::View::start(&matrix, &agenda, jobs, stop);
        let dispatcher = Dispatcher {
            matrix: matrix.clone(),
            spending: spending.clone(),
            agenda,
            folder: &mut folder,
            jobs,
            stop: stop.clone(),
        };
        dispatcher.run(move |status| view.show(status)).await?;
    }

    let status = conclude(&matrix, folder.results(), &spending, stop)?;
    output::line(text::plain(format!("Results: {}", arguments.results_dir.display())))?;
    // A shard is reported on after the merge, and whoever said now wants no more work done.
    if arguments.shard.is_none() && !stop.now.is_cancelled() {
        report::refresh(&arguments.results_dir, folder.results())?;
    }
    Ok(status)
}

/// A shard may spend the share of the cap that it has of the runs.
fn spending(max_cost: Option<f64>, plan: &Plan, stored: &Results) -> Spending {
    if max_cost.is_some() && stored.ledger.cost().is_partial {
        progress::note(
            "warning: the cost of some earlier calls is not known, and the cap leaves it out",
        );
    }
    let share = plan.own_tasks().len() as f64 / plan.tasks.len() as f64;
    Spending::new(stored, max_cost.map(|cap| cap * share))
}

fn conclude(
    matrix: &Matrix,
    results: &Results,
    spending: &Spending,
    stop: &Stop,
) -> Result<ExitCode> {
    summary::print(results, |name| {
        let Some(choice) = matrix.models.iter().find(|choice| choice.name == name) else {
            return "not asked for this time".to_owned();
        };
        let cause = choice
            .limiter
            .halted()
            .or(spending.has_stopped_the_matrix().then_some("the cost cap was reached"));
        cause
            .or(stop.soon.is_cancelled().then_some("interrupted"))
            .unwrap_or("still to do")
            .to_owned()
    })?;
    let left = Agenda::new(matrix, &results.plan, &results.ledger);
    if left.given_up > 0 {
        progress::note(format!(
            "Cells that stay quarantined, after {MAX_RERUNS_FOR_FAULTS} reruns for faults: {}",
            left.given_up
        ));
    }
    if left.due() > 0 {
        let change =
            if spending.has_stopped_the_matrix() { ", with a higher --max-cost" } else { "" };
        progress::note(format!(
            "Runs left: {}. To make them, run the same command again{change}.",
            left.due()
        ));
    }
    Ok(if left.due() + left.given_up == 0 { ExitCode::SUCCESS } else { FAULT.into() })
}
