//! Hands a command to Slurm: once for each shard, as a job array, and once more when all have ended.
//!
//! Slurm does the scheduling. The command's words reach a job as arguments, which no shell reads,
//! and keys reach it as variables. Nothing of either is written here.

use crate::util::dependency::SBATCH;
use crate::util::error::bad_input;
use crate::util::{files, text};
use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const SCRIPT: &str = "#!/bin/sh\nexec \"$@\"\n";
const FOLDER: &str = "slurm";
/// sbatch takes only one of these. Each can also be set by a variable.
const MEMORY_OPTIONS: [(&str, &str); 3] = [
    ("--mem", "SBATCH_MEM_PER_NODE"),
    ("--mem-per-cpu", "SBATCH_MEM_PER_CPU"),
    ("--mem-per-gpu", "SBATCH_MEM_PER_GPU"),
];

pub struct JobArray<'a> {
    pub results: &'a Path,
    pub shards: u32,
    /// The user's, which win over the defaults.
    pub options: &'a [String],
    /// What the models read from the environment or from `.env`.
    pub variables: Vec<(String, String)>,
    pub shard_command: Vec<OsString>,
    pub merge_command: Vec<OsString>,
}

pub fn shard_folder(results: &Path, number: u32) -> PathBuf {
    results.join("shards").join(number.to_string())
}

/// Within a job of the array.
pub fn own_number() -> Result<u32> {
    let number = std::env::var("SLURM_ARRAY_TASK_ID").ok().and_then(|text| text.parse().ok());
    number.ok_or_else(|| bad_input!("this is no job of a Slurm array"))
}

impl JobArray<'_> {
    pub fn log_folder(&self) -> PathBuf {
        self.results.join(FOLDER)
    }

    /// Asks Slurm whether it would take the array.
    pub async fn validate(&self) -> Result<()> {
        let mut sbatch = self.sbatch(&self.array_options(), "shard-%a.log")?;
        ask(sbatch.args(["--test-only", "--wrap=true"])).await.map(drop)
    }

    /// Returns the ids of the array and of the last job.
    pub async fn submit(&self) -> Result<[String; 2]> {
        files::create_private_folder(&self.log_folder())?;
        let script = self.log_folder().join("job.sh");
        files::write(&script, SCRIPT)?;
        let script = std::path::absolute(script)?;

        let mut shards = self.sbatch(&self.array_options(), "shard-%a.log")?;
        shards.envs(self.variables.iter().cloned()).arg(&script).args(&self.shard_command);
        let array = ask(&mut shards).await?;

        // Whatever became of the shards, what they have finished is merged.
        let after =
            ["--job-name=crackmebench-merge".into(), format!("--dependency=afterany:{array}")];
        let is_for_shards = |option: &&String| {
            ["--array", "--dependency"].iter().any(|name| option.starts_with(name))
        };
        let options =
            after.iter().chain(self.options.iter().filter(|option| !is_for_shards(option)));
        let mut merge = self.sbatch(&Vec::from_iter(options.cloned()), "merge.log")?;
        for (name, _) in &self.variables {
            merge.env_remove(name);
        }
        let merge = ask(merge.arg(&script).args(&self.merge_command)).await.with_context(|| {
            format!("the array {array} was submitted, but not the merge; run `crackmebench merge` when it has ended")
        })?;
        Ok([array, merge])
    }

    /// A harness fills its node, and times are fair only on a node that it has to itself.
    fn array_options(&self) -> Vec<String> {
        let mut options =
            vec!["--job-name=crackmebench".to_owned(), format!("--array=1-{}", self.shards)];
        if !self.has_option("--cpus-per-task") {
            options.push("--exclusive".to_owned());
            // That grants every processor, but only the default share of the memory.
            if !self.asks_for_memory() {
                options.push("--mem=0".to_owned());
            }
        }
        options.extend_from_slice(self.options);
        options
    }

    fn has_option(&self, name: &str) -> bool {
        self.options.iter().any(|option| option.split('=').next() == Some(name))
    }

    fn asks_for_memory(&self) -> bool {
        MEMORY_OPTIONS
            .iter()
            .any(|(name, variable)| self.has_option(name) || std::env::var_os(variable).is_some())
    }

    fn sbatch(&self, options: &[String], log: &str) -> Result<tokio::process::Command> {
        let folder = std::path::absolute(self.log_folder())?;
        let Some(folder) = folder.to_str().filter(|path| !path.contains('\\')) else {
            return Err(bad_input!(
                "{}: Slurm cannot write logs there; choose a plainer path",
                folder.display()
            ));
        };
        let mut sbatch = tokio::process::Command::new(SBATCH.find()?);
        sbatch.args(["--parsable", "--nodes=1", "--export=ALL", "--requeue", "--open-mode=append"]);
        sbatch.arg(format!("--output={}/{log}", folder.replace('%', "%%")));
        sbatch.args(options).kill_on_drop(true);
        Ok(sbatch)
    }
}

/// Returns the job's id, without the cluster's name that may follow it.
async fn ask(sbatch: &mut tokio::process::Command) -> Result<String> {
    let output = sbatch.output().await.context("starting sbatch")?;
    ensure!(output.status.success(), "Slurm refused the job: {}", text::one_line(output.stderr));
    Ok(text::one_line(output.stdout).split(';').next().unwrap_or_default().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_node_comes_with_its_memory_unless_the_user_says_how_much() {
        for (given, expected) in [
            ("--time=60", "--exclusive --mem=0 --time=60"),
            ("--mem-bind=local", "--exclusive --mem=0 --mem-bind=local"),
            ("--mem=64G", "--exclusive --mem=64G"),
            ("--mem-per-cpu=4G", "--exclusive --mem-per-cpu=4G"),
            ("--cpus-per-task=8", "--cpus-per-task=8"),
        ] {
            let array = JobArray {
                results: Path::new("results"),
                shards: 2,
                options: &[given.to_owned()],
                variables: Vec::new(),
                shard_command: Vec::new(),
                merge_command: Vec::new(),
            };
            assert_eq!(array.array_options()[2..].join(" "), expected);
        }
    }
}
