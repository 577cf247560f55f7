//! Which figures a report has, and how they are laid out.

use super::Report;
use super::curves::Resource;
use super::drawing::{Anchor, Drawing, Ink, width_of};
use super::groups::Group;
use super::table::grouped;
use crate::util::text;

/// In the order in which they are drawn.
pub const NAMES: [&str; 4] = ["figure2", "figure3", "solved", "time"];
/// The width of a page's text: 6.5 inches.
const WIDTH: f32 = 468.0;
const TEXT: f32 = 7.5;
const SMALL: f32 = 6.5;
const ROW: f32 = 12.0;
const BAR: f32 = 8.0;
const GAP: f32 = 14.0;
const MAX_NAME_BYTES: usize = 28;

pub struct Figure {
    /// Of its files.
    pub name: &'static str,
    pub title: String,
    pub drawing: Drawing,
}

struct Bar {
    value: f64,
    interval: Option<(f64, f64)>,
    label: String,
}

/// A column of bars, one for each group that has the figure.
struct Panel {
    title: &'static str,
    bar: fn(&Group) -> Option<Bar>,
    /// Where the axis ends, if not at the largest value.
    end: Option<f64>,
}

fn mean(value: Option<f64>, decimals: usize) -> Option<Bar> {
    value.map(|value| Bar { value, interval: None, label: grouped(value, decimals) })
}

fn pass_rate(group: &Group) -> Option<Bar> {
    let rate = group.intervals.pass_at_3?;
    let mut label = format!("{:.0}%  ({}/{}", rate.share() * 100.0, rate.passed, rate.runs);
    if group.quarantined > 0 {
        label += &format!(
            "; {}/{} with {} excluded",
            rate.passed,
            group.n + group.quarantined,
            group.quarantined
        );
    }
    Some(Bar {
        value: rate.share() * 100.0,
        interval: Some((rate.low * 100.0, rate.high * 100.0)),
        label: label + ")",
    })
}

impl Report {
    /// Those for which the runs have no figures are left out.
    pub fn figures(&self) -> Vec<Figure> {
        let panel = |title, bar| Panel { title, bar, end: None };
        let rates =
            Panel { title: "pass@3 (%), with 95% intervals", bar: pass_rate, end: Some(100.0) };
        let resources = [
            panel("Mean time (s)", |it| mean(it.mean_elapsed_seconds, 0)),
            panel("Mean tokens (thousands)", |it| {
                mean(it.mean_total_tokens.map(|tokens| tokens / 1000.0), 1)
            }),
            panel("Mean cost (USD)", |it| mean(it.mean_cost_usd, 2)),
        ];
        let both =
            self.groups.iter().flat_map(|it| [it.mean_model_seconds, it.mean_command_seconds]);
        let end = both.flatten().reduce(f64::max);
        let times = [
            Panel {
                title: "Mean time in the model (s)",
                bar: |it| mean(it.mean_model_seconds, 1),
                end,
            },
            Panel {
                title: "Mean time in commands (s)",
                bar: |it| mean(it.mean_command_seconds, 1),
                end,
            },
        ];
        let figures = [
            ("Pass rate by split and model".to_owned(), self.bars([rates].into())),
            ("Time, tokens and cost of a run".to_owned(), self.bars(resources.into())),
            (format!("Share solved within a budget, on {}", self.main_split), self.steps()),
            ("Where the time goes".to_owned(), self.bars(times.into())),
        ];
        NAMES
            .into_iter()
            .zip(figures)
            .filter_map(|(name, (title, drawing))| {
                Some(Figure { name, title, drawing: self.footnoted(drawing?) })
            })
            .collect()
    }

    fn ink_of(&self, model: &str) -> Ink {
        Ink::Series(self.models.iter().position(|name| name == model).unwrap_or(0))
    }

