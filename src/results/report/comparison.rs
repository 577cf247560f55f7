//! Two models on the cells that both have a score in.

use super::statistics::sign_flip_p_value;
use crate::results::record::Row;
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};

const LEVEL: f64 = 0.05;

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub split: String,
    pub first: String,
    pub second: String,
    pub tasks: usize,
    pub pairs: usize,
    /// The pairs in which only that model passed, at pass@3.
    pub only_first: usize,
    pub only_second: usize,
    pub p_value: Option<f64>,
    /// The pairs whose two runs differ in processor, back end, image or budget.
    pub unlike_pairs: usize,
    pub sentence: String,
}

/// One model's scored runs on a split.
pub struct Side<'a> {
    model: &'a str,
    /// By the number of a cell: a task, seed and repeat.
    runs: Vec<Option<Result<'a>>>,
}

#[derive(Clone, Copy)]
struct Result<'a> {
    task: &'a str,
    passed: bool,
    /// Runs of the same number were made alike.
    conditions: usize,
}

impl<'a> Side<'a> {
    /// Numbers the cells once, since every model is paired with every other.
    pub fn all(models: impl Iterator<Item = (&'a str, &'a [&'a Row])>) -> Vec<Self> {
        let (mut cells, mut settings) = (HashMap::new(), HashMap::new());
        let side = |(model, rows): (_, &'a [&'a Row])| {
            // Separate sources, or a CSV without repeats, can have several runs of one cell.
            let (mut runs, mut copies) = (Vec::new(), HashMap::new());
            for row in rows.iter().filter(|row| row.is_scored()) {
                let cell = (&row.task, &row.seed, row.repeat);
                let copy = *copies.entry(cell).and_modify(|copy| *copy += 1).or_insert(0);
                let (next_cell, next_setting) = (cells.len(), settings.len());
                let number = *cells.entry((cell, copy)).or_insert(next_cell);
                let conditions = *settings
                    .entry((
                        &row.cpu,
                        &row.backend,
                        &row.image_sha256,
                        row.budget(),
                        row.protocol(),
                    ))
                    .or_insert(next_setting);
                runs.resize(runs.len().max(number + 1), None);
                runs[number] =
                    Some(Result { task: &row.task, passed: row.is_solved(), conditions });
            }
            Self { model, runs }
        };
        models.map(side).collect()
    }
}

impl Comparison {
    pub fn of(split: &str, first: &Side<'_>, second: &Side<'_>) -> Self {
        let pairs = Vec::from_iter(
            first.runs.iter().zip(&second.runs).filter_map(|(one, other)| one.zip(*other)),
        );
        let mut leads = BTreeMap::new();
        for (one, other) in &pairs {
            *leads.entry(one.task).or_default() += i64::from(one.passed) - i64::from(other.passed);
        }
        let count = |is: fn(&Result<'_>, &Result<'_>) -> bool| {
            pairs.iter().filter(|(one, other)| is(one, other)).count()
        };
        let mut comparison = Self {
            split: split.to_owned(),
            first: first.model.to_owned(),
            second: second.model.to_owned(),
            tasks: leads.len(),
            pairs: pairs.len(),
            only_first: count(|one, other| one.passed && !other.passed),
            only_second: count(|one, other| other.passed && !one.passed),
            p_value: (!pairs.is_empty())
                .then(|| sign_flip_p_value(&Vec::from_iter(leads.into_values()))),
            unlike_pairs: count(|one, other| one.conditions != other.conditions),
            sentence: String::new(),
        };
        comparison.sentence = comparison.conclude();
        comparison
    }

    fn conclude(&self) -> String {
        let Self { first, second, tasks, pairs, unlike_pairs, .. } = self;
        let Some(p_value) = self.p_value else {
            return format!(
                "{first} and {second} have no task and seed in common, so they cannot be compared."
            );
        };
        let (ahead, behind) =
            if self.only_first >= self.only_second { (first, second) } else { (second, first) };
        let finding = match p_value < LEVEL {
            true => format!("{ahead} does better than {behind}"),
            false => format!("The data cannot tell {first} and {second} apart"),
        };
        let p_value =
            if p_value < 0.001 { "p < 0.001".to_owned() } else { format!("p = {p_value:.3}") };
        let plural = if *tasks == 1 { "" } else { "s" };
        let warning = (*unlike_pairs > 0).then(|| {
            format!(
                " In {unlike_pairs} of {pairs} pairs, the hosts, budgets or protocols were unlike."
            )
        });
        format!("{finding} ({p_value}, {tasks} task{plural}).{}", warning.unwrap_or_default())
    }
}
