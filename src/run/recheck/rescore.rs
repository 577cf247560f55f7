//! Scores stored candidates again, and corrects the runs whose verdicts were wrong.

use super::{Findings, Tasks, submissions};
use crate::results::record::{
    EndReason, Event, Judgement, Progress, ResultsFolder, RunIdentity, RunRecord, StoredRun,
    Verdict, read_stored,
};
use crate::util::error::BadInput;
use crate::util::progress::Step;
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::path::Path;

/// What scoring a folder's candidates again has shown.
#[derive(Default)]
pub struct Rescoring {
    pub submissions: usize,
    /// By run.
    corrections: BTreeMap<String, Correction>,
}

/// A run's first wrong verdict. All that came after it rests on what the agent was told then.
struct Correction {
    number: u32,
    at_seconds: f64,
    judgement: Judgement,
}

impl Rescoring {
    /// Whether any of the intact runs has a candidate to score.
    pub fn is_needed(results: &Path, findings: &Findings) -> Result<bool> {
        for id in &findings.intact_runs {
            let scored = submissions::of(&StoredRun::read(results, id)?)?;
            if scored.iter().any(|scored| scored.candidate.is_some()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Adds each verdict that differs to `findings`, and each run whose task is missing or broken.
    pub async fn score(
        &mut self,
        results: &Path,
        tasks: &mut Tasks<'_>,
        findings: &mut Findings,
    ) -> Result<()> {
        for id in findings.intact_runs.clone() {
            let run = StoredRun::read(results, &id)?;
            if let Err(error) = self.add(&run, tasks, findings).await {
                let BadInput(cause) = error.downcast()?;
                findings.unscored_runs.insert(id, cause);
            }
        }
        Ok(())
    }

    async fn add(
        &mut self,
        run: &StoredRun,
        tasks: &mut Tasks<'_>,
        findings: &mut Findings,
    ) -> Result<()> {
        let (RunIdentity { run_id, task, seed, .. }, sandboxes) =
            (&run.setup.identity, tasks.sandboxes);
        for submissions::Scored { number, at_seconds, candidate, judgement: told } in
            submissions::of(run)?
        {
            let Some(candidate) = candidate else { continue };
            let oracle = tasks.find(task, seed.as_deref()).await?;
            let _step = Step::start(format!("Scoring submission {number} of {run_id}"));
            let judgement = oracle.score(sandboxes, &candidate).await?;
            self.submissions += 1;
            if !judgement.agrees_with(&told) {
                let judgement = judgement.unless_starved()?;
                let [was, is] = [&told, &judgement].map(Judgement::describe);
                findings.add(run_id, format!("submission {number} was {was}, but is now {is}"));
                let correction = Correction { number, at_seconds, judgement };
                self.corrections.entry(run_id.clone()).or_insert(correction);
            }
        }
        Ok(())
    }

    /// Whether verdicts are all that `findings` holds against the folder.
    pub fn can_correct(&self, findings: &Findings) -> bool {
        findings.unscored_runs.is_empty()
            && findings.differences.keys().all(|subject| self.corrections.contains_key(subject))
    }

    /// Writes every finished run into `out`, and returns the records of those that it corrected.
    pub async fn write(
        &self,
        results: &Path,
        findings: &Findings,
        tasks: &mut Tasks<'_>,
        out: &Path,
    ) -> Result<Vec<RunRecord>> {
        let mut folder = ResultsFolder::create(out, tasks.rescored_plan(results).await?)?;
        tasks.keep_in(out)?;
        let mut corrected = Vec::new();
        for id in &findings.intact_runs {
            let run = StoredRun::read(results, id)?;
            match self.corrections.get(id) {
                Some(correction) => {
                    let record = correction.apply(&run, &mut folder)?;
                    folder.append(&record)?;
                    corrected.push(record);
                }
                None => {
                    let record = run.record().context("the trace has lost its end")?;
                    folder.import_run(results, id, &(serde_json::to_string(&record)? + "\n"))?;
                }
            }
        }
        if findings.is_closed {
            folder.close()?;
        }
        Ok(corrected)
    }
}

impl Correction {
    /// Writes the run as far as the wrong verdict, and ends it as the right one would have.
    fn apply(&self, run: &StoredRun, folder: &mut ResultsFolder) -> Result<RunRecord> {
        let mut trace = folder.begin_run(run.setup.clone())?;
        let mut progress = Progress::default();
        for line in &run.lines {
            if let Event::Submission { file: Some(file), .. } = &line.event {
                trace.store(file, read_stored(&run.folder.join(file))?)?;
            }
            match line.event {
                Event::Verdict { number, ref judgement, scoring_seconds }
                    if number == self.number =>
                {
                    trace.record(Event::Rescored { number, was: judgement.verdict })?;
                    let judgement = self.judgement.clone();
                    progress.add(&judgement);
                    trace.record(Event::Verdict { number, judgement, scoring_seconds })?;
                    break;
                }
                Event::Verdict { ref judgement, .. } => _ = progress.add(judgement),
                _ => {}
            }
            trace.record_at(&line.event, line.time)?;
        }
        let end = match self.judgement.verdict {
            Verdict::Accepted => EndReason::Solved.into(),
            _ if progress.tries >= run.setup.budget.max_submissions => {
                EndReason::OutOfSubmissions.into()
            }
            _ => EndReason::Misjudged.because(format!(
                "the agent was told a wrong verdict on submission {}, and had tries left",
                self.number
            )),
        };
        trace.finish(end, self.at_seconds)
    }
}
