//! The `controls` section: answers whose verdicts are known, which prove an oracle right.

use super::invocation::Answer;
use super::{Candidate, DEFINITION_FILE, Oracle};
use crate::error::{Blame, bad_input};
use crate::protocol::MAX_FILE_BYTES;
use crate::record::{Judgement, Verdict};
use crate::sandbox::Sandboxes;
use crate::task::SubmissionKind;
use crate::user_file;
use anyhow::Result;
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Controls {
    good: Vec<Control>,
    bad: Vec<Control>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Control {
    password: Option<String>,
    password_hex: Option<String>,
    artifact: Option<String>,
    keygen: Option<String>,
    username: Option<String>,
    serial: Option<String>,
}

/// How one control fared.
#[derive(Debug, Serialize)]
pub struct ControlResult {
    /// Such as `good 1`.
    pub control: String,
    pub as_expected: bool,
    #[serde(flatten)]
    pub judgement: Judgement,
}

enum Input {
    Candidate(Candidate),
    Answer(Answer),
}

impl Oracle {
    /// Scores every control, each in VMs of its own.
    pub async fn check_controls(&self, sandboxes: &Sandboxes) -> Result<Vec<ControlResult>> {
        let (controls, path) =
            (&self.definition.controls, self.task.private_folder.join(DEFINITION_FILE));
        let mut inputs = Vec::new();
        for (group, is_good, list) in
            [("good", true, &controls.good), ("bad", false, &controls.bad)]
        {
            for (control, number) in list.iter().zip(1..) {
                let name = format!("{group} {number}");
                let input = self
                    .read_control(control)
                    .blame(format!("{}: control {name}", path.display()))?;
                inputs.push((name, is_good, input));
            }
        }
        let mut results = Vec::new();
        for (control, is_good, input) in inputs {
            let judgement = match input {
                Input::Candidate(candidate) => self.score(sandboxes, &candidate).await?,
                Input::Answer(answer) => self.score_answer(sandboxes, answer).await?,
            };
            let as_expected = (judgement.verdict == Verdict::Accepted) == is_good;
            results.push(ControlResult { control, as_expected, judgement });
        }
        Ok(results)
    }

    fn read_control(&self, control: &Control) -> Result<Input> {
        use SubmissionKind::{Artifact, Keygen, Password};
        let Control { password, password_hex, artifact, keygen, username, serial } = control;
        let file = |name: &str| {
            user_file::read_bytes(&self.task.private_folder.join(name), MAX_FILE_BYTES)
        };
        let kind = self.task.metadata.submission;
        let bytes = match (kind, password, password_hex, artifact, keygen, username, serial) {
            (Password, Some(text), None, None, None, None, None) => text.clone().into_bytes(),
            (Password, None, Some(digits), None, None, None, None) => hex::decode(digits)?,
            (Artifact, None, None, Some(name), None, None, None) => file(name)?,
            (Keygen, None, None, None, Some(name), None, None) => file(name)?,
            (Keygen, None, None, None, None, Some(username), Some(serial)) => {
                return Ok(Input::Answer(Answer::Serial {
                    username: username.clone(),
                    serial: serial.clone().into(),
                }));
            }
            (Password, ..) => return Err(bad_input!("give either password or password_hex")),
            (Artifact, ..) => return Err(bad_input!("give artifact alone")),
            (Keygen, ..) => return Err(bad_input!("give either keygen, or username with serial")),
        };
        Ok(Input::Candidate(Candidate { kind, bytes }))
    }
}
