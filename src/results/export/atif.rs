//! ATIF trajectories, one for each attempt. Version 1.6 covers text, and older readers take it.

use super::transcript::{Call, Exchange, Transcript};
use crate::results::report::Runs;
use crate::util::files;
use anyhow::Result;
use serde_json::{Value, json};
use std::path::Path;

pub fn write(runs: &Runs, out: &Path) -> Result<()> {
    for run in &runs.all {
        let Transcript { record, prompts, turns, .. } = Transcript::of(runs, run)?;
        // There must be a step, even if the run never had a prompt.
        let opening = ["system", "user"].into_iter().zip(prompts.unwrap_or_default());
        let opening = opening.map(|(source, message)| json!({"source": source, "message": message, "timestamp": record.setup.started}));
        let mut steps = Vec::from_iter(
            opening.chain(turns.iter().zip(1..).map(|(turn, number)| step(turn, number))),
        );
        steps.iter_mut().zip(1..).for_each(|(step, id): (_, u32)| step["step_id"] = id.into());
        let usage = Transcript::saw_the_model(&record).then_some(record.usage);
        let trajectory = json!({
            "schema_version": "ATIF-v1.6",
            "session_id": record.setup.identity.run_id,
            "agent": {"name": "crackmebench", "version": record.setup.platform.harness_version, "model_name": run.row.model},
            "final_metrics": {
                "total_prompt_tokens": usage.map(|usage| usage.input_tokens),
                "total_completion_tokens": usage.map(|usage| usage.output_tokens),
                "total_cached_tokens": usage.map(|usage| usage.cached_tokens),
                "total_cost_usd": record.cost_usd,
                "total_steps": steps.len(),
            },
            "steps": steps,
            "extra": {"record": record, "superseded": run.is_superseded},
        });
        // Reading its trace has shown that this is the name of a folder.
        let name = run.row.run_id.as_deref().unwrap_or_default();
        files::write_json(&out.join(format!("{name}.json")), &trajectory)?;
    }
    Ok(())
}

fn step(turn: &Exchange, number: u32) -> Value {
    let calls = turn.calls(number);
    let answered = calls.first().map(|call| &call.id);
    let describe = |Call { id, name, arguments, .. }: &Call| json!({"tool_call_id": id, "function_name": name, "arguments": arguments});
    let usage = turn.spend.usage;
    json!({
        "source": "agent",
        "timestamp": turn.time,
        "message": turn.reply,
        "tool_calls": answered.map(|_| Value::from_iter(calls.iter().map(describe))),
        "reasoning_content": turn.details.reasoning,
        "observation": turn.outcome().map(|content| json!({"results": [{"source_call_id": answered, "content": content}]})),
        "metrics": {
            "prompt_tokens": usage.map(|usage| usage.input_tokens),
            "completion_tokens": usage.map(|usage| usage.output_tokens),
            "cached_tokens": usage.map(|usage| usage.cached_tokens),
            "cost_usd": turn.spend.cost_usd,
        },
        "extra": {"verdicts": turn.verdicts, "stop_reason": turn.details.stop_reason},
    })
}
