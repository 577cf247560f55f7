//! `crackmebench mcp`. Stdout belongs to the protocol.

use super::options::{self, OneTask, RunOptions, VmOptions};
use super::{FAULT, report, run, signals, summary};
use crate::attempt::Prompts;
use crate::matrix::{Agenda, Matrix, Turn};
use crate::mcp::Client;
use crate::model::ModelChoice;
use crate::progress;
use crate::record::{Outcome, Plan, Protocol, Results, ResultsFolder, RunRecord};
use crate::suite::Selection;
use anyhow::{Context, Result};
use clap::builder::NonEmptyStringValueParser;
use std::path::PathBuf;
use std::process::ExitCode;
use tokio_util::sync::CancellationToken;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: OneTask,
    /// Where to store the run; if it has this task and name already, this is the next repeat
    #[arg(long, value_name = "DIR")]
    results_dir: PathBuf,
    /// What the results call the client and its model
    #[arg(long, value_name = "TEXT", default_value = "mcp", value_parser = NonEmptyStringValueParser::new())]
    name: String,
    #[command(flatten)]
    options: RunOptions,
    #[command(flatten)]
    vm: VmOptions,
}

pub async fn run(arguments: Arguments, signalled: &CancellationToken) -> Result<ExitCode> {
    let prompts = arguments.options.prompts()?;
    let OneTask { task, suite } = &arguments.task;
    let selection = suite.select(std::slice::from_ref(task), Vec::new()).await?;
    options::refuse_unavailable(&selection.missing)?;
    let mut opened = ResultsFolder::open(&arguments.results_dir)?;
    opened.iter_mut().try_for_each(ResultsFolder::recover)?;
    signals::refuse_suspension()?;

    // A client gives a server only seconds to answer, and the first build takes minutes.
    let mut client = Client::serve(signalled);
    let prepared =
        arguments.prepare(prompts, selection, opened.as_ref().map(ResultsFolder::results));
    let prepared = client.gone().run_until_cancelled(prepared).await.transpose()?;
    let (Some((matrix, plan, turn)), Some(_)) = (prepared, client.next_call().await) else {
        progress::note("The client left before a run began, so nothing was stored.");
        return Ok(ExitCode::SUCCESS);
    };
    let mut folder = ResultsFolder::with_plan(opened, &arguments.results_dir, plan)?;
    let never = CancellationToken::new();
    let record = matrix
        .conduct_under(turn, &mut folder, &never, async |attempt| client.drive(attempt).await)
        .await?;
    drop(matrix);

    let summary = summary::of_run(&record);
    client.conclude(&summary);
    log(&record, &summary);
    report::update(&arguments.results_dir, folder.results());
    // The next server may start while this one waits to be dismissed.
    drop(folder);
    client.refuse_all(&summary).await;
    Ok(if record.outcome == Outcome::Quarantined { FAULT.into() } else { ExitCode::SUCCESS })
}

impl Arguments {
    async fn prepare(
        &self,
        prompts: Prompts,
        selection: Selection,
        stored: Option<&Results>,
    ) -> Result<(Matrix, Plan, Turn)> {
        let models = vec![ModelChoice::outsider(&self.name, Protocol::Mcp)];
        let sandboxes = self.vm.sandboxes().await?.pooled();
        let mut matrix = Matrix::new(sandboxes, models, prompts, 1, self.options.limits());
        matrix.load_tasks(selection, stored).await?;
        options::refuse_unavailable(&matrix.skipped)?;
        matrix.repeats = matrix.first_open_repeat(stored);
        let plan = run::plan(&matrix, None, stored, &self.results_dir)?;
        let agenda = Agenda::new(&matrix, &plan, &stored.unwrap_or(&Results::default()).ledger);
        matrix.check_tasks(&agenda).await?;
        let turn = *agenda.turns().next().context("no run is due")?;
        progress::note("Ready. The first call of a tool starts the clock.");
        Ok((matrix, plan, turn))
    }
}

fn log(record: &RunRecord, summary: &str) {
    let detail = record.end.end_detail.as_ref().map(|detail| format!(" Cause: {detail}"));
    progress::note(format!(
        "{}: {summary}{}",
        record.setup.identity.run_id,
        detail.unwrap_or_default()
    ));
}
