//! The figures of one model on one split.

use super::statistics::{Cluster, Rate};
use crate::results::record::{Outcome, Row, SCORED_SUBMISSIONS};
use serde::Serialize;
use std::collections::BTreeMap;

/// The main score. Public tasks may have solutions on the web, so they stay out of it.
pub const MAIN_SPLIT: &str = "generated-all";

/// Whether its runs count in the main score too.
pub fn is_part(split: &str) -> bool {
    split.starts_with("generated-") && split != MAIN_SPLIT
}

/// The splits that a run counts in.
pub fn splits_of(row: &Row) -> impl Iterator<Item = &str> {
    [row.split.as_str()].into_iter().chain(is_part(&row.split).then_some(MAIN_SPLIT))
}

/// The paper's order: the parts of the main score, the main score, and the rest.
pub fn rank_of(split: &str) -> (bool, bool, &str) {
    (!is_part(split), split != MAIN_SPLIT, split)
}

/// Rates and means are of the scored runs. A mean is of those that have the figure.
#[derive(Debug, Serialize)]
pub struct Group {
    pub split: String,
    pub model: String,
    pub n: usize,
    pub tasks: usize,
    pub quarantined: usize,
    pub emulated: usize,
    pub pass_at_1: Option<f64>,
    pub pass_at_3: Option<f64>,
    pub pass_at_3_with_quarantined: Option<f64>,
    pub intervals: Intervals,
    pub mean_elapsed_seconds: Option<f64>,
    pub mean_total_tokens: Option<f64>,
    pub mean_cost_usd: Option<f64>,
    pub mean_time_to_valid_seconds: Option<f64>,
    pub mean_model_seconds: Option<f64>,
    pub mean_command_seconds: Option<f64>,
    pub mean_commands: Option<f64>,
    pub mean_submissions: Option<f64>,
    pub mean_model_calls: Option<f64>,
    pub mean_tool_categories: Option<f64>,
    /// How many runs used each.
    pub tool_categories: BTreeMap<String, usize>,
    pub failure_labels: BTreeMap<String, usize>,
}

#[derive(Debug, Serialize)]
pub struct Intervals {
    pub pass_at_1: Option<Rate>,
    pub pass_at_3: Option<Rate>,
    /// As if every quarantined run had failed.
    pub pass_at_3_with_quarantined: Option<Rate>,
}

impl Group {
    /// `rows` has the last attempt at each cell.
    pub fn of(split: &str, model: &str, rows: &[&Row]) -> Self {
        let scored = Vec::from_iter(rows.iter().copied().filter(|row| row.is_scored()));
        let by_task = clusters(&scored, 1);
        let intervals = Intervals {
            pass_at_1: Rate::of(by_task.values().copied()),
            pass_at_3: Rate::of(clusters(&scored, SCORED_SUBMISSIONS).into_values()),
            pass_at_3_with_quarantined: Rate::of(clusters(rows, SCORED_SUBMISSIONS).into_values()),
        };
        let mean = |figure: fn(&Row) -> Option<f64>| {
            let known = scored.iter().filter_map(|row| figure(row));
            let (sum, count) =
                known.fold((0.0, 0.0), |(sum, count), figure| (sum + figure, count + 1.0));
            (count > 0.0).then(|| sum / count)
        };
        let failed = scored.iter().filter(|row| row.outcome == Outcome::Failed);
        Self {
            split: split.to_owned(),
            model: model.to_owned(),
            n: scored.len(),
            tasks: by_task.len(),
            quarantined: rows.len() - scored.len(),
            emulated: scored
                .iter()
                .filter(|row| row.backend.as_deref() == Some("emulated"))
                .count(),
            pass_at_1: intervals.pass_at_1.as_ref().map(Rate::share),
            pass_at_3: intervals.pass_at_3.as_ref().map(Rate::share),
            pass_at_3_with_quarantined: intervals
                .pass_at_3_with_quarantined
                .as_ref()
                .map(Rate::share),
            intervals,
            mean_elapsed_seconds: mean(|row| row.elapsed_seconds),
            mean_total_tokens: mean(|row| Some(row.total_tokens? as f64)),
            mean_cost_usd: mean(|row| row.cost_usd),
            mean_time_to_valid_seconds: mean(time_to_valid),
            mean_model_seconds: mean(|row| row.model_seconds),
            mean_command_seconds: mean(|row| row.command_seconds),
            mean_commands: mean(|row| Some(row.commands? as f64)),
            mean_submissions: mean(|row| Some(row.submissions? as f64)),
            mean_model_calls: mean(|row| Some(row.model_calls? as f64)),
            mean_tool_categories: mean(|row| Some(row.tool_categories.as_ref()?.len() as f64)),
            tool_categories: tally(
                scored
                    .iter()
                    .flat_map(|row| &row.tool_categories)
                    .flat_map(|it| it.keys().map(|name| name.as_str())),
            ),
            failure_labels: tally(
                failed.map(|row| row.failure_label.as_deref().unwrap_or("unlabelled")),
            ),
        }
    }
}

/// A run ends with its accepted submission, so its whole time will do where the other is not given.
pub fn time_to_valid(row: &Row) -> Option<f64> {
    row.time_to_valid_seconds.or(row.elapsed_seconds).filter(|_| row.outcome == Outcome::Passed)
}

fn clusters<'a>(rows: &[&'a Row], submissions: u64) -> BTreeMap<&'a str, Cluster> {
    let mut clusters = BTreeMap::<_, Cluster>::new();
    for row in rows {
        let cluster = clusters.entry(row.task.as_str()).or_default();
        cluster.runs += 1;
        cluster.passed += u64::from(row.passed_within(submissions));
    }
    clusters
}

fn tally<'a>(names: impl Iterator<Item = &'a str>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    counts.into_iter().map(|(name, count)| (name.to_owned(), count)).collect()
}
