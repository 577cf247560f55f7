//! Flags that several commands share.

use crate::cache::Cache;
use crate::image::{DEFAULT_IMAGE, Recipe};
use crate::oracle::Oracle;
use crate::process::Programs;
use crate::sandbox::{BackendChoice, Sandboxes};
use crate::suite::{self, DEFAULT_SEED, Suite};
use crate::task::{self, MAX_SECONDS};
use crate::vm::VmSize;
use anyhow::{Context, Result};
use clap::builder::RangedU64ValueParser;
use clap::{Args, value_parser};
use std::path::PathBuf;

pub const DEFAULT_COMMAND_TIMEOUT_SECONDS: u64 = 60;

pub fn seconds() -> RangedU64ValueParser {
    value_parser!(u64).range(1..=MAX_SECONDS)
}

pub fn seed(text: &str) -> Result<String, &'static str> {
    Some(text.trim())
        .filter(|seed| !seed.is_empty())
        .map(str::to_owned)
        .ok_or("a seed cannot be empty")
}

pub fn programs() -> Result<Programs> {
    Programs::beside(&std::env::current_exe().context("finding this program")?)
}

#[derive(Args)]
#[command(next_help_heading = "Virtual machines")]
pub struct VmOptions {
    #[arg(long, value_name = "KIND", default_value = "auto")]
    backend: BackendChoice,
    /// The tool image
    #[arg(long, value_name = "NAME", default_value = DEFAULT_IMAGE)]
    image: String,
    /// Processors of each VM
    #[arg(long, value_name = "N", default_value_t = VmSize::DEFAULT.vcpus, value_parser = value_parser!(u8).range(1..=32))]
    vcpus: u8,
    /// Memory of each VM
    #[arg(long, value_name = "MIB", default_value_t = VmSize::DEFAULT.memory_mib, value_parser = value_parser!(u32).range(256..=262_144))]
    memory_mib: u32,
    /// The limit on /work, and that on all else a VM writes; both take from its memory
    #[arg(long, value_name = "MIB", default_value_t = VmSize::DEFAULT.scratch_mib, value_parser = value_parser!(u32).range(16..=262_144))]
    scratch_mib: u32,
}

impl VmOptions {
    pub async fn sandboxes(&self) -> Result<Sandboxes> {
        let recipe = Recipe::named(&self.image)?;
        let size = VmSize {
            vcpus: self.vcpus,
            memory_mib: self.memory_mib,
            scratch_mib: self.scratch_mib,
        };
        Sandboxes::prepare(Cache::from_environment()?, programs()?, &recipe, self.backend, size)
            .await
    }
}

#[derive(Args)]
pub struct SuiteOption {
    /// A suite's folder [default: the tasks generated from the seed "dev"]
    #[arg(long, value_name = "DIR")]
    pub suite: Option<PathBuf>,
}

/// Tasks whose names have been checked, so that a mistake is reported before anything is built.
pub enum ChosenTasks {
    Opened(Suite),
    ToGenerate { seeds: Vec<String>, ids: Vec<String> },
}

impl SuiteOption {
    /// With no seeds, the default one is used.
    pub fn choose(&self, names: &[String], mut seeds: Vec<String>) -> Result<ChosenTasks> {
        if let Some(folder) = &self.suite {
            return Ok(ChosenTasks::Opened(Suite::open(folder, names)?));
        }
        if seeds.is_empty() {
            seeds.push(DEFAULT_SEED.to_owned());
        }
        Ok(ChosenTasks::ToGenerate { seeds, ids: task::select(names, &suite::template_ids())? })
    }

    /// The named tasks of one suite, or all of them, and VMs to run them in.
    pub async fn load(&self, names: &[String], vm: &VmOptions) -> Result<(Vec<Oracle>, Sandboxes)> {
        let (suites, sandboxes) = self.choose(names, Vec::new())?.load(vm).await?;
        Ok((suites.into_iter().flat_map(|suite| suite.oracles).collect(), sandboxes))
    }

    pub async fn load_one(&self, name: String, vm: &VmOptions) -> Result<(Oracle, Sandboxes)> {
        let (mut oracles, sandboxes) = self.load(&[name], vm).await?;
        Ok((oracles.pop().context("no task was chosen")?, sandboxes))
    }
}

impl ChosenTasks {
    pub async fn load(self, vm: &VmOptions) -> Result<(Vec<Suite>, Sandboxes)> {
        let (mut suites, sandboxes) = (Vec::new(), vm.sandboxes().await?);
        match self {
            Self::Opened(suite) => suites.push(suite),
            Self::ToGenerate { seeds, ids } => {
                for seed in seeds {
                    suites.push(Suite::from_seed(&sandboxes, &seed, &ids).await?);
                }
            }
        }
        Ok((suites, sandboxes))
    }
}
