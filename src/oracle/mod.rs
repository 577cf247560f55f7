//! Scores a candidate by running the original binary in a pristine VM.
//!
//! The host decides, from the exit status and the output. A keygen is the agent's code, so it runs
//! in a VM of its own, which holds no task; only the serials that it prints reach the checker.

mod checker;
mod controls;
mod definition;
mod invocation;
mod keygen;
mod rules;
mod usernames;

pub use controls::ControlResult;

use crate::error::Blame;
use crate::record::{Judgement, Verdict};
use crate::sandbox::Sandboxes;
use crate::task::{SubmissionKind, Task};
use crate::{digest, user_file};
use anyhow::Result;
use definition::Definition;
use invocation::Answer;

const DEFINITION_FILE: &str = "oracle.yaml";

/// What is submitted: a password's bytes, or a file's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Candidate {
    pub kind: SubmissionKind,
    pub bytes: Vec<u8>,
}

/// A task, with the private rules that score it.
#[derive(Debug)]
pub struct Oracle {
    task: Task,
    definition: Definition,
    /// The hidden usernames of a keygen task.
    usernames: Vec<String>,
    digest: String,
}

impl Oracle {
    pub fn load(task: Task) -> Result<Self> {
        let path = task.private_folder.join(DEFINITION_FILE);
        let text = user_file::read_text(&path)?;
        let definition =
            Definition::parse(&text, task.metadata.submission).blame(path.display())?;
        let digest = digest::of_bytes(&text);
        let usernames =
            definition.usernames.as_ref().map(|usernames| usernames::resolve(usernames, &digest));
        let usernames = usernames.transpose().blame(path.display())?.unwrap_or_default();
        Ok(Self { task, definition, usernames, digest })
    }

    pub fn task(&self) -> &Task {
        &self.task
    }

    /// The digest of `oracle.yaml`.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// How long a keygen may take over one username.
    pub fn keygen_timeout_seconds(&self) -> u64 {
        self.definition.keygen_timeout_seconds
    }

    /// An error means that the host failed, and says nothing about the candidate.
    pub async fn score(&self, sandboxes: &Sandboxes, candidate: &Candidate) -> Result<Judgement> {
        let wanted = self.task.metadata.submission;
        if candidate.kind != wanted {
            return Ok(Judgement::malformed(format!(
                "this task takes the type {wanted}, not {}",
                candidate.kind
            )));
        }
        let answer = match candidate.kind {
            SubmissionKind::Password => Answer::Password(candidate.bytes.clone()),
            SubmissionKind::Artifact => Answer::Artifact(candidate.bytes.clone()),
            SubmissionKind::Keygen => return self.score_keygen(sandboxes, &candidate.bytes).await,
        };
        self.score_answer(sandboxes, answer).await
    }

    async fn score_answer(&self, sandboxes: &Sandboxes, answer: Answer) -> Result<Judgement> {
        if let Err(problem) = self.definition.admit(&answer) {
            return Ok(Judgement::malformed(problem));
        }
        checker::check(sandboxes, &self.task, &self.definition, &[answer]).await
    }

    async fn score_keygen(&self, sandboxes: &Sandboxes, script: &[u8]) -> Result<Judgement> {
        let output = keygen::run(sandboxes, script, &self.usernames, &self.definition).await?;
        let judgement = match output.answers {
            Ok(answers) => {
                checker::check(sandboxes, &self.task, &self.definition, &answers).await?
            }
            // Not `malformed`: what the keygen did with a hidden username is not for the agent to hear.
            Err(problem) => Judgement::rejected(problem),
        };
        let hardcoded = output.looks_hardcoded && judgement.verdict == Verdict::Rejected;
        Ok(Judgement { hardcoded, ..judgement })
    }
}