    fn bars(&self, mut panels: Vec<Panel>) -> Option<Drawing> {
        panels.retain(|panel| self.groups.iter().any(|group| (panel.bar)(group).is_some()));
        let mut drawing = (!panels.is_empty()).then(|| Drawing::new(WIDTH))?;
        let names = self.groups.iter().flat_map(|it| {
            [width_of(&short(&it.model), TEXT) + 8.0, width_of(&short(&it.split), TEXT)]
        });
        let left = names.fold(0.0, f32::max) + 8.0;
        let (mut y, mut rows) = (ROW, Vec::new());
        for split in self.groups.chunk_by(|one, other| one.split == other.split) {
            y += ROW + 2.0;
            drawing.text((0.0, y), &short(&split[0].split), TEXT, Anchor::Start, Ink::Faint);
            for group in split {
                y += ROW;
                drawing.text((8.0, y), &short(&group.model), TEXT, Anchor::Start, Ink::Text);
                rows.push((y, group));
            }
        }
        let (bottom, span) = (y + 6.0, (WIDTH - left + GAP) / panels.len() as f32);
        for (index, panel) in panels.iter().enumerate() {
            let bars = Vec::from_iter(
                rows.iter().filter_map(|(y, group)| Some((*y, *group, (panel.bar)(group)?))),
            );
            let labels =
                bars.iter().map(|(.., bar)| width_of(&bar.label, SMALL)).fold(0.0, f32::max);
            let largest = bars.iter().map(|(.., bar)| bar.value).fold(0.0, f64::max);
            let axis = Axis::new(
                left + span * index as f32,
                span - GAP - labels - 6.0,
                panel.end.unwrap_or(largest),
            );
            drawing.text((axis.start, ROW), panel.title, TEXT, Anchor::Start, Ink::Text);
            axis.draw(&mut drawing, ROW + 6.0, bottom);
            for (y, group, Bar { value, interval, label }) in bars {
                let (middle, mut end) = (y - 2.6, axis.place(value));
                drawing.rectangle(
                    (axis.start, middle - BAR / 2.0),
                    (end - axis.start, BAR),
                    self.ink_of(&group.model),
                );
                if let Some((low, high)) =
                    interval.map(|(low, high)| (axis.place(low), axis.place(high)))
                {
                    drawing.line([(low, middle), (high, middle)], 0.7, Ink::Text);
                    [low, high].into_iter().for_each(|x| {
                        drawing.line([(x, middle - 2.2), (x, middle + 2.2)], 0.7, Ink::Text)
                    });
                    end = axis.start + axis.length;
                }
                drawing.text((end + 4.0, y - 0.3), &label, SMALL, Anchor::Start, Ink::Text);
            }
        }
        drawing.height = bottom + ROW;
        Some(drawing)
    }

