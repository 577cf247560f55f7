//! The flags of `run`, and the matrix that they describe.

use super::slurm_options::SlurmOptions;
use crate::cli::options::{self, ModelOptions, RunOptions, TaskNames, TaskSources, VmOptions};
use crate::model::ModelChoice;
use crate::results::record::{Plan, Protocol, Results, Shard, Unavailable};
use crate::run::attempt::{Limits, Prompts};
use crate::run::drivers::human::Person;
use crate::run::matrix::Matrix;
use crate::sandbox::MAX_JOBS;
use crate::task::suite::Selection;
use crate::util::error::{Blame, bad_input};
use crate::util::{digest, user_file};
use anyhow::Result;
use clap::value_parser;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Arguments {
    /// Names from the models file, PROVIDER/MODEL, `reference`, `script:FILE`, or `human`
    #[arg(long, value_name = "A,B", value_delimiter = ',', required = true)]
    models: Vec<String>,
    #[command(flatten)]
    model_options: ModelOptions,
    /// Where to store the results; a matrix that is there already is resumed
    #[arg(long, value_name = "DIR")]
    pub results_dir: PathBuf,
    #[command(flatten)]
    names: TaskNames,
    /// Names one task on each line
    #[arg(long, value_name = "FILE", conflicts_with = "tasks")]
    tasks_file: Option<PathBuf>,
    #[command(flatten)]
    sources: TaskSources,
    /// Generate the tasks from each of these seeds
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = options::seed, conflicts_with = "suite")]
    seeds: Vec<String>,
    /// Holds one seed on each line, which keeps seeds off the command line
    #[arg(long, value_name = "FILE", conflicts_with_all = ["suite", "seeds"])]
    seeds_file: Option<PathBuf>,
    /// Leave out the tasks that are missing or cannot be scored here, and record which
    #[arg(long)]
    skip_unavailable: bool,
    /// Runs of each model on each task and seed
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=100_000))]
    repeats: u32,
    #[command(flatten)]
    options: RunOptions,
    /// The replies that a model may give in one run [default: no limit]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    turn_limit: Option<u32>,
    /// No call starts once a run's input and output tokens reach this [default: no limit]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    token_limit: Option<u64>,
    /// Runs at a time [default: what the processors and the memory bear]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(MAX_JOBS)))]
    pub jobs: Option<u32>,
    /// Runs start only while this leaves room to finish them, and no call starts beyond it
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub max_cost: Option<f64>,
    /// Run only part I of N, with its share of the cost cap; `merge` joins the parts
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Refuse to run on any other tool image
    #[arg(long, value_name = "HEX", value_parser = digest::parse)]
    pub image_sha256: Option<String>,
    /// Print the plan and make every check that costs nothing, but call no model and store nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub vm: VmOptions,
    #[command(flatten)]
    pub cluster: SlurmOptions,
}

/// What the flags name, as far as it can be found without a VM.
pub struct Request {
    pub models: Vec<ModelChoice>,
    prompts: Prompts,
    selection: Selection,
}

impl Arguments {
    /// Builds nothing, so that a mistake is reported at once.
    pub async fn check(&self) -> Result<Request> {
        // Whatever is wrong with the folder is reported when it is opened.
        let begun = Plan::read(&self.results_dir).ok();
        let models = self.model_options.choose(&self.models, begun.as_ref())?;
        if let Some(choice) =
            models.iter().find(|choice| self.max_cost.is_some() && !choice.has_price())
        {
            return Err(bad_input!(
                "the model {:?} has no price, so --max-cost cannot be applied; \
                 give it one in a --models-file or a --costs-file",
                choice.name
            ));
        }
        if models.iter().any(|choice| choice.protocol() == Protocol::Human) {
            self.check_for_a_person(&models)?;
        }
        let prompts = self.options.prompts()?;
        let names = given_or_listed(self.names.tasks.clone(), self.tasks_file.as_deref())?;
        let seeds = given_or_listed(self.seeds.clone(), self.seeds_file.as_deref())?;
        let selection = options::select(&self.sources.request(&names, seeds)).await?;
        self.allow(&Vec::from_iter(
            selection.missing.iter().cloned().chain(selection.unscorable()),
        ))?;
        Ok(Request { models, prompts, selection })
    }

    fn check_for_a_person(&self, models: &[ModelChoice]) -> Result<()> {
        let obstacle = [
            (models.len() > 1, "other models; run those by themselves, into the same folder"),
            (self.jobs.is_some_and(|jobs| jobs > 1), "--jobs; a person has one run at a time"),
            (self.cluster.slurm.is_some(), "--slurm; a job has no terminal"),
            (
                self.turn_limit.is_some() || self.token_limit.is_some(),
                "a limit on turns or tokens; use --time-limit",
            ),
        ];
        match obstacle.into_iter().find(|(is_there, _)| *is_there) {
            Some((_, obstacle)) => Err(bad_input!("--models human cannot be used with {obstacle}")),
            None if self.dry_run => Ok(()),
            None => Person::check_terminal(),
        }
    }

    pub fn check_image(&self, found: &str) -> Result<()> {
        let compared =
            self.image_sha256.as_ref().map_or(Ok(()), |wanted| digest::compare(found, wanted));
        compared.blame("this host has another tool image; share the cache, or use `image export` and `image import`")
    }

    pub async fn matrix(&self, request: Request, stored: Option<&Results>) -> Result<Matrix> {
        let Request { models, prompts, selection } = request;
        let sandboxes = self.vm.sandboxes_to_resume(stored.map(|stored| &stored.plan)).await?;
        self.check_image(&sandboxes.files().image.sha256)?;
        let Self { turn_limit, token_limit, .. } = *self;
        let limits = self.options.limits(stored, options::DEFAULT_COMMAND_TIMEOUT_SECONDS);
        let limits = Limits { turn_limit, token_limit, ..limits };
        let mut matrix =
            Matrix::new(sandboxes.with_max_jobs(self.jobs), models, prompts, self.repeats, limits);
        matrix.load_tasks(selection, self.shard, stored, &self.results_dir).await?;
        self.allow(&matrix.tasks.skipped)?;
        if matrix.tasks.is_empty() {
            return Err(bad_input!(
                "none of the tasks can be run:\n{}",
                Unavailable::list(&matrix.tasks.skipped)
            ));
        }
        Ok(matrix)
    }

    fn allow(&self, unavailable: &[Unavailable]) -> Result<()> {
        match unavailable {
            [_, ..] if !self.skip_unavailable => Err(bad_input!(
                "some tasks cannot be run:\n{}\nWith --skip-unavailable, the others are run.",
                Unavailable::list(unavailable)
            )),
            _ => Ok(()),
        }
    }
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim().parse().ok().filter(|amount| (0.0..=1e9).contains(amount));
    amount.ok_or("write a number of US dollars from 0 to 1000000000, such as 12.50")
}

/// The items of a flag or of its file, each once.
fn given_or_listed(given: Vec<String>, file: Option<&Path>) -> Result<Vec<String>> {
    let mut items = file.map_or(Ok(given), user_file::read_list)?;
    if let Some(path) = file.filter(|_| items.is_empty()) {
        return Err(bad_input!("{}: lists nothing; put one item on each line", path.display()));
    }
    let mut seen = std::collections::HashSet::new();
    items.retain(|item| seen.insert(item.clone()));
    Ok(items)
}
