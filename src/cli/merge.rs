//! `crackmebench merge`.

use super::{output, report, summary};
use crate::results::record::{Cell, CellState, Results};
use crate::run::merge::{self, Merged};
use crate::util::{progress, text};
use anyhow::Result;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const MAX_LISTED: usize = 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// Results folders: the shards of one matrix, or different models on the same tasks
    #[arg(value_name = "DIR", required = true)]
    sources: Vec<PathBuf>,
    /// Where to put their runs; it may hold an earlier merge
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    merge_and_tell(arguments.sources, arguments.out, arguments.json).await?;
    Ok(ExitCode::SUCCESS)
}

/// Returns whether every cell has a score.
pub async fn merge_and_tell(sources: Vec<PathBuf>, out: PathBuf, as_json: bool) -> Result<bool> {
    let work = move || {
        let (folder, merged) = merge::merge(&sources, &out)?;
        let Results { plan, ledger, .. } = folder.results();
        let missing = Vec::from_iter(
            plan.cells().filter(|cell| ledger.state_of(cell) != CellState::Finished),
        );
        if as_json {
            let mut report = json!(merged);
            report["missing"] = json!(missing);
            output::json(&report)?;
        } else {
            print(folder.results(), &merged, &missing, &out)?;
            report::refresh(&out, folder.results())?;
        }
        Ok(missing.is_empty())
    };
    // On a thread of its own, so that Ctrl-C is heard. The next merge mends a folder that was left.
    tokio::task::spawn_blocking(work).await?
}

fn print(results: &Results, merged: &Merged, missing: &[Cell], out: &Path) -> Result<()> {
    for (heading, items) in [
        ("warning: left out, since an earlier folder has the same cell", &merged.left_out),
        ("warning: unfinished, so not merged", &merged.unfinished),
    ] {
        list(heading, items).into_iter().for_each(progress::note);
    }
    output::line(format!("Runs added: {}. Already there: {}.\n", merged.added, merged.duplicates))?;
    summary::print(results, |_| "missing".to_owned())?;
    let name = |cell @ Cell { model, task, seed, repeat }: &Cell| {
        let state = if results.ledger.last_at(cell).is_some() { " (quarantined)" } else { "" };
        format!(
            "{model} on {task}, {}, repeat {}{state}",
            seed.as_deref().unwrap_or("no seed"),
            repeat.unwrap_or_default()
        )
    };
    let missing = list("Missing", &Vec::from_iter(missing.iter().map(name)));
    missing.into_iter().try_for_each(output::line)?;
    output::line(text::plain(format!("Results: {}", out.display())))
}

fn list(heading: &str, items: &[String]) -> Option<String> {
    let shown = items.iter().take(MAX_LISTED).map(|item| format!("\n  {}", text::one_line(item)));
    let rest = if items.len() > MAX_LISTED { "\n  ...; --json lists them all" } else { "" };
    (!items.is_empty())
        .then(|| format!("{heading} ({}):{}{rest}", items.len(), String::from_iter(shown)))
}
