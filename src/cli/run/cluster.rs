//! `run --slurm`. Every job runs the very command that was typed, and is told its part.

use super::Arguments;
use crate::cli::{FAULT, merge, output};
use crate::results::record::{MATRIX_FILE, Plan, Results, ResultsFolder, Shard};
use crate::run::slurm::{self, JobArray};
use crate::util::error::bad_input;
use crate::util::{progress, text};
use anyhow::{Result, ensure};
use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Starts no VM, since the node that submits seldom has KVM.
pub async fn submit(arguments: Arguments, shards: u32) -> Result<ExitCode> {
    let request = arguments.check().await?;
    let results = &arguments.results_dir;
    check_earlier_runs(results, shards)?;
    let mut array_job = JobArray {
        results,
        shards,
        options: &arguments.cluster.sbatch,
        variables: request.models.iter().flat_map(|choice| choice.variables.clone()).collect(),
        shard_command: own_command("--slurm-job=shard")?,
        merge_command: own_command("--slurm-job=merge")?,
    };
    array_job.validate().await?;
    // A node that built an image of its own would pay for runs that cannot be merged.
    let begun =
        shard_folders(results, shards).first().map(|shard| Plan::read(shard)).transpose()?;
    let image = arguments.vm.guest_files(begun.as_ref()).await?.image.sha256;
    arguments.check_image(&image)?;
    if arguments.image_sha256.is_none() {
        array_job.shard_command.push(format!("--image-sha256={image}").into());
    }
    if arguments.dry_run {
        output::line(format!(
            "Slurm would take an array of {shards} shards, on the image {image}. Nothing was submitted.\n\
             Without --slurm, --dry-run checks the tasks and prints the plan."
        ))?;
        return Ok(ExitCode::SUCCESS);
    }
    let [array, merge] = array_job.submit().await?;
    output::line(text::plain(format!(
        "Submitted the array {array}, of {shards} shards, and the job {merge}, which merges them.\nLogs: {}\nResults: {}",
        array_job.log_folder().display(),
        results.display()
    )))?;
    Ok(ExitCode::SUCCESS)
}

/// A job knows only its own shard's folder, and would pay again for a run that is anywhere else.
fn check_earlier_runs(results: &Path, shards: u32) -> Result<()> {
    let (merged, mut known) = (ResultsFolder::open(results)?, HashSet::new());
    for folder in shard_folders(results, Shard::MAX_COUNT) {
        let Results { plan, ledger, .. } = Results::read(&folder)?;
        if let Some(count) = plan.shard.map(Shard::count).filter(|count| *count != shards) {
            return Err(bad_input!(
                "{}: it was begun with --slurm {count}; keep to that",
                results.display()
            ));
        }
        known.extend(ledger.rows().iter().map(|row| row.id().to_owned()));
    }
    let rows = merged.iter().flat_map(|folder| folder.results().ledger.rows());
    match rows.filter(|row| !known.contains(row.id())).count() {
        0 => Ok(()),
        count => Err(bad_input!(
            "{}: {count} of its runs were not made through Slurm; go on without --slurm, or choose another folder",
            results.display()
        )),
    }
}

/// Those that hold results.
fn shard_folders(results: &Path, shards: u32) -> Vec<PathBuf> {
    let folders = (1..=shards).map(|number| slurm::shard_folder(results, number));
    folders.filter(|folder| folder.join(MATRIX_FILE).exists()).collect()
}

fn own_command(part: &str) -> Result<Vec<OsString>> {
    let program = std::env::current_exe()?.into_os_string();
    Ok([program].into_iter().chain(std::env::args_os().skip(1)).chain([part.into()]).collect())
}

pub fn become_shard(arguments: &mut Arguments, shards: u32) -> Result<()> {
    let number = slurm::own_number()?;
    arguments.shard = Some(Shard::new(number, shards).map_err(anyhow::Error::msg)?);
    arguments.results_dir = slurm::shard_folder(&arguments.results_dir, number);
    Ok(())
}

pub async fn merge(results: PathBuf, shards: u32) -> Result<ExitCode> {
    let folders = shard_folders(&results, shards);
    ensure!(!folders.is_empty(), "no shard has stored anything; their logs say why");
    // What a job that was killed had paid for is counted too.
    for folder in &folders {
        let recovered =
            ResultsFolder::open(folder).and_then(|it| it.map_or(Ok(()), |mut it| it.recover()));
        recovered.unwrap_or_else(|error| progress::note(format!("warning: {error:#}")));
    }
    let is_whole = merge::merge_and_tell(folders, results, false).await?;
    Ok(if is_whole { ExitCode::SUCCESS } else { FAULT.into() })
}
