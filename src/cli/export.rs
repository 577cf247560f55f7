//! `crackmebench export`.

use super::options::RecheckOptions;
use super::output;
use crate::results::export;
use crate::results::report::Runs;
use crate::run::recheck::{Original, Tasks};
use crate::util::error::Blame;
use crate::util::files::NewFolder;
use crate::util::{progress, text};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// A results folder
    #[arg(value_name = "DIR")]
    results: PathBuf,
    #[arg(long, value_name = "KIND")]
    format: ExportFormat,
    /// A new or empty folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten, next_help_heading = "Finding the tasks, for a review bundle")]
    options: RecheckOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ExportFormat {
    /// Logs for Inspect
    Inspect,
    /// A trajectory for each attempt
    Atif,
    /// A data set of CSV files, with no traces
    Croissant,
    /// All that it takes to verify the results, with seeds, sources and oracles
    Review,
}

pub async fn run(Arguments { results, format, out, options }: Arguments) -> Result<ExitCode> {
    let original = Original::read(&results)?;
    let folder = NewFolder::at(&out).blame("--out")?;
    match format {
        ExportFormat::Inspect => convert(results, export::inspect, folder).await?,
        ExportFormat::Atif => convert(results, export::atif, folder).await?,
        ExportFormat::Croissant => convert(results, export::croissant, folder).await?,
        ExportFormat::Review => {
            let sandboxes = options.sandboxes(&original).await?;
            let mut tasks = Tasks::new(&original, &sandboxes, &options.suites);
            crate::run::review::write(&results, &mut tasks, folder.path()).await?;
            folder.finish()?;
        }
    }
    progress::note(match format {
        ExportFormat::Inspect | ExportFormat::Atif => {
            "Traces show solutions, so publishing them spends their seeds."
        }
        ExportFormat::Croissant => {
            "Before you publish it, fill in its creator, license, citeAs and url."
        }
        ExportFormat::Review => {
            "It holds the seeds, the oracles, and any binaries of other authors; mind their licences."
        }
    });
    output::line(text::plain(format!("Exported: {}", out.display())))?;
    Ok(ExitCode::SUCCESS)
}

/// On a thread of its own, so that Ctrl-C is heard.
async fn convert(
    results: PathBuf,
    write: fn(&Runs, &Path) -> Result<()>,
    folder: NewFolder,
) -> Result<()> {
    let work =
        move || write(&Runs::load(&[results])?, folder.path()).and_then(|()| folder.finish());
    tokio::task::spawn_blocking(work).await?
}
