//! A trace as the conversation that it was.

use crate::results::record::{
    CommandResult, Event, Judgement, Protocol, ReplyForm, RunRecord, Spend, StoredRun,
};
use crate::results::report::{Run, Runs};
use crate::util::error::bad_input;
use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

/// The name under which a command stands as a call of a tool.
pub const TOOL: &str = "bash";

pub struct Transcript {
    pub record: RunRecord,
    pub ended: Timestamp,
    /// The system's and the task's. Absent if no VM started.
    pub prompts: Option<[String; 2]>,
    pub turns: Vec<Exchange>,
}

#[derive(Default)]
pub struct Exchange {
    pub time: Timestamp,
    pub reply: String,
    pub is_refused: bool,
    pub model_seconds: f64,
    pub spend: Spend,
    /// The arguments of the tool.
    pub command: Option<Value>,
    result: Option<CommandResult>,
    observation: Option<String>,
    pub verdicts: Vec<Judgement>,
}

impl Transcript {
    pub fn of(runs: &Runs, run: &Run) -> Result<Self> {
        let (results, id) = runs
            .trace_of(run)
            .ok_or_else(|| bad_input!("a run of {} has no trace", run.row.task))?;
        let stored = StoredRun::read(results, id).map_err(|error| bad_input!("{error:#}"))?;
        let record = stored
            .record()
            .ok_or_else(|| bad_input!("{}: its trace has no end", stored.folder.display()))?;
        let mut transcript =
            Self { ended: record.setup.started, record, prompts: None, turns: Vec::new() };
        for line in stored.lines {
            transcript.ended = line.time;
            if transcript.begins_a_turn_unseen(&line.event) {
                transcript.turns.push(Exchange { time: line.time, ..Exchange::default() });
            }
            match (line.event, transcript.turns.last_mut()) {
                (Event::Prompt { system, user, .. }, _) => {
                    transcript.prompts = Some([system, user])
                }
                (Event::ModelReply { text, form, duration_seconds, spend, .. }, _) => {
                    transcript.turns.push(Exchange {
                        time: line.time,
                        reply: text,
                        is_refused: form == ReplyForm::Refused,
                        model_seconds: duration_seconds,
                        spend,
                        ..Exchange::default()
                    })
                }
                (Event::Command { command, reason, .. }, Some(turn)) => {
                    turn.command = Some(json!({"command": command, "reason": reason}))
                }
                (Event::CommandResult(result), Some(turn)) => turn.result = Some(result),
                (Event::Observation { text }, Some(turn)) => turn.observation = Some(text),
                (Event::Verdict { judgement, .. }, Some(turn)) => turn.verdicts.push(judgement),
                _ => {}
            }
        }
        Ok(transcript)
    }

    /// Whether the harness made the model's calls, and so knows what they used.
    pub fn saw_the_model(record: &RunRecord) -> bool {
        record.setup.protocol == Protocol::Json
    }

    /// Outside the agent loop there are no replies, so a turn begins with whatever follows the last.
    fn begins_a_turn_unseen(&self, event: &Event) -> bool {
        !Self::saw_the_model(&self.record)
            && matches!(
                event,
                Event::Command { .. } | Event::Observation { .. } | Event::Verdict { .. }
            )
            && self.turns.last().is_none_or(|turn| turn.observation.is_some())
    }
}

impl Exchange {
    /// What the model was told. For the last command, which it never heard of, that is its output.
    pub fn outcome(&self) -> Option<String> {
        let output =
            || self.result.as_ref().map(|result| format!("{}{}", result.stdout, result.stderr));
        self.observation.clone().or_else(output)
    }
}
