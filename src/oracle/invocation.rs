//! The `run` section: turns an answer into the command that puts it to the binary.

use crate::protocol::{Terminal, WindowSize};
use crate::sandbox::{Command, InputStep};
use crate::task::SubmissionKind;
use crate::user_file::OneOrList;
use anyhow::{Result, ensure};
use regex::bytes::{Captures, Regex};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

const PLACEHOLDERS: [&str; 4] = ["password", "username", "serial", "artifact"];
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"\{{({})\}}", PLACEHOLDERS.join("|"))).expect("the pattern is valid")
});

/// What one run of the binary is given. It is data, never code.
#[derive(Debug, Clone)]
pub enum Answer {
    Password(Vec<u8>),
    Artifact(Vec<u8>),
    Serial { username: String, serial: Vec<u8> },
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Invocation {
    argv0: Option<String>,
    args: Option<Vec<String>>,
    stdin: OneOrList<String, Step>,
    env: BTreeMap<String, String>,
    artifact_name: Option<String>,
    tty: bool,
    pub timeout_seconds: u64,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    #[serde(default)]
    wait_for: String,
    send: String,
}

impl Default for Invocation {
    fn default() -> Self {
        let (stdin, env) = (OneOrList::List(Vec::new()), BTreeMap::new());
        Self {
            argv0: None,
            args: None,
            stdin,
            env,
            artifact_name: None,
            tty: false,
            timeout_seconds: 10,
        }
    }
}

impl Invocation {
    /// Checks the placeholders. If nothing says how to pass the answer, it goes in the arguments.
    pub fn complete(&mut self, kind: SubmissionKind) -> Result<()> {
        let wanted: &[&str] = match kind {
            SubmissionKind::Password => &["password"],
            SubmissionKind::Artifact => &["artifact"],
            SubmissionKind::Keygen => &["username", "serial"],
        };
        if let Some(name) = &self.artifact_name {
            ensure!(
                kind == SubmissionKind::Artifact,
                "artifact_name is for artifact tasks; remove it"
            );
            let is_plain = !name.contains(['/', '\0'])
                && !["", ".", ".."].contains(&name.as_str())
                && name.len() <= 255;
            ensure!(is_plain, "artifact_name must be a plain file name");
        } else if self.args.is_none()
            && self.steps().is_empty()
            && !wanted.iter().any(|name| self.uses(name))
        {
            self.args = Some(wanted.iter().map(|name| format!("{{{name}}}")).collect());
        }
        if let Some(name) =
            PLACEHOLDERS.iter().find(|name| self.uses(name) && !wanted.contains(name))
        {
            anyhow::bail!(
                "{{{name}}} does not fit the submission type {kind}; use {{{}}}",
                wanted.join("} and {")
            );
        }
        if let Some(name) =
            wanted.iter().find(|name| !self.uses(name) && self.artifact_name.is_none())
        {
            anyhow::bail!("`run` never uses {{{name}}}; put it in args, stdin, env or argv0");
        }
        Ok(())
    }

    /// Each is what to wait for, and what to send then.
    fn steps(&self) -> Vec<(&str, &str)> {
        match &self.stdin {
            OneOrList::One(text) => vec![("", text)],
            OneOrList::List(steps) => {
                steps.iter().map(|step| (&*step.wait_for, &*step.send)).collect()
            }
        }
    }

    fn uses(&self, name: &str) -> bool {
        self.passes_in_argv_or_env(name)
            || self.steps().iter().any(|(_, send)| send.contains(&format!("{{{name}}}")))
    }

    pub fn passes_in_argv_or_env(&self, name: &str) -> bool {
        let mut texts =
            self.argv0.iter().chain(self.args.iter().flatten()).chain(self.env.values());
        texts.any(|text| text.contains(&format!("{{{name}}}")))
    }

    /// A terminal also hands a line over at Ctrl-D.
    pub fn ends_a_line(&self, byte: u8) -> bool {
        byte == b'\n' || (self.tty && byte == 0x04)
    }

    pub fn artifact_path(&self, folder: &str) -> String {
        format!("{folder}/{}", self.artifact_name.as_deref().unwrap_or("candidate.bin"))
    }

    pub fn command(&self, binary: &str, folder: &str, answer: &Answer) -> Command {
        // One pass, so that an answer which looks like a placeholder stays as it is.
        let fill = |text: &str| {
            let value = |found: &Captures<'_>| match answer {
                Answer::Password(password) => password.clone(),
                Answer::Artifact(_) => self.artifact_path(folder).into_bytes(),
                Answer::Serial { username, .. } if &found[1] == b"username" => {
                    username.clone().into_bytes()
                }
                Answer::Serial { serial, .. } => serial.clone(),
            };
            PLACEHOLDER.replace_all(text.as_bytes(), value).into_owned()
        };
        let argv0 = self.argv0.as_deref().map_or_else(|| binary.into(), fill);
        let argv = [argv0].into_iter().chain(self.args.iter().flatten().map(|text| fill(text)));
        let mut command = Command::new(argv, Duration::from_secs(self.timeout_seconds));
        command.spawn.program = binary.to_owned();
        command.spawn.folder = folder.to_owned();
        command.spawn.env.extend(self.env.iter().map(|(name, value)| (name.clone(), fill(value))));
        command.spawn.terminal = self
            .tty
            .then_some(Terminal { size: WindowSize { rows: 24, columns: 80 }, plain: true });
        let step = |(wait_for, send): (&str, &str)| InputStep {
            wait_for: wait_for.into(),
            send: fill(send),
        };
        command.input = self.steps().into_iter().map(step).collect();
        command
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_that_looks_like_a_placeholder_or_shell_code_stays_text() {
        let mut run = Invocation::default();
        run.complete(SubmissionKind::Keygen).unwrap();
        let answer =
            Answer::Serial { username: "{serial}".into(), serial: "$1 {username}; x".into() };
        let argv = run.command("/task/a", "/work", &answer).spawn.argv;
        assert_eq!(argv, ["/task/a", "{serial}", "$1 {username}; x"].map(Vec::from));
    }
}
