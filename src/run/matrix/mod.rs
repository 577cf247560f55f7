//! Runs every model on every task, seed and repeat, and stores the results.

mod agenda;
mod checks;
mod dispatch;
mod tasks;

pub use agenda::{Agenda, DueRun};
pub use dispatch::{Dispatcher, Status, Stop};

use crate::model::{Allowance, ModelChoice};
use crate::results::record::{
    Cell, CellState, Conditions, End, Origin, Plan, Platform, Results, ResultsFolder, RunIdentity,
    RunRecord, RunSetup, Shard, Trace,
};
use crate::run::attempt::{self, Attempt, Limits, Prompts, Setting};
use crate::run::drivers::agent::Agent;
use crate::sandbox::Sandboxes;
use crate::task::suite::Selection;
use crate::util::error::bad_input;
use crate::util::{digest, host, text};
use anyhow::Result;
use serde_json::json;
use std::path::{Path, PathBuf};
use tasks::{SeededTask, TaskSet};
use tokio_util::sync::CancellationToken;

const MAX_MODEL_NAME_IN_ID: usize = 40;

/// What a command asks to have run.
pub struct Matrix {
    pub sandboxes: Sandboxes,
    pub models: Vec<ModelChoice>,
    pub prompts: Prompts,
    pub repeats: u32,
    pub limits: Limits,
    pub tasks: TaskSet,
    platform: Platform,
}

impl Matrix {
    /// With no tasks yet.
    pub fn new(
        sandboxes: Sandboxes,
        models: Vec<ModelChoice>,
        prompts: Prompts,
        repeats: u32,
        limits: Limits,
    ) -> Self {
        let platform = Platform {
            harness_version: env!("CARGO_PKG_VERSION").to_owned(),
            harness_commit: option_env!("CRACKMEBENCH_COMMIT").map(str::to_owned),
            host: host::name(),
            cpu: host::processor(),
            image_sha256: sandboxes.files().image.sha256.clone(),
            kernel_sha256: sandboxes.files().kernel.sha256.clone(),
        };
        Self { sandboxes, models, prompts, repeats, limits, tasks: TaskSet::default(), platform }
    }

    /// Generates the tasks of the `shard`, once it is clear that they fit into the folder `results`.
    pub async fn load_tasks(
        &mut self,
        selection: Selection,
        shard: Option<Shard>,
        stored: Option<&Results>,
        results: &Path,
    ) -> Result<()> {
        self.tasks = TaskSet::new(selection, &self.sandboxes, stored)?;
        let outline = self.plan_for(shard, stored, results)?;
        self.tasks.generate(&self.sandboxes, &outline, results).await
    }

    /// The folder that was `opened`, or else a new one, with the plan and the instances in it.
    pub fn prepare_folder(
        &self,
        opened: Option<ResultsFolder>,
        results: &Path,
        plan: Plan,
    ) -> Result<ResultsFolder> {
        let folder = ResultsFolder::with_plan(opened, results, plan)?;
        self.tasks.keep(&folder.results().plan, results)?;
        Ok(folder)
    }

    /// The first repeat of the first model and task that still needs a run.
    pub fn first_open_repeat(&self, stored: Option<&Results>) -> u32 {
        let is_open = |repeat: &u32| {
            let cell = Cell::new(self.tasks.ready[0].key(), &self.models[0].name, *repeat);
            stored
                .is_none_or(|stored| matches!(stored.ledger.state_of(&cell), CellState::Due { .. }))
        };
        (1..u32::MAX).find(is_open).unwrap_or(u32::MAX)
    }

    /// What `matrix.json` is to say. Fails if these runs could not stand beside the `stored` ones.
    pub fn plan(&self, shard: Option<Shard>, stored: Option<&Results>) -> Result<Plan> {
        let mut plan = self.describe(shard)?;
        if let Some(Results { plan: old, ledger, .. }) = stored {
            let mut old = old.clone();
            old.models.retain(|name, _| {
                ledger.standing(name).has_had_a_reply() || !plan.models.contains_key(name)
            });
            plan = old.resumed_by(&plan)?;
        }
        plan.check_size().map(|()| plan)
    }

    /// As [`Self::plan`], with the blame on the command that would add to the folder `results`.
    pub fn plan_for(
        &self,
        shard: Option<Shard>,
        stored: Option<&Results>,
        results: &Path,
    ) -> Result<Plan> {
        self.plan(shard, stored).map_err(|cause| {
            bad_input!(
                "{}: {cause:#}. Change the command to match, or choose another folder",
                results.display()
            )
        })
    }

