//! Runs every model on every task, seed and repeat, and stores the results.

use crate::agent::{Agent, Prompts};
use crate::attempt::{self, Limits, Setting};
use crate::model::{Check, ModelChoice};
use crate::oracle::Oracle;
use crate::progress::{self, Step};
use crate::record::{Platform, ResultsFolder, RunIdentity, RunRecord, RunSetup};
use crate::sandbox::Sandboxes;
use crate::suite::{Provenance, Suite, Unavailable};
use crate::user_file::Format;
use crate::{digest, host, text};
use anyhow::{Result, ensure};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use tokio_util::sync::CancellationToken;

const MAX_MODEL_NAME_IN_ID: usize = 40;

/// By the name of each model that needs one.
pub type ModelChecks = BTreeMap<String, Check>;

/// What to run.
pub struct Matrix {
    pub sandboxes: Sandboxes,
    /// One for each seed, in order, and then those that have none.
    pub suites: Vec<Suite>,
    /// Where `verify` looks for the tasks, if they were not generated for this run.
    pub suite_folder: Option<PathBuf>,
    pub models: Vec<ModelChoice>,
    pub prompts: Prompts,
    pub repeats: u32,
    pub limits: Limits,
    /// Tasks that were asked for, and are left out.
    pub skipped: Vec<Unavailable>,
}

/// A task, seed and model, which is run once for each repeat.
struct Pairing<'a> {
    oracle: &'a Oracle,
    seed: Option<String>,
    choice: &'a ModelChoice,
}

impl Matrix {
    pub fn skip_what_cannot_be_scored(&mut self) {
        for suite in &mut self.suites {
            suite.oracles.retain(|oracle| {
                let (task, obstacle) =
                    (oracle.task().id().to_owned(), oracle.obstacle(&self.sandboxes));
                obstacle.map(|reason| self.skipped.push(Unavailable { task, reason })).is_none()
            });
        }
    }

    /// Finds what would spoil a run, before any is paid for. Returns each model's check.
    ///
    /// A model that fails its check is halted, and the others go on.
    pub async fn check(&self) -> Result<ModelChecks> {
        for (_, oracle) in self.tasks() {
            self.prompts.check(oracle, self.limits)?;
            for choice in &self.models {
                choice.for_task(oracle.task())?;
            }
        }
        for (_, oracle) in self.tasks() {
            oracle.ensure_sound(&self.sandboxes).await?;
        }
        let mut checks = ModelChecks::new();
        for choice in &self.models {
            checks.extend(choice.check().await.map(|check| (choice.name.clone(), check)));
            if let Some(cause) = choice.limiter.halted() {
                progress::note(format!("error: the model {}: {cause}", choice.name));
            }
        }
        let is_any_usable = self.models.iter().any(|choice| choice.limiter.halted().is_none());
        ensure!(is_any_usable, "no model passed its check, so nothing was run");
        Ok(checks)
    }

    pub fn runs_per_model(&self) -> usize {
        self.tasks().count() * self.repeats as usize
    }

    /// Runs one cell after another, but for those of a model that has halted. An interruption
    /// quarantines the live run and skips the rest.
    pub async fn run(
        &self,
        checks: &ModelChecks,
        results_dir: &Path,
        interrupt: &CancellationToken,
    ) -> Result<Vec<RunRecord>> {
        let mut results = ResultsFolder::create(results_dir, &self.describe(checks)?)?;
        let (total, platform) = (self.runs_per_model() * self.models.len(), self.platform());
        let cells = (1..=self.repeats)
            .flat_map(|repeat| self.pairings().map(move |pairing| (pairing, repeat)))
            .zip(1..)
            .filter(|((pairing, _), _)| pairing.choice.limiter.halted().is_none());
        let mut records = Vec::new();
        for ((pairing, repeat), number) in cells.take_while(|_| !interrupt.is_cancelled()) {
            let Pairing { oracle, choice, .. } = pairing;
            let task = oracle.task();
            let step =
                Step::start(format!("Run {number} of {total}, {} on {}", choice.name, task.id()));
            let model = choice.for_task(task)?;
            let agent = Agent { choice, model: &*model, prompts: &self.prompts };
            let setting = Setting { sandboxes: &self.sandboxes, oracle, limits: self.limits };
            let trace = results.begin_run(RunSetup {
                identity: self.identity(&pairing, repeat),
                started: jiff::Timestamp::now(),
                budget: self.limits.budget_for(task),
                model_setup: choice.setup.clone(),
                platform: platform.clone(),
            })?;
            let record = attempt::conduct(setting, trace, interrupt, async |attempt| {
                agent.drive(attempt).await
            })
            .await?;
            results.append(&record)?;
            step.finish(&text::name_of(record.end.end_reason));
            if let Some(cause) = choice.limiter.halted() {
                progress::note(format!("error: the model {} is halted: {cause}", choice.name));
            }
            records.push(record);
        }
        results.close()?;
        Ok(records)
    }

