//! Finds what would spoil a run, before any is paid for.

use super::{Agenda, DueRun, Matrix};
use crate::model::Spending;
use crate::results::record::{Ledger, Plan, Protocol};
use crate::run::drivers::agent::{self, Depth};
use crate::util::{parallel, progress};
use anyhow::{Result, ensure};
use serde_json::json;
use std::collections::BTreeSet;

impl Matrix {
    pub async fn check_tasks(&self, agenda: &Agenda) -> Result<()> {
        let pairs = BTreeSet::from_iter(agenda.due_runs().map(|due| (due.task, due.model)));
        for &(task, model) in &pairs {
            self.prompts_for(task, model)?;
            if self.models[model].protocol() == Protocol::BuiltInLoop {
                self.models[model].for_task(self.tasks.ready[task].oracle.task())?;
            }
        }
        let tasks = BTreeSet::from_iter(pairs.iter().map(|&(task, _)| task));
        let at_a_time = self.sandboxes.at_a_time(tasks.len())?;
        let check =
            async |task: usize| self.tasks.ready[task].oracle.ensure_sound(&self.sandboxes).await;
        parallel::map(tasks, at_a_time, check).await.map(drop)
    }

    /// Calls each model that has runs to make. One that fails is halted, and the others go on.
    pub async fn check_models(
        &self,
        agenda: &Agenda,
        ledger: &Ledger,
        spending: &Spending,
        plan: &mut Plan,
    ) -> Result<()> {
        let firsts = Vec::from_iter(agenda.first_of_each_model());
        for &&DueRun { task, model, .. } in firsts.iter().take_while(|_| !spending.is_exhausted()) {
            let choice = &self.models[model];
            let [system, _] = self.prompts_for(task, model)?;
            let Some(check) = agent::check_model(choice, system, Depth::OneTurn).await else {
                continue;
            };
            spending.add(&check.spend);
            if check.ok {
                let missing = agent::missing_usage(&check.spend, self.limits, spending);
                let changed = change_of_model(ledger, &choice.name, check.model_id.as_deref());
                if let Some(cause) = changed.or(missing.map(str::to_owned)) {
                    choice.limiter.halt(cause);
                }
            }
            plan.check_cost_usd += check.spend.cost_usd.unwrap_or(0.0);
            plan.model_checks.insert(choice.name.clone(), json!(check));
            if let Some(cause) = choice.limiter.halted() {
                progress::note(format!("error: the model {}: {cause}", choice.name));
            }
        }
        let is_usable = |due: &&DueRun| self.models[due.model].limiter.halted().is_none();
        ensure!(
            firsts.is_empty() || firsts.iter().any(is_usable),
            "no model passed its check, so nothing was run"
        );
        Ok(())
    }

    /// As a run would get them, but for the list of tools, which only its VM knows.
    fn prompts_for(&self, task: usize, model: usize) -> Result<[String; 2]> {
        let choice = &self.models[model];
        let manner = (choice.protocol(), choice.reply_format);
        self.prompts.render(&self.tasks.ready[task].oracle, self.limits, manner, "{}")
    }
}

/// Why the server's model cannot go on with the runs of `name`. A name that has answered as
/// several already is a router's, and is only noted in reports.
fn change_of_model(ledger: &Ledger, name: &str, answers_as: Option<&str>) -> Option<String> {
    let rows = ledger.scoring_rows().filter(|row| row.model == name && row.is_scored());
    let ids = BTreeSet::from_iter(rows.filter_map(|row| row.model_id));
    let was = ids.first().filter(|_| ids.len() == 1)?;
    let is = answers_as.filter(|is| is != was)?;
    Some(format!(
        "it answers as {is}, but its runs in this folder were made by {was}; serve that again, \
         or give this one another name or folder"
    ))
}
