//! `crackmebench show`. It only reads, so a harness may be writing to the folder meanwhile.

mod filters;
mod list;
mod shown_run;
mod story;

use super::pager;
use super::signals::until;
use crate::results::record::{Plan, StoredRun};
use crate::task;
use crate::util::error::bad_input;
use crate::util::text;
use anyhow::Result;
use filters::Filters;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use tokio_util::sync::CancellationToken;

#[derive(clap::Args)]
pub struct Arguments {
    /// A results folder
    #[arg(value_name = "DIR")]
    results: PathBuf,
    /// A run's id, or a unique prefix of it; without one, the runs are listed
    #[arg(conflicts_with = "Filters")]
    run: Option<String>,
    #[command(flatten, next_help_heading = "Filters for the list")]
    filters: Filters,
}

pub async fn run(arguments: Arguments, interrupt: &CancellationToken) -> Result<ExitCode> {
    let reading = tokio::task::spawn_blocking(|| read(arguments));
    let text = until(interrupt, async { reading.await? }).await?;
    // From here on Ctrl-C is the pager's, which must get the chance to restore the terminal.
    pager::show(&text)?;
    Ok(ExitCode::SUCCESS)
}

fn read(Arguments { results, run, filters }: Arguments) -> Result<String> {
    match run {
        Some(name) => story::tell(&results, &find_run(&results, &name)?, pager::width()),
        None => list::table(&results, &filters),
    }
}

fn find_run(results: &Path, name: &str) -> Result<String> {
    let ids = StoredRun::ids(results)?;
    if ids.is_empty() {
        // This says so if it is no results folder at all.
        Plan::read(results)?;
        return Err(bad_input!("{}: it holds no run yet", results.display()));
    }
    // An id has the plain form of its model's name, which may hold a colon or a slash.
    let plain = Vec::from_iter(name.trim().split('~').map(text::plain_name)).join("~");
    // The shell completes the path of a run's folder, which ends in its id.
    let folder_name = name.trim_end_matches('/').rsplit('/').next().unwrap_or(name);
    let name = if task::fits_any(&plain, &ids) { &plain } else { folder_name };
    task::find_among("run", name, &ids).cloned()
}
