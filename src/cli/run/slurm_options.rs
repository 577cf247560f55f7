//! The flags of `run` that are about Slurm.

use crate::results::record::Shard;
use clap::value_parser;

#[derive(clap::Args)]
#[command(next_help_heading = "Slurm")]
pub struct SlurmOptions {
    /// Submit the matrix as an array of N shards, and a job that merges them
    #[arg(long, value_name = "N", conflicts_with = "shard", value_parser = value_parser!(u32).range(1..=i64::from(Shard::MAX_COUNT)))]
    pub slurm: Option<u32>,
    /// An option for sbatch, as in --sbatch=--partition=kvm; may be repeated
    #[arg(long, value_name = "OPTION", requires = "slurm", allow_hyphen_values = true, value_parser = sbatch_option)]
    pub sbatch: Vec<String>,
    #[arg(long = "slurm-job", hide = true, requires = "slurm")]
    pub job: Option<Job>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Job {
    Shard,
    Merge,
}

/// sbatch would take any other word for the script to run.
fn sbatch_option(text: &str) -> Result<String, &'static str> {
    text.starts_with("--").then(|| text.to_owned()).ok_or("write it as --NAME or --NAME=VALUE")
}
