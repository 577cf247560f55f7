//! `crackmebench mcp`. Stdout belongs to the protocol.

use super::options::{self, OneTask, RunOptions, VmOptions};
use super::{FAULT, report, signals, summary};
use crate::model::ModelChoice;
use crate::results::record::{
    MATRIX_FILE, Outcome, Plan, Protocol, Results, ResultsFolder, RunRecord,
};
use crate::run::drivers::mcp::Client;
use crate::run::matrix::{Agenda, DueRun, Matrix};
use crate::run::recheck::finish_unscored_runs;
use crate::sandbox::Sandboxes;
use crate::util::progress;
use anyhow::{Context, Result};
use clap::builder::NonEmptyStringValueParser;
use std::path::PathBuf;
use std::process::ExitCode;
use tokio_util::sync::CancellationToken;

/// Many clients give up on a call after a minute.
const DEFAULT_COMMAND_TIMEOUT_SECONDS: u64 = 50;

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
    arguments.options.prompts()?;
    arguments.task.select().await?;
    let stored = arguments.stored()?;
    signals::refuse_suspension()?;

    // A client gives a server only seconds to answer, and the first build takes minutes.
    let mut client = Client::serve(signalled)?;
    let begun = client.gone().run_until_cancelled_owned(arguments.begin(&mut client, stored));
    let Some((matrix, due, mut folder)) = begun.await.transpose()?.flatten() else {
        progress::note("The client left before a run began, so nothing was stored.");
        return Ok(ExitCode::SUCCESS);
    };
    let never = CancellationToken::new();
    let record = matrix
        .run_with_driver(due, &mut folder, &never, async |attempt| client.drive(attempt).await)
        .await?
        .context("the run has no record")?;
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
    fn stored(&self) -> Result<Option<Results>> {
        let is_begun = self.results_dir.join(MATRIX_FILE).exists();
        match is_begun {
            true => Results::read(&self.results_dir).map(Some),
            false => ResultsFolder::check_unused(&self.results_dir).map(|()| None),
        }
    }

    /// Builds and checks at once, but takes the folder only at the first call: a client may start
    /// many servers, and use them in turn.
    async fn begin(
        &self,
        client: &mut Client,
        stored: Option<Results>,
    ) -> Result<Option<(Matrix, DueRun, ResultsFolder)>> {
        let plan = stored.as_ref().map(|stored| &stored.plan);
        let sandboxes = self.vm.sandboxes_to_resume(plan).await?.pooled();
        self.prepare(&sandboxes, stored.as_ref()).await?;
        progress::note("Ready. The first call of a tool starts the clock.");
        while client.next_call().await.is_some() {
            match self.take_folder(&sandboxes).await {
                Ok(begun) => return Ok(Some(begun)),
                Err(error) => client.refuse(&format!("no run has begun: {error:#}")),
            }
        }
        Ok(None)
    }

    async fn take_folder(&self, sandboxes: &Sandboxes) -> Result<(Matrix, DueRun, ResultsFolder)> {
        let mut opened = ResultsFolder::open(&self.results_dir)?;
        if let Some(folder) = &mut opened {
            folder.recover()?;
            finish_unscored_runs(folder, sandboxes).await?;
        }
        let stored = opened.as_ref().map(ResultsFolder::results);
        let (matrix, plan, due) = self.prepare(sandboxes, stored).await?;
        let folder = matrix.prepare_folder(opened, &self.results_dir, plan)?;
        Ok((matrix, due, folder))
    }

    async fn prepare(
        &self,
        sandboxes: &Sandboxes,
        stored: Option<&Results>,
    ) -> Result<(Matrix, Plan, DueRun)> {
        let models = vec![ModelChoice::outsider(&self.name, Protocol::Mcp)];
        let prompts = self.options.prompts()?;
        let limits = self.options.limits(stored, DEFAULT_COMMAND_TIMEOUT_SECONDS);
        let mut matrix = Matrix::new(sandboxes.clone(), models, prompts, 1, limits);
        matrix.load_tasks(self.task.select().await?, None, stored, &self.results_dir).await?;
        options::refuse_unavailable(&matrix.tasks.skipped)?;
        matrix.repeats = matrix.first_open_repeat(stored);
        let plan = matrix.plan_for(None, stored, &self.results_dir)?;
        let agenda = Agenda::new(&matrix, &plan, &stored.unwrap_or(&Results::default()).ledger);
        matrix.check_tasks(&agenda).await?;
        let due = *agenda.due_runs().next().context("no run is due")?;
        Ok((matrix, plan, due))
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
