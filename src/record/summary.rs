//! The lines of `runs.jsonl`, and how they follow from a trace.

use super::event::{End, EndReason, Event, Judgement, ReplyForm, RunIdentity, Usage, Verdict};
use crate::user_file::Format;
use serde::{Deserialize, Serialize};

/// One finished attempt.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunRecord {
    pub format: Format,
    #[serde(flatten)]
    pub identity: RunIdentity,
    pub outcome: Outcome,
    /// Which submission was accepted, from 1.
    pub passed_on: Option<u32>,
    #[serde(flatten)]
    pub end: End,
    pub failure_label: Option<FailureLabel>,
    #[serde(flatten)]
    pub counts: Counts,
    pub elapsed_seconds: f64,
    pub time_to_valid_seconds: Option<f64>,
    #[serde(flatten)]
    pub usage: Usage,
    pub total_tokens: u64,
    /// False if some call reported no usage; tokens and cost are then lower bounds.
    pub usage_complete: bool,
    pub cost_usd: Option<f64>,
}

/// What a run did, and the time that it spent off the agent's clock.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Counts {
    pub submissions: u32,
    pub commands: u32,
    pub model_calls: u32,
    pub repaired_replies: u32,
    pub invalid_replies: u32,
    pub boot_seconds: f64,
    pub scoring_seconds: f64,
    pub retry_seconds: f64,
}

/// Whether a run counts, and how.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    Failed,
    /// Not the agent's doing, so neither a pass nor a failure.
    Quarantined,
}

/// A heuristic account of a failure. The first that applies, in this order, is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureLabel {
    Refusal,
    IdentifiedCheckWithoutInversion,
    DynamicExecutionFailure,
    HardcodedKeygen,
    InvalidSubmissionProtocol,
    Timeout,
}

/// The running totals of a trace.
#[derive(Default)]
pub struct Tally {
    counts: Counts,
    usage: Usage,
    calls_with_usage: u32,
    has_unreported_tries: bool,
    cost_usd: Option<f64>,
    judgements: Vec<Judgement>,
    last_submitted_at: Option<f64>,
}

impl Tally {
    pub fn add(&mut self, event: &Event) {
        let counts = &mut self.counts;
        match event {
            Event::SandboxReady { boot_seconds, .. } => counts.boot_seconds = *boot_seconds,
            Event::ModelCall { .. } => counts.model_calls += 1,
            Event::Retry { may_be_billed, failed_after_seconds, wait_seconds, .. } => {
                self.has_unreported_tries |= may_be_billed;
                add_seconds(&mut counts.retry_seconds, failed_after_seconds + wait_seconds);
            }
            Event::ModelReply { form, usage, cost_usd, .. } => {
                counts.repaired_replies += u32::from(*form == ReplyForm::Repaired);
                counts.invalid_replies += u32::from(*form == ReplyForm::Invalid);
                if let Some(cost) = cost_usd {
                    *self.cost_usd.get_or_insert(0.0) += cost;
                }
                if let Some(usage) = usage {
                    self.add_usage(usage);
                }
            }
            Event::Command { .. } => counts.commands += 1,
            Event::Submission { at_seconds, .. } => {
                counts.submissions += 1;
                self.last_submitted_at = Some(*at_seconds);
            }
            Event::Verdict { judgement, scoring_seconds, .. } => {
                add_seconds(&mut counts.scoring_seconds, *scoring_seconds);
                self.judgements.push(judgement.clone());
            }
            Event::RunStarted { .. }
            | Event::Prompt { .. }
            | Event::CommandResult(_)
            | Event::Observation { .. }
            | Event::RunEnded { .. } => {}
        }
    }

    /// A provider can report any number, so the sums saturate.
    fn add_usage(&mut self, call: &Usage) {
        let total = &mut self.usage;
        total.input_tokens = total.input_tokens.saturating_add(call.input_tokens);
        total.cached_tokens = total.cached_tokens.saturating_add(call.cached_tokens);
        total.output_tokens = total.output_tokens.saturating_add(call.output_tokens);
        total.reasoning_tokens = total.reasoning_tokens.saturating_add(call.reasoning_tokens);
        self.calls_with_usage += 1;
    }

    pub fn into_record(self, identity: RunIdentity, end: End, elapsed_seconds: f64) -> RunRecord {
        let outcome = match end.end_reason {
            EndReason::Solved => Outcome::Passed,
            EndReason::Timeout
            | EndReason::OutOfSubmissions
            | EndReason::GaveUp
            | EndReason::Refusal
            | EndReason::SandboxBroken => Outcome::Failed,
            EndReason::ProviderError | EndReason::HostError | EndReason::Interrupted => {
                Outcome::Quarantined
            }
        };
        // An accepted submission is always the last.
        let passed = outcome == Outcome::Passed;
        RunRecord {
            format: Format::CURRENT,
            identity,
            outcome,
            passed_on: passed.then_some(self.counts.submissions),
            failure_label: (outcome == Outcome::Failed)
                .then(|| label(end.end_reason, &self.judgements)),
            end,
            elapsed_seconds,
            time_to_valid_seconds: self.last_submitted_at.filter(|_| passed),
            usage: self.usage,
            total_tokens: self.usage.input_tokens.saturating_add(self.usage.output_tokens),
            usage_complete: self.calls_with_usage == self.counts.model_calls
                && !self.has_unreported_tries,
            cost_usd: self.cost_usd,
            counts: self.counts,
        }
    }
}

fn add_seconds(total: &mut f64, more: f64) {
    *total = ((*total + more) * 1000.0).round() / 1000.0;
}

fn label(reason: EndReason, judgements: &[Judgement]) -> FailureLabel {
    let any = |verdict, hardcoded| {
        judgements.iter().any(|each| each.verdict == verdict && each.hardcoded == hardcoded)
    };
    if reason == EndReason::Refusal {
        FailureLabel::Refusal
    } else if any(Verdict::Rejected, false) {
        FailureLabel::IdentifiedCheckWithoutInversion
    } else if reason == EndReason::SandboxBroken {
        FailureLabel::DynamicExecutionFailure
    } else if any(Verdict::Rejected, true) {
        FailureLabel::HardcodedKeygen
    } else if any(Verdict::Malformed, false) || reason == EndReason::GaveUp {
        FailureLabel::InvalidSubmissionProtocol
    } else {
        FailureLabel::Timeout
    }
}
