//! `crackmebench replay`.

use super::options::RecheckOptions;
use super::{NEGATIVE, output, shell};
use crate::results::record::{Protocol, StoredRun};
use crate::run::recheck::{Original, Replay, Tasks};
use crate::task;
use crate::util::error::{Blame, bad_input};
use crate::util::text;
use anyhow::Result;
use serde_json::json;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// A results folder
    #[arg(value_name = "DIR")]
    results: PathBuf,
    /// A run's id, or a unique prefix of it
    run: String,
    /// Stop after this many commands, and open a shell in the VM
    #[arg(long, value_name = "STEP")]
    shell_at: Option<usize>,
    /// Print JSON
    #[arg(long, conflicts_with = "shell_at")]
    json: bool,
    #[command(flatten)]
    options: RecheckOptions,
}

pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    let Arguments { results, run, shell_at, json, options } = arguments;
    let original = Original::read(&results)?;
    let ids = StoredRun::ids(&results)?;
    let id = task::find_among("run", &run, &ids)?;
    let run = StoredRun::read(&results, id).blame(id)?;
    if run.setup.protocol == Protocol::Human {
        return Err(bad_input!(
            "{id}: a person's run has no commands to replay; its report shows the screen"
        ));
    }
    let steps = Replay::steps(&run);
    let chosen = steps.get(..shell_at.unwrap_or(steps.len())).ok_or_else(|| {
        bad_input!("--shell-at: {id} has no such step; choose from 0 to {}", steps.len())
    })?;

    let sandboxes = options.sandboxes(&original).await?;
    let mut tasks = Tasks::new(&original, &sandboxes, &options.suites);
    let mut replay = Replay::start(&run, &mut tasks, original.limits).await?;
    let mut played = Vec::new();
    for (step, number) in chosen.iter().zip(1..) {
        let replayed = replay.play(number, step).await?;
        if !json {
            let verdict = if replayed.difference.is_some() { "differs" } else { "is the same" };
            let (command, diff) = (text::one_line(step.command), replayed.difference.as_deref());
            let report =
                format!("Step {number} {verdict}: {command}\n{}", diff.unwrap_or_default());
            output::line(text::plain(report.trim_end()))?;
        }
        played.push(replayed);
    }
    if shell_at.is_some() {
        return shell::enter(&mut replay.sandbox).await;
    }
    let differing = played.iter().filter(|step| step.difference.is_some()).count();
    match json {
        true => output::json(&json!({"run_id": id, "ok": differing == 0, "steps": played})),
        false => output::line(format!("Steps that differ: {differing} of {}.", played.len())),
    }?;
    Ok(if differing == 0 { ExitCode::SUCCESS } else { NEGATIVE.into() })
}
