//! `crackmebench run`.

use super::options::{
    self, DEFAULT_COMMAND_TIMEOUT_SECONDS, ModelFiles, SuiteOption, TaskNames, VmOptions,
};
use super::{FAULT, output, signals, summary};
use crate::agent::Prompts;
use crate::attempt::Limits;
use crate::error::bad_input;
use crate::matrix::Matrix;
use crate::record::{Outcome, ResultsFolder, RunRecord};
use crate::suite::Unavailable;
use crate::{progress, text, user_file};
use anyhow::Result;
use clap::value_parser;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use tokio_util::sync::CancellationToken;

#[derive(clap::Args)]
pub struct Arguments {
    /// Names from the models file, PROVIDER/MODEL, `reference`, or `script:FILE`
    #[arg(long, value_name = "A,B", value_delimiter = ',', required = true)]
    models: Vec<String>,
    #[command(flatten)]
    model_files: ModelFiles,
    /// Holds system.j2, task.j2 or both, to use in place of the built-in prompts
    #[arg(long, value_name = "DIR")]
    prompts: Option<PathBuf>,
    /// Where to store the results; it must hold none yet
    #[arg(long, value_name = "DIR")]
    results_dir: PathBuf,
    #[command(flatten)]
    names: TaskNames,
    /// Names one task on each line
    #[arg(long, value_name = "FILE", conflicts_with = "tasks")]
    tasks_file: Option<PathBuf>,
    #[command(flatten)]
    suite: SuiteOption,
    /// Generate the tasks from each of these seeds
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = options::seed, conflicts_with = "suite")]
    seeds: Vec<String>,
    /// Holds one seed on each line, which keeps seeds off the command line
    #[arg(long, value_name = "FILE", conflicts_with_all = ["suite", "seeds"])]
    seeds_file: Option<PathBuf>,
    /// Leave out the tasks that are missing or cannot be scored here, and record which
    #[arg(long)]
    skip_unavailable: bool,
    /// Runs of each model on each task and seed
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=100_000))]
    repeats: u32,
    /// The time for one run [default: the task's own, usually 300]
    #[arg(long, value_name = "SECONDS", value_parser = options::seconds())]
    time_limit: Option<u64>,
    /// The replies that a model may give in one run [default: no limit]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    turn_limit: Option<u32>,
    /// No call starts once a run's input and output tokens reach this [default: no limit]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    token_limit: Option<u64>,
    /// The time for one command
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_COMMAND_TIMEOUT_SECONDS, value_parser = options::seconds())]
    command_timeout: u64,
    /// How much of a command's output the model sees
    #[arg(long, value_name = "N", default_value_t = 16 << 10, value_parser = value_parser!(u32).range(64..=1 << 20))]
    observation_bytes: u32,
    #[command(flatten)]
    vm: VmOptions,
}

pub async fn run(arguments: Arguments, interrupt: &CancellationToken) -> Result<ExitCode> {
    let models = arguments.model_files.choose(&arguments.models)?;
    let prompts = Prompts::load(arguments.prompts.as_deref())?;
    let names = given_or_listed(arguments.names.tasks, arguments.tasks_file.as_deref())?;
    let seeds = given_or_listed(arguments.seeds, arguments.seeds_file.as_deref())?;
    let selection = arguments.suite.select(&names, seeds).await?;
    ResultsFolder::check_unused(&arguments.results_dir)?;
    let allow = |unavailable: &[Unavailable]| match unavailable {
        [_, ..] if !arguments.skip_unavailable => Err(bad_input!(
            "some tasks cannot be run:\n{}\nWith --skip-unavailable, the others are run.",
            Unavailable::list(unavailable)
        )),
        _ => Ok(()),
    };
    // What is known without a VM is said before anything is built.
    let missing = selection.missing.clone();
    allow(&Vec::from_iter(missing.iter().cloned().chain(selection.unscorable())))?;

    let sandboxes = signals::until(interrupt, arguments.vm.sandboxes()).await?.pooled();
    let suites = signals::until(interrupt, selection.load(&sandboxes)).await?;
    let limits = Limits {
        time_limit_seconds: arguments.time_limit,
        turn_limit: arguments.turn_limit,
        token_limit: arguments.token_limit,
        command_timeout_seconds: arguments.command_timeout,
        observation_bytes: arguments.observation_bytes as usize,
    };
    let repeats = arguments.repeats;
    let suite_folder = arguments.suite.suite.map(std::path::absolute).transpose()?;
    let mut matrix = Matrix {
        sandboxes,
        suites,
        suite_folder,
        models,
        prompts,
        repeats,
        limits,
        skipped: missing,
    };
    matrix.skip_what_cannot_be_scored();
    allow(&matrix.skipped)?;
    if matrix.tasks().next().is_none() {
        return Err(bad_input!(
            "none of the tasks can be run:\n{}",
            Unavailable::list(&matrix.skipped)
        ));
    }
    let checks = signals::until(interrupt, matrix.check()).await?;
    signals::refuse_suspension()?;
    let records = matrix.run(&checks, &arguments.results_dir, interrupt).await?;

    summary::print(&matrix, &records)?;
    output::line(text::plain(format!("Results: {}", arguments.results_dir.display())))?;
    let quarantined: Vec<_> =
        records.iter().filter(|record| record.outcome == Outcome::Quarantined).collect();
    for RunRecord { setup, end, .. } in &quarantined {
        let cause = end.end_detail.clone().unwrap_or_else(|| text::name_of(end.end_reason));
        progress::note(format!("quarantined: {}: {cause}", setup.identity.run_id));
    }
    let is_complete = records.len() == matrix.runs_per_model() * matrix.models.len();
    Ok(if quarantined.is_empty() && is_complete { ExitCode::SUCCESS } else { FAULT.into() })
}

/// The items of a flag or of its file, each once.
fn given_or_listed(given: Vec<String>, file: Option<&Path>) -> Result<Vec<String>> {
    let mut items = file.map_or(Ok(given), user_file::read_lines)?;
    if let Some(path) = file.filter(|_| items.is_empty()) {
        return Err(bad_input!("{}: lists nothing; put one item on each line", path.display()));
    }
    let mut seen = std::collections::HashSet::new();
    items.retain(|item| seen.insert(item.clone()));
    Ok(items)
}
