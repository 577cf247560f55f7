//! The share of runs that were solved within each amount of time, turns or money.

use super::groups::time_to_valid;
use crate::results::record::Row;
use serde::Serialize;

const MAX_POINTS: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    Seconds,
    Turns,
    CostUsd,
}

#[derive(Debug, Serialize)]
pub struct Curve {
    pub split: String,
    pub model: String,
    pub against: Resource,
    /// An amount, and the share that was solved within it. The last is at the most that any run used.
    pub points: Vec<(f64, f64)>,
}

impl Resource {
    pub const ALL: [Self; 3] = [Self::Seconds, Self::Turns, Self::CostUsd];

    fn used_by(self, row: &Row) -> Option<f64> {
        match self {
            Self::Seconds => time_to_valid(row).or(row.elapsed_seconds),
            Self::Turns => row.model_calls.map(|calls| calls as f64),
            Self::CostUsd => row.cost_usd,
        }
    }
}

impl Curve {
    /// `None` unless the amount is known of every pass, since the curve would fall short of the rate.
    pub fn of(split: &str, model: &str, rows: &[&Row], against: Resource) -> Option<Self> {
        let scored = || rows.iter().filter(|row| row.is_scored());
        let passes = scored().filter(|row| row.is_solved()).map(|row| against.used_by(row));
        let mut amounts = passes.collect::<Option<Vec<_>>>()?;
        amounts.sort_by(f64::total_cmp);
        let (runs, most) = (
            scored().count() as f64,
            scored().filter_map(|row| against.used_by(row)).reduce(f64::max)?,
        );
        let steps =
            amounts.iter().zip(1..).map(|(amount, solved)| (*amount, f64::from(solved) / runs));
        let mut points = Vec::from_iter(
            Vec::from_iter(steps).into_iter().rev().step_by(amounts.len() / MAX_POINTS + 1).rev(),
        );
        points.push((most, amounts.len() as f64 / runs));
        Some(Self { split: split.to_owned(), model: model.to_owned(), against, points })
    }
}
