//! `crackmebench tasks`.

use super::options::{self, SuiteOption, VmOptions};
use super::{NEGATIVE, output};
use crate::oracle::{ControlResult, Oracle};
use crate::progress::Step;
use crate::suite::{self, Provenance, Suite};
use crate::task::{self, SubmissionKind};
use crate::text;
use anyhow::Result;
use serde::Serialize;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a suite from a seed
    Generate {
        /// Decides every password, constant and hidden username
        #[arg(long, value_name = "TEXT", value_parser = options::seed)]
        seed: String,
        /// A new or empty folder
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        #[command(flatten)]
        names: TaskNames,
        #[command(flatten)]
        vm: VmOptions,
    },
    /// List a suite's tasks
    List(Selection),
    /// Score each task's controls, the answers whose verdicts are known
    Check(Selection),
}

#[derive(clap::Args)]
pub struct TaskNames {
    /// Ids, or unique prefixes of them [default: all]
    #[arg(long, value_name = "S01,S04", value_delimiter = ',')]
    pub tasks: Vec<String>,
}

#[derive(clap::Args)]
pub struct Selection {
    #[command(flatten)]
    suite: SuiteOption,
    #[command(flatten)]
    names: TaskNames,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    vm: VmOptions,
}

pub async fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Generate { seed, out, names, vm } => {
            let ids = task::select(&names.tasks, &suite::template_ids())?;
            suite::generate_into(&out, &seed, &ids, vm.sandboxes()).await?;
            list(&Suite::open(&out, &[])?.oracles, false)
        }
        // A suite that exists can be listed on a host that cannot start a VM.
        Command::List(Selection {
            suite: SuiteOption { suite: Some(folder) },
            names,
            json,
            ..
        }) => list(&Suite::open(&folder, &names.tasks)?.oracles, json),
        Command::List(Selection { suite, names, json, vm }) => {
            list(&suite.load(&names.tasks, &vm).await?.0, json)
        }
        Command::Check(selection) => check(selection).await,
    }
}

#[derive(Serialize)]
struct Listed<'a> {
    id: &'a str,
    split: &'a str,
    size_bytes: usize,
    source_lines: Option<usize>,
    submission: SubmissionKind,
    mechanism: Option<String>,
}

fn list(oracles: &[Oracle], json: bool) -> Result<ExitCode> {
    let mut tasks = Vec::new();
    for task in oracles.iter().map(Oracle::task) {
        let (source_lines, mechanism) =
            Provenance::of(task)?.map(|made| (made.source_lines, made.mechanism)).unzip();
        let (split, submission) = (&task.metadata.split, task.metadata.submission);
        tasks.push(Listed {
            id: task.id(),
            split,
            size_bytes: task.binary().len(),
            source_lines,
            submission,
            mechanism,
        });
    }
    if json {
        output::json(&tasks)?;
    } else {
        let row = |task: Listed<'_>| {
            let (lines, mechanism) =
                (output::or_dash(task.source_lines), output::or_dash(task.mechanism));
            [
                task.id.into(),
                task.split.into(),
                task.size_bytes.to_string(),
                lines,
                task.submission.to_string(),
                mechanism,
            ]
        };
        output::table(
            ["task", "split", "bytes", "lines", "submission", "mechanism"],
            tasks.into_iter().map(row),
        )?;
    }
    Ok(ExitCode::SUCCESS)
}

#[derive(Serialize)]
struct Checked<'a> {
    id: &'a str,
    ok: bool,
    controls: Vec<ControlResult>,
}

async fn check(selection: Selection) -> Result<ExitCode> {
    let (oracles, sandboxes) = selection.suite.load(&selection.names.tasks, &selection.vm).await?;
    let mut tasks = Vec::new();
    for oracle in &oracles {
        let step = Step::start(format!("Checking {}", oracle.task().id()));
        let controls = oracle.check_controls(&sandboxes).await?;
        let as_expected = controls.iter().filter(|control| control.as_expected).count();
        step.finish(&match controls.len() {
            0 => "it has no controls, so nothing was checked".to_owned(),
            count => format!("{as_expected} of {count} controls as expected"),
        });
        tasks.push(Checked { id: oracle.task().id(), ok: as_expected == controls.len(), controls });
    }
    if selection.json {
        output::json(&tasks)?;
    } else {
        let controls =
            tasks.iter().flat_map(|task| task.controls.iter().map(|control| (task.id, control)));
        let row = |(id, result): (&str, &ControlResult)| {
            let (verdict, detail) = (
                text::name_of(result.judgement.verdict),
                output::or_dash(result.judgement.detail.as_ref()),
            );
            [
                id.into(),
                result.control.clone(),
                if result.as_expected { "ok" } else { "WRONG" }.into(),
                verdict,
                detail,
            ]
        };
        output::table(["task", "control", "result", "verdict", "detail"], controls.map(row))?;
    }
    Ok(if tasks.iter().all(|task| task.ok) { ExitCode::SUCCESS } else { NEGATIVE.into() })
}
