//! `crackmebench export`.

use super::options::RecheckOptions;
use super::output;
use crate::recheck::{Original, Tasks};
use crate::report::Runs;
use crate::{export, progress, text};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// A results folder
    #[arg(value_name = "DIR")]
    results: PathBuf,
    #[arg(long, value_name = "KIND")]
    format: Format,
    /// A new or empty folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten, next_help_heading = "Finding the tasks, for a review bundle")]
    options: RecheckOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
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
    let (original, runs) = (Original::read(&results)?, Runs::load(std::slice::from_ref(&results))?);
    let write = async |folder: &Path| match format {
        Format::Inspect => export::inspect(&runs, folder),
        Format::Atif => export::atif(&runs, folder),
        Format::Croissant => export::croissant(&runs, folder),
        Format::Review => {
            let sandboxes = options.sandboxes(&original).await?;
            export::review(
                &results,
                &mut Tasks::new(&original, &sandboxes, &options.suites),
                folder,
            )
            .await
        }
    };
    export::into(&out, write).await?;
    progress::note(match format {
        Format::Inspect | Format::Atif => {
            "Traces show solutions, so publishing them spends their seeds."
        }
        Format::Croissant => "Before you publish it, fill in its creator, license, citeAs and url.",
        Format::Review => {
            "It holds the seeds, the oracles, and any binaries of other authors; mind their licences."
        }
    });
    output::line(text::plain(format!("Exported: {}", out.display())))?;
    Ok(ExitCode::SUCCESS)
}
