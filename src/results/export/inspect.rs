//! Inspect's JSON logs, version 2: one for each model on the generated tasks, and on each other split.
//!
//! A task and seed is a sample, and a repeat is an epoch. A quarantined run has an error and no score.

use super::transcript::{Call, Exchange, Transcript};
use crate::results::record::{EndReason, Outcome, RunRecord, SCORED_SUBMISSIONS, Usage};
use crate::results::report::{Group, Report, Run, Runs, is_part, splits_of};
use crate::util::{digest, files, text};
use anyhow::Result;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::path::Path;

const SCORER: &str = "oracle";
const DEPTH_SCORER: &str = "milestones";

pub fn write(runs: &Runs, out: &Path) -> Result<()> {
    let report = Report::of(runs)?;
    for group in report.groups.iter().filter(|group| !is_part(&group.split)) {
        let belongs = |Run { row, is_superseded, .. }: &&Run| {
            !is_superseded
                && *row.model == group.model
                && splits_of(row).any(|split| split == group.split)
        };
        write_log(
            runs,
            group,
            &Vec::from_iter(runs.all.iter().filter(belongs)),
            &report.notes,
            out,
        )?;
    }
    Ok(())
}

/// Traces are read twice and one at a time, since all together could fill the memory.
fn write_log(runs: &Runs, group: &Group, own: &[&Run], notes: &[String], out: &Path) -> Result<()> {
    let (mut started, mut ended) = (jiff::Timestamp::MAX, jiff::Timestamp::MIN);
    let (mut usage, mut cost, mut ids, mut epochs) = (Usage::default(), None, BTreeSet::new(), 1);
    for run in own {
        let Transcript { record, ended: end, .. } = Transcript::of(runs, run)?;
        (started, ended, usage) =
            (started.min(record.setup.started), ended.max(end), usage.plus(record.usage));
        cost = record.cost_usd.map(|more| more + cost.unwrap_or(0.0)).or(cost);
        epochs = epochs.max(record.setup.identity.repeat);
        ids.insert(sample_id(&record));
    }
    let id = &digest::of_parts([&group.model, &group.split, &started.to_string()])[..22];
    // Inspect splits a file's name at underscores.
    let task = format!("crackmebench-{}", text::plain_name(&group.split).replace('_', "-"));
    let metric = |(name, value): (&'static str, Option<f64>)| {
        Some((name, json!({"name": name, "value": value?})))
    };
    let interval = group.intervals.pass_at_3;
    let metrics = [
        ("accuracy", group.pass_at_3),
        ("low_95", interval.map(|rate| rate.low)),
        ("high_95", interval.map(|rate| rate.high)),
        ("pass_at_1", group.pass_at_1),
    ];
    let mut scores = vec![
        json!({"name": SCORER, "scorer": SCORER, "metrics": Value::from_iter(metrics.into_iter().filter_map(metric))}),
    ];
    scores.extend(group.intervals.milestones_reached.map(|depth| {
        let metrics = [
            ("mean", depth.mean),
            ("low_95", depth.interval.low),
            ("high_95", depth.interval.high),
        ];
        let metrics = metrics.into_iter().filter_map(|(name, value)| metric((name, Some(value))));
        json!({"name": DEPTH_SCORER, "scorer": DEPTH_SCORER, "metrics": Value::from_iter(metrics)})
    }));
    let header = [
        ("version", json!(2)),
        ("status", json!("success")),
        (
            "eval",
            json!({
                "eval_id": id, "run_id": id, "task_id": id, "created": started, "task": task, "model": group.model,
                "dataset": {"name": group.split, "samples": ids.len(), "sample_ids": ids},
                "config": {"epochs": epochs},
                "metadata": {"quarantined": group.quarantined, "emulated": group.emulated, "notes": notes},
            }),
        ),
        ("plan", json!({"steps": [{"solver": "crackmebench"}]})),
        (
            "results",
            json!({
                "total_samples": own.len(),
                "completed_samples": group.n,
                "scores": scores,
            }),
        ),
        (
            "stats",
            json!({"started_at": started, "completed_at": ended, "model_usage": usage_by_model(&group.model, usage, cost)}),
        ),
    ];
    let name = format!("{}_{task}_{id}.json", started.strftime("%Y-%m-%dT%H-%M-%S+00-00"));
    // The reader of headers stops at the samples, so the order of the keys matters.
    files::write_with(&out.join(name), |file| {
        write!(file, "{{")?;
        header.iter().try_for_each(|(key, value)| writeln!(file, "\"{key}\": {value},"))?;
        write!(file, "\"samples\": [")?;
        for (index, run) in own.iter().enumerate() {
            write!(
                file,
                "{}\n{}",
                if index == 0 { "" } else { "," },
                sample(Transcript::of(runs, run)?)
            )?;
        }
        Ok(writeln!(file, "]}}")?)
    })
}

fn sample_id(record: &RunRecord) -> String {
    let identity = &record.setup.identity;
    identity
        .seed
        .as_ref()
        .map_or_else(|| identity.task.clone(), |seed| format!("{}~{seed}", identity.task))
}