    fn setup_of(&self, DueRun { repeat, task, model, attempt }: DueRun) -> RunSetup {
        let SeededTask { oracle, seed, .. } = &self.tasks.ready[task];
        let choice = &self.models[model];
        let task = oracle.task();
        let (model, label) = (file_name_for(&choice.name), seed.as_deref().unwrap_or("no-seed"));
        RunSetup {
            identity: RunIdentity {
                run_id: format!("{}~{model}~{label}~r{repeat}~a{attempt}", task.id()),
                task: task.id().to_owned(),
                split: task.metadata.split.clone(),
                family: task.family().map(str::to_owned),
                level: task.level(),
                target: Some(task.metadata.target().to_owned()),
                milestones: oracle.milestones(),
                model: choice.name.clone(),
                seed: seed.clone(),
                repeat,
                attempt,
                backend: self.sandboxes.backend(),
            },
            protocol: choice.protocol(),
            reply_format: choice.reply_format,
            started: jiff::Timestamp::now(),
            budget: self.limits.budget_for(oracle.task()),
            model_setup: choice.setup.clone(),
            platform: self.platform.clone(),
        }
    }

    async fn run_with_agent(
        &self,
        due: DueRun,
        setup: RunSetup,
        folder: PathBuf,
        allowance: Allowance,
        interrupt: &CancellationToken,
    ) -> Result<Option<RunRecord>> {
        let (setting, choice) = (self.setting_of(due), &self.models[due.model]);
        let model = choice.for_task(setting.oracle.task())?;
        let agent = Agent { choice, model: &*model, allowance: &allowance };
        let trace = Trace::create(folder, setup)?;
        attempt::run(setting, trace, interrupt, async |attempt| agent.drive(attempt).await).await
    }

    /// Makes and stores one run that a person or an MCP client drives. See [`attempt::run`].
    pub async fn run_with_driver(
        &self,
        due: DueRun,
        folder: &mut ResultsFolder,
        interrupt: &CancellationToken,
        driver: impl AsyncFnOnce(&mut Attempt<'_>) -> End,
    ) -> Result<Option<RunRecord>> {
        let trace = folder.begin_run(self.setup_of(due))?;
        let record = attempt::run(self.setting_of(due), trace, interrupt, driver).await?;
        record.iter().try_for_each(|record| folder.append(record))?;
        folder.close().map(|()| record)
    }

    fn setting_of(&self, due: DueRun) -> Setting<'_> {
        let Self { sandboxes, prompts, limits, .. } = self;
        Setting { sandboxes, oracle: &self.tasks.ready[due.task].oracle, prompts, limits: *limits }
    }

    fn describe(&self, shard: Option<Shard>) -> Result<Plan> {
        let files = self.sandboxes.files();
        let origin = Origin {
            started: jiff::Timestamp::now().to_string(),
            harness_version: self.platform.harness_version.clone(),
            harness_commit: self.platform.harness_commit.clone(),
            image: files.image_name.clone(),
            kernel_version: files.kernel.version.clone(),
            initramfs_sha256: digest::of_file(&files.initramfs)?,
            harness_drive_sha256: digest::of_file(&files.harness_drive)?,
            rescored_from: None,
        };
        let conditions = Conditions {
            backend: text::name_of(self.sandboxes.backend()),
            confinement: text::name_of(self.sandboxes.confinement()),
            vm: json!(self.sandboxes.size()),
            limits: json!(self.limits),
            image_sha256: files.image.sha256.clone(),
            kernel_sha256: files.kernel.sha256.clone(),
            prompts_sha256: self.prompts.digest(),
        };
        let folders = self.tasks.suite_folders.iter().filter_map(|folder| folder.to_str());
        let models =
            self.models.iter().map(|choice| (choice.name.clone(), choice.description.clone()));
        Ok(Plan {
            origin,
            conditions,
            repeats: self.repeats,
            shard,
            suites: folders.map(str::to_owned).collect(),
            seeds: self.tasks.seeds.clone(),
            models: models.collect(),
            tasks: self.tasks.listed(),
            skipped: self.tasks.skipped.clone(),
            ..Plan::default()
        })
    }
}

/// A name that had to be changed gets a digest, so that two models never share one.
fn file_name_for(model: &str) -> String {
    let safe = text::plain_name(model);
    match text::head(&safe, MAX_MODEL_NAME_IN_ID) {
        unchanged if unchanged == model => safe,
        changed => format!("{changed}-{}", &digest::of_bytes(model)[..8]),
    }
}

#[cfg(test)]
mod tests {
    use super::file_name_for;

    #[test]
    fn any_model_name_becomes_a_file_name_of_its_own() {
        assert_eq!(file_name_for("gpt-5.5"), "gpt-5.5");
        assert!(file_name_for("script:../a b").starts_with("script_.._a_b-"));
        assert_ne!(file_name_for("a/b"), file_name_for("a:b"));
        assert_eq!(file_name_for(&"é".repeat(500)).len(), 49);
    }
}
