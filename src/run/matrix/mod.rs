//! Runs every model on every task, seed and repeat, and stores the results.

mod agenda;
mod capacity;
mod dispatch;

pub use agenda::{Agenda, DueRun};
pub use capacity::{MAX_JOBS, allow_descriptors, jobs};
pub use dispatch::{Dispatcher, Status, Stop};

use crate::model::{ModelChoice, Spending};
use crate::results::record::{
    Cell, CellState, End, ListedTask, Plan, Platform, Protocol, Results, ResultsFolder,
    RunIdentity, RunRecord, RunSetup, Shard, Trace, Unavailable,
};
use crate::run::attempt::{self, Attempt, Limits, Prompts, Setting};
use crate::run::drivers::agent::Agent;
use crate::sandbox::Sandboxes;
use crate::task::oracle::Oracle;
use crate::task::suite::{Provenance, Selection, Suite};
use crate::util::{digest, host, progress, text};
use anyhow::{Result, ensure};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use tokio_util::sync::CancellationToken;

const MAX_MODEL_NAME_IN_ID: usize = 40;

/// What a command asks to have run.
pub struct Matrix {
    pub sandboxes: Sandboxes,
    pub models: Vec<ModelChoice>,
    pub prompts: Prompts,
    pub repeats: u32,
    pub limits: Limits,
    pub tasks: Vec<SeededTask>,
    /// By label.
    pub seeds: BTreeMap<String, String>,
    /// Where `verify` looks for the tasks, if they were not generated for this run.
    suite_folder: Option<PathBuf>,
    /// Tasks that were asked for, and are left out.
    pub skipped: Vec<Unavailable>,
    platform: Platform,
}

pub struct SeededTask {
    pub oracle: Oracle,
    /// A label. A task that was added to a generated suite has none.
    seed: Option<String>,
}

