//! What `run` prints when it ends.

use super::output;
use crate::isolation::Backend;
use crate::matrix::Matrix;
use crate::model::ModelChoice;
use crate::record::{Outcome, RunRecord};
use crate::suite::Unavailable;
use crate::text;
use anyhow::Result;

pub fn print(matrix: &Matrix, records: &[RunRecord]) -> Result<()> {
    let header = [
        "task",
        "model",
        "seed",
        "outcome",
        "ended",
        "label",
        "submissions",
        "commands",
        "seconds",
        "tokens",
        "USD",
    ];
    let row = |record: &RunRecord| {
        let identity = &record.setup.identity;
        [
            identity.task.clone(),
            identity.model.clone(),
            output::or_dash(identity.seed.as_ref()),
            text::name_of(record.outcome),
            text::name_of(record.end.end_reason),
            output::or_dash(record.failure_label.map(text::name_of)),
            record.counts.submissions.to_string(),
            record.counts.commands.to_string(),
            format!("{:.1}", record.elapsed_seconds),
            total(&[record], 0, |run| Some(run.total_tokens as f64)),
            total(&[record], 4, |run| run.cost_usd),
        ]
    };
    output::table(header, records.iter().map(row))?;
    output::line("")?;
    for model in &matrix.models {
        let runs = records.iter().filter(|run| run.setup.identity.model == model.name);
        output::line(describe(model, &Vec::from_iter(runs), matrix.runs_per_model()))?;
    }
    if !matrix.skipped.is_empty() {
        output::line(format!("Skipped:\n{}", Unavailable::list(&matrix.skipped)))?;
    }
    output::line(match matrix.sandboxes.backend() {
        Backend::Firecracker => {
            format!(
                "Back end: firecracker; confinement: {}",
                text::name_of(matrix.sandboxes.confinement())
            )
        }
        Backend::Emulated => {
            "Back end: emulated (its times are not comparable with Firecracker's)".to_owned()
        }
    })
}

fn describe(model: &ModelChoice, runs: &[&RunRecord], planned: usize) -> String {
    let count = |outcome| runs.iter().filter(|run| run.outcome == outcome).count();
    let (passed, quarantined) = (count(Outcome::Passed), count(Outcome::Quarantined));
    let name = text::one_line(&model.name);
    let mut line = format!("{name}: {passed} of {} solved", runs.len() - quarantined);
    if quarantined > 0 {
        line += &format!(", and {quarantined} more quarantined");
    }
    if runs.len() < planned {
        let cause = model.limiter.halted().unwrap_or("interrupted");
        line += &format!("; {} not run ({cause})", planned - runs.len());
    }
    if model.setup.api.is_some() && !runs.is_empty() {
        let (billed, undiscounted) =
            (total(runs, 4, |run| run.cost_usd), total(runs, 4, |run| run.undiscounted_cost_usd));
        line += &format!("; USD as billed: {billed}, without caching: {undiscounted}");
    }
    line
}

/// What is not known is never shown as zero, and a partial sum is shown as a lower bound.
fn total(runs: &[&RunRecord], decimals: usize, amount: fn(&RunRecord) -> Option<f64>) -> String {
    let sum: f64 = runs.iter().filter_map(|run| amount(run)).sum();
    let is_exact = runs.iter().all(|run| run.usage_complete && amount(run).is_some());
    let is_tiny = sum > 0.0 && sum < 0.1_f64.powi(decimals as i32);
    let number = if is_tiny { format!("{sum:.0e}") } else { format!("{sum:.decimals$}") };
    match is_exact {
        true => number,
        false if sum > 0.0 => format!(">={number}"),
        false => "unknown".to_owned(),
    }
}
