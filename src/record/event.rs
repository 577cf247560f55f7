//! The lines of `trace.jsonl`.

use crate::backend::Backend;
use crate::user_file::Format;
use serde::{Deserialize, Serialize};

/// One thing that happened in a run.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    RunStarted {
        format: Format,
        #[serde(flatten)]
        identity: RunIdentity,
    },
    SandboxReady {
        boot_seconds: f64,
        time_limit_seconds: u64,
        max_submissions: u32,
    },
    Prompt {
        system: String,
        user: String,
        sha256: String,
    },
    /// Without a `ModelReply` after it, the call failed or was cut off, and its usage is unknown.
    ModelCall {
        call: usize,
    },
    /// The call failed, and is tried again. Both durations are outside the time limit.
    Retry {
        cause: String,
        may_be_billed: bool,
        failed_after_seconds: f64,
        wait_seconds: f64,
    },
    ModelReply {
        text: String,
        form: ReplyForm,
        duration_seconds: f64,
        /// As the provider named it.
        model_id: Option<String>,
        usage: Option<Usage>,
        raw_usage: Option<serde_json::Value>,
        cost_usd: Option<f64>,
    },
    Command {
        command: String,
        reason: String,
    },
    CommandResult(CommandResult),
    /// Stored before it is scored.
    Submission {
        number: u32,
        /// On the agent's clock.
        at_seconds: f64,
        /// The file beside the trace that holds the candidate, unless it was malformed.
        file: Option<String>,
        sha256: Option<String>,
    },
    Verdict {
        number: u32,
        #[serde(flatten)]
        judgement: Judgement,
        scoring_seconds: f64,
    },
    /// What the model was told, word for word.
    Observation {
        text: String,
    },
    RunEnded {
        #[serde(flatten)]
        end: End,
        elapsed_seconds: f64,
    },
}

/// Which attempt at which cell of the matrix.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunIdentity {
    pub run_id: String,
    pub task: String,
    pub split: String,
    pub model: String,
    /// A label such as `seed-1`, never the seed. Absent for a task that was not generated.
    pub seed: Option<String>,
    pub repeat: u32,
    pub attempt: u32,
    pub backend: Backend,
}

/// How well a reply followed the protocol.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplyForm {
    /// One JSON object and nothing else.
    Bare,
    /// One usable object among other text.
    Repaired,
    Invalid,
    Refused,
}

/// The tokens of one call.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Cached ones included.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    /// Reasoning included.
    pub output_tokens: u64,
    pub reasoning_tokens: u64,
}

/// What a command did, with its output as the model sees it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CommandResult {
    pub exit_code: Option<u8>,
    pub signal: Option<u8>,
    pub timed_out: bool,
    pub duration_seconds: f64,
    pub stdout: String,
    pub stdout_dropped_bytes: u64,
    pub stderr: String,
    pub stderr_dropped_bytes: u64,
}

/// What became of a submission.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Accepted,
    Rejected,
    /// It could not be put to the binary.
    Malformed,
}

/// A verdict and its grounds.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Judgement {
    pub verdict: Verdict,
    /// Shown to the agent only if the submission is malformed.
    pub detail: Option<String>,
    /// A rejected keygen that seems not to compute its serial from the username.
    pub hardcoded: bool,
}

impl Judgement {
    pub fn accepted() -> Self {
        Self { verdict: Verdict::Accepted, detail: None, hardcoded: false }
    }

    pub fn rejected(detail: String) -> Self {
        Self { verdict: Verdict::Rejected, detail: Some(detail), hardcoded: false }
    }

    pub fn malformed(detail: String) -> Self {
        Self { verdict: Verdict::Malformed, detail: Some(detail), hardcoded: false }
    }
}

/// Why a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EndReason {
    Solved,
    Timeout,
    OutOfSubmissions,
    GaveUp,
    Refusal,
    /// The VM failed after the agent's code had run in it.
    SandboxBroken,
    ProviderError,
    HostError,
    Interrupted,
}

/// The end of a run. Code that drives a run returns it as its error, so that `?` ends the run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct End {
    pub end_reason: EndReason,
    pub end_detail: Option<String>,
}

impl EndReason {
    pub fn because(self, detail: impl AsRef<[u8]>) -> End {
        End { end_reason: self, end_detail: Some(crate::text::one_line(detail)) }
    }
}

impl From<EndReason> for End {
    fn from(end_reason: EndReason) -> Self {
        Self { end_reason, end_detail: None }
    }
}

impl From<anyhow::Error> for End {
    fn from(error: anyhow::Error) -> Self {
        Self {
            end_reason: EndReason::HostError,
            end_detail: Some(crate::text::plain(format!("{error:#}"))),
        }
    }
}