    /// Each with the label of its seed. A task that was added to a generated suite has none.
    pub fn tasks(&self) -> impl Iterator<Item = (Option<String>, &Oracle)> {
        self.seeded_suites().flat_map(|(seed, suite)| {
            suite.oracles.iter().map(move |oracle| {
                (seed.clone().filter(|_| Provenance::exists(oracle.task())), oracle)
            })
        })
    }

    /// Outside `matrix.json`, a seed is known only by its label.
    fn seeded_suites(&self) -> impl Iterator<Item = (Option<String>, &Suite)> {
        self.suites
            .iter()
            .zip(1..)
            .map(|(suite, number)| (suite.seed.as_ref().map(|_| format!("seed-{number}")), suite))
    }

    /// Models take turns, so that a matrix that is stopped early still compares them.
    fn pairings(&self) -> impl Iterator<Item = Pairing<'_>> {
        self.tasks().flat_map(|(seed, oracle)| {
            self.models.iter().map(move |choice| Pairing { oracle, seed: seed.clone(), choice })
        })
    }

    fn platform(&self) -> Platform {
        let files = self.sandboxes.files();
        Platform {
            harness_version: env!("CARGO_PKG_VERSION").to_owned(),
            host: host::name(),
            cpu: host::processor(),
            image_sha256: files.image.sha256.clone(),
            kernel_sha256: files.kernel.sha256.clone(),
        }
    }

    fn identity(&self, pairing: &Pairing<'_>, repeat: u32) -> RunIdentity {
        let (metadata, attempt) = (&pairing.oracle.task().metadata, 1);
        let (model, seed) =
            (file_name_for(&pairing.choice.name), pairing.seed.as_deref().unwrap_or("no-seed"));
        RunIdentity {
            run_id: format!("{}~{model}~{seed}~r{repeat}~a{attempt}", metadata.id),
            task: metadata.id.clone(),
            split: metadata.split.clone(),
            model: pairing.choice.name.clone(),
            seed: pairing.seed.clone(),
            repeat,
            attempt,
            backend: self.sandboxes.backend(),
        }
    }

    /// The contents of `matrix.json`.
    fn describe(&self, checks: &ModelChecks) -> Result<Value> {
        let files = self.sandboxes.files();
        let seeds =
            self.seeded_suites().filter_map(|(label, suite)| Some((label?, json!(suite.seed))));
        let models =
            self.models.iter().map(|choice| (choice.name.clone(), choice.description.clone()));
        let tasks = self.tasks().map(|(seed, oracle)| {
            let task = oracle.task();
            json!({"task": task.id(), "seed": seed, "public_sha256": task.digest(), "oracle_sha256": oracle.digest()})
        });
        Ok(json!({
            "format": Format::CURRENT,
            "harness_version": env!("CARGO_PKG_VERSION"),
            "started": jiff::Timestamp::now(),
            "backend": self.sandboxes.backend(),
            "confinement": self.sandboxes.confinement(),
            "vm": self.sandboxes.size(),
            "limits": self.limits,
            "repeats": self.repeats,
            "image": files.image_name,
            "image_sha256": files.image.sha256,
            "kernel_version": files.kernel.version,
            "kernel_sha256": files.kernel.sha256,
            "initramfs_sha256": digest::of_file(&files.initramfs)?,
            "harness_drive_sha256": digest::of_file(&files.harness_drive)?,
            "prompts_sha256": self.prompts.digest(),
            "suites": Vec::from_iter(self.suite_folder.as_deref().and_then(Path::to_str)),
            "seeds": Value::from_iter(seeds),
            "models": Value::from_iter(models),
            "model_checks": checks,
            "tasks": Value::from_iter(tasks),
            "skipped": self.skipped,
        }))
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