/// Empty if nothing is known, since zeros would pass for a measurement.
fn usage_by_model(model: &str, usage: Usage, cost_usd: Option<f64>) -> Value {
    let is_known = usage.total() > 0 || cost_usd.is_some();
    Value::from_iter(is_known.then(|| (model, tokens(usage, cost_usd))))
}

/// Here the input leaves out what was read from a cache, or written to one.
fn tokens(usage: Usage, cost_usd: Option<f64>) -> Value {
    json!({
        "input_tokens": usage.input_tokens.saturating_sub(usage.cached_tokens).saturating_sub(usage.cache_write_tokens),
        "input_tokens_cache_read": usage.cached_tokens,
        "input_tokens_cache_write": usage.cache_write_tokens,
        "output_tokens": usage.output_tokens,
        "reasoning_tokens": usage.reasoning_tokens,
        "total_tokens": usage.total(),
        "total_cost": cost_usd,
    })
}

fn sample(Transcript { record, ended, prompts, turns }: Transcript) -> Value {
    let ([system, task], model) = (prompts.unwrap_or_default(), &record.setup.identity.model);
    let mut messages = vec![
        json!({"role": "system", "content": system}),
        json!({"role": "user", "content": task}),
    ];
    let (mut events, mut output, mut shown) = (Vec::new(), json!({}), 0);
    for (turn, number) in turns.iter().zip(1..) {
        let calls = turn.calls(number);
        let message = describe_reply(turn, &calls);
        output = describe_output(model, turn, &message);
        // Only what is new, or a log would grow with the square of its turns.
        events.extend(Transcript::saw_the_model(&record).then(|| json!({
            "event": "model", "timestamp": turn.time, "model": model, "input": messages[shown..],
            "tools": [], "tool_choice": "auto", "config": {}, "output": output,
        })));
        messages.push(message);
        shown = messages.len();
        if calls.is_empty() {
            messages.extend(turn.outcome().map(|told| json!({"role": "user", "content": told})));
        }
        for Call { id, name, arguments, result } in calls {
            let result = result.unwrap_or_default();
            events.push(json!({"event": "tool", "timestamp": turn.time, "id": id, "function": name, "arguments": arguments, "result": result}));
            messages.push(
                json!({"role": "tool", "tool_call_id": id, "function": name, "content": result}),
            );
        }
    }
    let mut sample = json!({
        "id": sample_id(&record), "epoch": record.setup.identity.repeat, "input": task, "target": "",
        "messages": messages, "output": output, "metadata": record, "limit": limit(&record),
        "model_usage": usage_by_model(model, record.usage, record.cost_usd),
        "total_time": ended.duration_since(record.setup.started).as_secs_f64(), "working_time": record.elapsed_seconds,
    });
    let reason = text::name_of(record.end.end_reason);
    if record.outcome == Outcome::Quarantined {
        let message = format!(
            "quarantined: {reason}: {}",
            record.end.end_detail.as_deref().unwrap_or_default()
        );
        sample["error"] = json!({"message": message, "traceback": "", "traceback_ansi": ""});
    } else {
        let value =
            if record.passed_on.is_some_and(|number| u64::from(number) <= SCORED_SUBMISSIONS) {
                "C"
            } else {
                "I"
            };
        sample["scores"] = json!({SCORER: {"value": value, "explanation": reason}});
        if let Some(reached) = record.milestones_reached {
            sample["scores"][DEPTH_SCORER] = json!({"value": reached});
        }
        events
            .push(json!({"event": "score", "timestamp": ended, "score": sample["scores"][SCORER]}));
    }
    sample["events"] = events.into();
    sample
}

fn describe_reply(turn: &Exchange, calls: &[Call]) -> Value {
    let content = match &turn.details.reasoning {
        Some(reasoning) => json!([
            {"type": "reasoning", "reasoning": reasoning},
            {"type": "text", "text": turn.reply},
        ]),
        None => json!(turn.reply),
    };
    let describe =
        |call: &Call| json!({"id": call.id, "function": call.name, "arguments": call.arguments});
    let calls = (!calls.is_empty()).then(|| Value::from_iter(calls.iter().map(describe)));
    json!({"role": "assistant", "content": content, "tool_calls": calls})
}

fn describe_output(model: &str, turn: &Exchange, message: &Value) -> Value {
    let stop_reason = match message["tool_calls"] {
        _ if turn.is_refused => "content_filter",
        _ if turn.details.cut => "max_tokens",
        Value::Null => "stop",
        _ => "tool_calls",
    };
    let usage = turn.spend.usage.map(|usage| tokens(usage, turn.spend.cost_usd));
    json!({"model": model, "choices": [{"message": message, "stop_reason": stop_reason}], "usage": usage, "time": turn.model_seconds, "metadata": {"stop_reason": turn.details.stop_reason}})
}

fn limit(record: &RunRecord) -> Option<Value> {
    let budget = record.setup.budget;
    let (kind, limit) = match record.end.end_reason {
        EndReason::Timeout => ("working", budget.time_limit_seconds),
        EndReason::OutOfTokens => ("token", budget.token_limit?),
        EndReason::OutOfTurns => ("turn", budget.turn_limit?.into()),
        _ => return None,
    };
    Some(json!({"type": kind, "limit": limit}))
}