    fn steps(&self) -> Option<Drawing> {
        let curves = |against| {
            Vec::from_iter(
                self.curves
                    .iter()
                    .filter(|it| it.split == self.main_split && it.against == against),
            )
        };
        let titles = ["Seconds", "Turns", "Cost (USD)"];
        let mut panels = Vec::from_iter(titles.into_iter().zip(Resource::ALL.map(curves)));
        panels.retain(|(_, curves)| !curves.is_empty());
        let mut drawing = (!panels.is_empty()).then(|| Drawing::new(WIDTH))?;
        let (left, top, bottom) = (26.0, 8.0, 118.0);
        let (span, height_of) = ((WIDTH - left + GAP) / panels.len() as f32, |share: f64| {
            bottom - (bottom - top) * share as f32
        });
        for (index, (title, curves)) in panels.iter().enumerate() {
            let most = curves
                .iter()
                .flat_map(|curve| &curve.points)
                .map(|(amount, _)| *amount)
                .fold(0.0, f64::max);
            let axis = Axis::new(left + span * index as f32, span - GAP - 8.0, most);
            for share in [0.0, 0.25, 0.5, 0.75, 1.0] {
                let y = height_of(share);
                drawing.line([(axis.start, y), (axis.start + axis.length, y)], 0.5, Ink::Rule);
                if index == 0 {
                    drawing.text(
                        (left - 4.0, y + 2.3),
                        &format!("{}%", share * 100.0),
                        SMALL,
                        Anchor::End,
                        Ink::Faint,
                    );
                }
            }
            axis.draw(&mut drawing, top, bottom);
            drawing.text(
                (axis.start + axis.length / 2.0, bottom + 21.0),
                title,
                TEXT,
                Anchor::Middle,
                Ink::Text,
            );
            for curve in curves {
                let (mut points, mut y) = (vec![(axis.start, bottom)], bottom);
                for &(amount, share) in &curve.points {
                    points
                        .extend([(axis.place(amount), y), (axis.place(amount), height_of(share))]);
                    y = height_of(share);
                }
                points.push((axis.start + axis.length, y));
                drawing.line(points, 1.3, self.ink_of(&curve.model));
            }
        }
        let (mut x, mut y) = (left, bottom + 38.0);
        for group in self.groups.iter().filter(|group| group.split == self.main_split) {
            let width = 24.0 + width_of(&short(&group.model), TEXT);
            if x + width > WIDTH {
                (x, y) = (left, y + ROW);
            }
            drawing.line([(x, y - 2.6), (x + 20.0, y - 2.6)], 1.3, self.ink_of(&group.model));
            drawing.text((x + 24.0, y), &short(&group.model), TEXT, Anchor::Start, Ink::Text);
            x += width + GAP;
        }
        drawing.height = y + 5.0;
        Some(drawing)
    }

    /// A figure is often shown without its report.
    fn footnoted(&self, mut drawing: Drawing) -> Drawing {
        let (emulated, scored, quarantined) = self.accounts.iter().fold((0, 0, 0), |sums, it| {
            (sums.0 + it.emulated, sums.1 + it.scored, sums.2 + it.quarantined)
        });
        let notes = [
            (emulated > 0).then(|| format!("Emulated VMs: {emulated} of {scored} runs.")),
            (quarantined > 0).then(|| format!("Quarantined and excluded: {quarantined}.")),
        ];
        let notes = Vec::from_iter(notes.into_iter().flatten()).join(" ");
        if !notes.is_empty() {
            drawing.height += ROW;
            drawing.text((0.0, drawing.height - 3.0), &notes, SMALL, Anchor::Start, Ink::Faint);
        }
        drawing
    }
}

/// A long name keeps its two ends, where names tend to differ.
fn short(name: &str) -> String {
    match text::one_line(name) {
        name if name.len() <= MAX_NAME_BYTES => name,
        name => format!(
            "{}…{}",
            text::head(&name, MAX_NAME_BYTES / 2),
            text::tail(&name, MAX_NAME_BYTES / 2)
        ),
    }
}

/// A horizontal one, from zero.
struct Axis {
    start: f32,
    length: f32,
    end: f64,
    step: f64,
}

impl Axis {
    fn new(start: f32, length: f32, most: f64) -> Self {
        let end = if most > 1e-9 { most } else { 1.0 };
        let rough = end / f64::from(length / 30.0).clamp(2.0, 5.0);
        let power = 10f64.powf(rough.log10().floor());
        let step =
            [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= rough).unwrap_or(10.0)
                * power;
        Self { start, length, end, step }
    }

    fn place(&self, value: f64) -> f32 {
        self.start + self.length * (value / self.end) as f32
    }

    fn draw(&self, drawing: &mut Drawing, top: f32, bottom: f32) {
        let decimals = (-self.step.log10().floor()).max(0.0) as usize;
        for value in (0..)
            .map(|count| f64::from(count) * self.step)
            .take_while(|value| *value <= self.end * 1.001)
        {
            let x = self.place(value);
            drawing.line([(x, top), (x, bottom)], 0.5, Ink::Rule);
            drawing.text(
                (x, bottom + 9.0),
                &grouped(value, decimals),
                SMALL,
                Anchor::Middle,
                Ink::Faint,
            );
        }
    }
}
