//! `crackmebench tasks list`.

use super::Arguments;
use crate::cli::output;
use crate::sandbox::Cache;
use crate::task::oracle::Oracle;
use crate::task::suite::{self, DEFAULT_SEED, Origin, Provenance, PublicTask, Suite};
use crate::task::{self, SubmissionKind};
use crate::util::text;
use anyhow::Result;
use serde::Serialize;
use std::process::ExitCode;

#[derive(Serialize)]
struct Listed {
    id: String,
    split: String,
    size_bytes: usize,
    source_lines: Option<usize>,
    submission: SubmissionKind,
    mechanism: Option<String>,
    status: Status,
    /// Why it cannot be scored, and what is not known of it.
    notes: Vec<String>,
    origin: Option<Origin>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ready,
    NotFetched,
    Unscorable,
}

/// Only generating needs a VM, so the rest can be listed on a host that cannot start one.
pub async fn run(Arguments { suite, names, json, vm }: Arguments) -> Result<ExitCode> {
    if let Some(folder) = &suite.suite {
        return print_suite(&Suite::open(folder, &names.tasks)?, json);
    }
    let (cache, public) = (Cache::from_environment()?, suite::public_ids());
    let ids = task::select(&names.tasks, &[public.clone(), suite::template_ids()].concat())?;
    let (public, generated): (Vec<_>, Vec<_>) = ids.into_iter().partition(|id| public.contains(id));
    let mut tasks = Vec::new();
    for id in public {
        tasks.push(describe_public(PublicTask::find(&id)?, &cache));
    }
    if !generated.is_empty() {
        for oracle in
            Suite::from_seed(&vm.sandboxes().await?, DEFAULT_SEED, &generated).await?.oracles
        {
            tasks.push(describe(&oracle)?);
        }
    }
    print(&tasks, json)
}

pub fn print_suite(suite: &Suite, json: bool) -> Result<ExitCode> {
    print(&suite.oracles.iter().map(describe).collect::<Result<Vec<_>>>()?, json)
}

fn describe(oracle: &Oracle) -> Result<Listed> {
    let (task, unscorable) = (oracle.task(), oracle.unscorable());
    let (source_lines, mechanism) =
        Provenance::of(task)?.map(|made| (made.source_lines, made.mechanism)).unzip();
    Ok(Listed {
        id: task.id().to_owned(),
        split: task.metadata.split.clone(),
        size_bytes: task.binary().len(),
        source_lines,
        submission: task.metadata.submission,
        mechanism,
        status: if unscorable.is_some() { Status::Unscorable } else { Status::Ready },
        notes: Vec::from_iter(unscorable),
        origin: None,
    })
}

fn describe_public(task: PublicTask, cache: &Cache) -> Listed {
    let status = match (&task.unscorable, task.fetched(cache)) {
        (Some(_), _) => Status::Unscorable,
        (None, None) => Status::NotFetched,
        (None, Some(_)) => Status::Ready,
    };
    let PublicTask { metadata, origin, unscorable, .. } = task;
    Listed {
        id: metadata.id,
        split: metadata.split,
        size_bytes: origin.files.first().map_or(0, |program| program.bytes),
        source_lines: None,
        submission: metadata.submission,
        mechanism: Some(origin.mechanism.clone()),
        status,
        notes: unscorable.into_iter().chain(origin.caveats.clone()).collect(),
        origin: Some(origin),
    }
}

fn print(tasks: &[Listed], json: bool) -> Result<ExitCode> {
    if json {
        output::json(&tasks)?;
        return Ok(ExitCode::SUCCESS);
    }
    let row = |task: &Listed| {
        [
            task.id.clone(),
            task.split.clone(),
            task.size_bytes.to_string(),
            output::or_dash(task.source_lines),
            task.submission.to_string(),
            text::name_of(task.status),
            output::or_dash(task.mechanism.as_ref()),
        ]
    };
    let header = ["task", "split", "bytes", "lines", "submission", "status", "mechanism"];
    output::table(header, tasks.iter().map(row))?;
    for task in tasks.iter().filter(|task| task.origin.is_some() || !task.notes.is_empty()) {
        let credit = task
            .origin
            .as_ref()
            .map(|Origin { title, author, page, .. }| format!(": \"{title}\" by {author}, {page}"));
        output::line(format!("\n{}{}", task.id, credit.unwrap_or_default()))?;
        for note in &task.notes {
            output::line(format!("  - {}", text::one_line(note)))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
