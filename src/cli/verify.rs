//! `crackmebench verify`.

use super::options::RecheckOptions;
use super::{NEGATIVE, output};
use crate::recheck::{Findings, Original, Rescoring, Tasks};
use crate::record::{MATRIX_FILE, Outcome, ResultsFolder, RunRecord};
use crate::{progress, text};
use anyhow::Result;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// A results folder
    #[arg(value_name = "DIR")]
    results: PathBuf,
    /// Write the runs, with their wrong verdicts corrected, to this new folder
    #[arg(long, value_name = "DIR")]
    rescore_into: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: RecheckOptions,
}

pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    let Arguments { results, rescore_into, json, options } = arguments;
    let original = Original::read(&results)?;
    rescore_into.as_deref().map(ResultsFolder::check_unused).transpose()?;
    let mut findings = Findings::of_files(&results)?;
    let (mut rescoring, mut corrected) = (Rescoring::default(), None);
    // A changed matrix.json could name any task.
    if !findings.differences.contains_key(MATRIX_FILE)
        && (rescore_into.is_some() || Rescoring::is_needed(&results, &findings)?)
    {
        let sandboxes = options.sandboxes(&original).await?;
        let mut tasks = Tasks::new(&original, &sandboxes, &options.suites);
        rescoring = Rescoring::of(&results, &mut tasks, &mut findings).await?;
        if let Some(out) = rescore_into.as_deref().filter(|_| rescoring.can_correct(&findings)) {
            corrected = Some((out, rescoring.write(&results, &findings, &mut tasks, out).await?));
        }
    }
    if rescore_into.is_some() && corrected.is_none() {
        progress::note(
            "Nothing was written, since more than verdicts differs. Restore the files first.",
        );
    }
    match json {
        true => print_json(&findings, &rescoring, corrected),
        false => print_text(&findings, &rescoring, corrected),
    }?;
    Ok(if findings.differences.is_empty() { ExitCode::SUCCESS } else { NEGATIVE.into() })
}

/// The folder that was written, and the runs that were changed in it.
type Corrected<'a> = Option<(&'a Path, Vec<RunRecord>)>;

fn print_json(findings: &Findings, rescoring: &Rescoring, corrected: Corrected<'_>) -> Result<()> {
    let (folder, records) = corrected.unzip();
    let ids = |must_be_repeated: bool| {
        let runs = records.iter().flatten();
        let runs = runs.filter(|run| (run.outcome == Outcome::Quarantined) == must_be_repeated);
        Vec::from_iter(runs.map(|run| &run.setup.identity.run_id))
    };
    output::json(&json!({
        "ok": findings.differences.is_empty(),
        "differences": findings.differences,
        "intact_runs": findings.intact_runs.len(),
        "rescored_submissions": rescoring.submissions,
        "closed": findings.is_closed,
        "unfinished_runs": findings.unfinished_runs,
        "rescored_into": folder.map(Path::to_string_lossy),
        "corrected_runs": ids(false),
        "runs_to_repeat": ids(true),
    }))
}

fn print_text(findings: &Findings, rescoring: &Rescoring, corrected: Corrected<'_>) -> Result<()> {
    let mut lines = Vec::new();
    for (subject, problems) in &findings.differences {
        lines.extend(problems.iter().map(|problem| format!("differs: {subject}: {problem}")));
    }
    lines.extend(
        findings.unfinished_runs.iter().map(|id| format!("unfinished, so not checked: {id}")),
    );
    if !findings.is_closed {
        lines.push("The manifest is not closed, so runs may be missing from the end.".to_owned());
    }
    lines.push(format!(
        "{}. Runs with intact files: {}. Submissions scored again: {}.",
        if findings.differences.is_empty() { "Verified" } else { "NOT verified" },
        findings.intact_runs.len(),
        rescoring.submissions
    ));
    if let Some((folder, records)) = corrected {
        lines.extend(records.iter().map(|run| match run.outcome {
            Outcome::Quarantined => format!("must be repeated: {}", run.setup.identity.run_id),
            outcome => format!("now {}: {}", text::name_of(outcome), run.setup.identity.run_id),
        }));
        lines.push(format!("Corrected results: {}", folder.display()));
    }
    output::line(text::plain(lines.join("\n")))
}