impl SeededTask {
    fn key(&self) -> (&str, Option<&str>) {
        (self.oracle.task().id(), self.seed.as_deref())
    }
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
            host: host::name(),
            cpu: host::processor(),
            image_sha256: sandboxes.files().image.sha256.clone(),
            kernel_sha256: sandboxes.files().kernel.sha256.clone(),
        };
        let (tasks, seeds, suite_folder, skipped) = Default::default();
        Self {
            sandboxes,
            models,
            prompts,
            repeats,
            limits,
            tasks,
            seeds,
            suite_folder,
            skipped,
            platform,
        }
    }

    pub async fn load_tasks(
        &mut self,
        selection: Selection,
        stored: Option<&Results>,
    ) -> Result<()> {
        (self.suite_folder, self.skipped) = (selection.folder.clone(), selection.missing.clone());
        let suites = selection.load(&self.sandboxes).await?;
        self.add_suites(suites, stored);
        Ok(())
    }

    /// Skips what cannot be scored here. A seed keeps the label that it has in `stored`.
    pub fn add_suites(&mut self, suites: Vec<Suite>, stored: Option<&Results>) {
        let mut labels = stored.map(|stored| stored.plan.seeds.clone()).unwrap_or_default();
        for Suite { seed, oracles } in suites {
            let label = seed.as_deref().map(|seed| Plan::label(&mut labels, seed));
            self.seeds.extend(label.clone().zip(seed));
            for oracle in oracles {
                let task = oracle.task().id().to_owned();
                match oracle.obstacle(&self.sandboxes) {
                    Some(_) if self.skipped.iter().any(|known| known.task == task) => {}
                    Some(reason) => self.skipped.push(Unavailable { task, reason }),
                    None => {
                        let seed = label.clone().filter(|_| Provenance::exists(oracle.task()));
                        self.tasks.push(SeededTask { oracle, seed });
                    }
                }
            }
        }
    }

    /// The first repeat of the first model and task that still needs a run.
    pub fn first_open_repeat(&self, stored: Option<&Results>) -> u32 {
        let is_open = |repeat: &u32| {
            let cell = Cell::new(self.tasks[0].key(), &self.models[0].name, *repeat);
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

    /// Finds what would spoil a run, before any is paid for.
    pub async fn check_tasks(&self, agenda: &Agenda) -> Result<()> {
        let pairs = BTreeSet::from_iter(agenda.due_runs().map(|due| (due.task, due.model)));
        for &(task, model) in &pairs {
            let (oracle, choice) = (&self.tasks[task].oracle, &self.models[model]);
            self.prompts.check(oracle, self.limits, choice.protocol())?;
            if choice.protocol() == Protocol::Json {
                choice.for_task(oracle.task())?;
            }
        }
        for task in BTreeSet::from_iter(pairs.iter().map(|&(task, _)| task)) {
            self.tasks[task].oracle.ensure_sound(&self.sandboxes).await?;
        }
        Ok(())
    }

    /// Calls each model that has runs to make. One that fails is halted, and the others go on.
    pub async fn check_models(
        &self,
        agenda: &Agenda,
        spending: &Spending,
        plan: &mut Plan,
    ) -> Result<()> {
        let wanted = self.models.iter().enumerate().filter(|(model, _)| agenda.due_for(*model) > 0);
        let wanted = Vec::from_iter(wanted.map(|(_, choice)| choice));
        for choice in wanted.iter().take_while(|_| !spending.is_exhausted()) {
            let Some(check) = choice.check().await else { continue };
            spending.add(&check.spend);
            if check.ok && spending.cannot_count(&check.spend) {
                choice.limiter.halt(Spending::UNCOUNTED.to_owned());
            }
            plan.check_cost_usd += check.spend.cost_usd.unwrap_or(0.0);
            plan.model_checks.insert(choice.name.clone(), json!(check));
            if let Some(cause) = choice.limiter.halted() {
                progress::note(format!("error: the model {}: {cause}", choice.name));
            }
        }
        let is_any_usable = wanted.iter().any(|choice| choice.limiter.halted().is_none());
        ensure!(
            is_any_usable || wanted.is_empty(),
            "no model passed its check, so nothing was run"
        );
        Ok(())
    }

    fn setup_of(&self, DueRun { repeat, task, model, attempt }: DueRun) -> RunSetup {
        let (SeededTask { oracle, seed }, choice) = (&self.tasks[task], &self.models[model]);
        let metadata = &oracle.task().metadata;
        let (model, label) = (file_name_for(&choice.name), seed.as_deref().unwrap_or("no-seed"));
        RunSetup {
            identity: RunIdentity {
                run_id: format!("{}~{model}~{label}~r{repeat}~a{attempt}", metadata.id),
                task: metadata.id.clone(),
                split: metadata.split.clone(),
                model: choice.name.clone(),
                seed: seed.clone(),
                repeat,
                attempt,
                backend: self.sandboxes.backend(),
            },
            protocol: choice.protocol(),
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
        spending: &Spending,
        interrupt: &CancellationToken,
    ) -> Result<RunRecord> {
        let (setting, choice) = (self.setting_of(due), &self.models[due.model]);
        let model = choice.for_task(setting.oracle.task())?;
        let (agent, trace) =
            (Agent { choice, model: &*model, spending }, Trace::create(folder, setup)?);
        attempt::run(setting, trace, interrupt, async |attempt| agent.drive(attempt).await).await
    }

    /// Makes and stores one run that a person or an MCP client drives.
    pub async fn run_with_driver(
        &self,
        due: DueRun,
        folder: &mut ResultsFolder,
        interrupt: &CancellationToken,
        driver: impl AsyncFnOnce(&mut Attempt<'_>) -> End,
    ) -> Result<RunRecord> {
        let trace = folder.begin_run(self.setup_of(due))?;
        let record = attempt::run(self.setting_of(due), trace, interrupt, driver).await?;
        folder.append(&record)?;
        folder.close().map(|()| record)
    }

    fn setting_of(&self, due: DueRun) -> Setting<'_> {
        let Self { sandboxes, prompts, limits, .. } = self;
        Setting { sandboxes, oracle: &self.tasks[due.task].oracle, prompts, limits: *limits }
    }

    fn describe(&self, shard: Option<Shard>) -> Result<Plan> {
        let files = self.sandboxes.files();
        let settings = json!({
            "harness_version": self.platform.harness_version,
            "started": jiff::Timestamp::now(),
            "backend": self.sandboxes.backend(),
            "confinement": self.sandboxes.confinement(),
            "vm": self.sandboxes.size(),
            "limits": self.limits,
            "image": files.image_name,
            "image_sha256": files.image.sha256,
            "kernel_version": files.kernel.version,
            "kernel_sha256": files.kernel.sha256,
            "initramfs_sha256": digest::of_file(&files.initramfs)?,
            "harness_drive_sha256": digest::of_file(&files.harness_drive)?,
            "prompts_sha256": self.prompts.digest(),
        });
        let listed = |SeededTask { oracle, seed }: &SeededTask| ListedTask {
            task: oracle.task().id().to_owned(),
            seed: seed.clone(),
            public_sha256: oracle.task().digest(),
            oracle_sha256: oracle.digest().to_owned(),
        };
        let models =
            self.models.iter().map(|choice| (choice.name.clone(), choice.description.clone()));
        Ok(Plan {
            settings: serde_json::from_value(settings)?,
            repeats: self.repeats,
            shard,
            suites: Vec::from_iter(
                self.suite_folder.as_deref().and_then(Path::to_str).map(str::to_owned),
            ),
            seeds: self.seeds.clone(),
            models: models.collect(),
            tasks: self.tasks.iter().map(listed).collect(),
            skipped: self.skipped.clone(),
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
