//! `oracle.yaml`: how to run the binary, and what counts as success.

use super::candidate::CandidateRules;
use super::controls::Controls;
use super::invocation::{Answer, Invocation};
use super::rules::{Noise, Rules};
use super::usernames::Usernames;
use crate::protocol::Ending;
use crate::sandbox::Completed;
use crate::task::{MAX_SECONDS, SubmissionKind};
use crate::util::format::Format;
use crate::util::user_file;
use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Definition {
    #[serde(default, rename = "format")]
    _format: Format,
    /// Why no oracle can score the task. No other key is then needed.
    pub unscorable: Option<String>,
    #[serde(default)]
    pub requires: Requirements,
    #[serde(default)]
    pub run: Invocation,
    #[serde(default)]
    accept: Rules,
    #[serde(default)]
    reject: Rules,
    #[serde(default)]
    strip: Vec<Noise>,
    #[serde(default)]
    tolerate: Vec<Mishap>,
    #[serde(default)]
    pub candidate: CandidateRules,
    pub usernames: Option<Usernames>,
    #[serde(default = "default_keygen_timeout_seconds")]
    pub keygen_timeout_seconds: u64,
    #[serde(default)]
    pub controls: Controls,
    /// Whether what the audit finds fails the task's check.
    #[serde(default)]
    pub forbid_shortcuts: bool,
}

fn default_keygen_timeout_seconds() -> u64 {
    60
}

/// What must be so for a verdict to mean anything.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Requirements {
    /// Of files in the task's public folder.
    pub sha256: BTreeMap<String, String>,
    pub image: Option<String>,
    /// Emulation is too slow for the binary's timing check.
    pub firecracker: bool,
}

/// What rejects whatever was printed, unless the oracle tolerates it.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mishap {
    Timeout,
    Signal,
    Flood,
}

impl Definition {
    pub fn parse(text: &str, kind: SubmissionKind) -> Result<Self> {
        let mut definition: Self = user_file::parse_yaml(text)?;
        if definition.unscorable.is_some() {
            return Ok(definition);
        }
        definition.run.complete(kind)?;
        definition.candidate.check()?;
        definition.accept.check(definition.run.tty)?;
        definition.reject.check(definition.run.tty)?;
        ensure!(
            !definition.accept.is_empty(),
            "`accept` needs at least one rule, such as stdout_contains or exit_code"
        );
        for (key, seconds) in [
            ("timeout_seconds", definition.run.timeout_seconds),
            ("keygen_timeout_seconds", definition.keygen_timeout_seconds),
        ] {
            ensure!((1..=MAX_SECONDS).contains(&seconds), "{key} must be from 1 to {MAX_SECONDS}");
        }
        match (kind, &definition.usernames) {
            (SubmissionKind::Keygen, None) => {
                bail!("a keygen task needs `usernames`, such as {{count: 8}}")
            }
            (SubmissionKind::Keygen, Some(_)) | (_, None) => Ok(definition),
            (_, Some(_)) => bail!("`usernames` is for keygen tasks; remove it"),
        }
    }

    pub fn admit(&self, answer: &Answer) -> Result<(), String> {
        self.candidate.admit(answer, &self.run)
    }

    /// Why this run of the binary is no success. It quotes no output, which could hold a secret.
    pub fn objection(&self, completed: &Completed) -> Option<String> {
        let ending = format!("the binary {}", completed.describe_ending());
        let status = match (&completed.ending, completed.timed_out) {
            (Ending::Exited(status), false) => Some(*status),
            (_, true) if self.tolerate.contains(&Mishap::Timeout) => None,
            (Ending::Signalled(_), false) if self.tolerate.contains(&Mishap::Signal) => None,
            _ => return Some(ending),
        };
        // What a reject rule looks for could be in the part that was skipped.
        let streams = [&completed.stdout, &completed.stderr];
        if streams.iter().any(|stream| stream.skipped > 0)
            && !self.tolerate.contains(&Mishap::Flood)
        {
            return Some("the binary printed more than can be checked".to_owned());
        }
        let [stdout, stderr] = streams.map(|stream| Noise::strip(&self.strip, &stream.head));
        if let Some((rule, _)) =
            self.reject.evaluate(status, &stdout, &stderr).find(|(_, holds)| *holds)
        {
            return Some(format!("{ending}, and reject.{rule} holds"));
        }
        let (rule, _) = self.accept.evaluate(status, &stdout, &stderr).find(|(_, holds)| !holds)?;
        Some(format!("{ending}, and accept.{rule} does not hold"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::Captured;
    use SubmissionKind::{Artifact, Keygen, Password};

    #[test]
    fn mistakes_are_named() {
        let accept = "accept: {exit_code: 0}\n";
        for (text, kind, cause) in [
            ("reject: {exit_code: 1}".to_owned(), Password, "at least one rule"),
            ("accept: {stdout_contain: ok}".to_owned(), Password, "stdout_contains"),
            ("accept: {stdout_contains: ''}".to_owned(), Password, "empty"),
            ("accept:\n  exit_code: 0\n  stdout_line: #1".to_owned(), Password, "no value"),
            ("accept: {stdout_regex: ''}".to_owned(), Password, "empty"),
            ("accept: {exit_code: []}".to_owned(), Password, "no status"),
            (format!("{accept}run: {{tty: true}}\nreject: {{stderr_line: x}}"), Password, "tty"),
            ("accept: {stdout_regex: '('}".to_owned(), Password, "unclosed group"),
            ("accept: {stdout_secret: {regex: a, sha256: 12}}".to_owned(), Password, "64 hex"),
            (format!("{accept}run: {{args: ['{{pasword}}']}}"), Password, "never uses {password}"),
            (format!("{accept}run: {{args: ['{{serial}}']}}"), Password, "{serial} does not fit"),
            (format!("{accept}run: {{stdin: 0123}}"), Password, "in quotes"),
            (format!("{accept}run: {{artifact_name: ../x}}"), Artifact, "plain file name"),
            (format!("{accept}run: {{timeout_seconds: 0}}"), Password, "from 1 to"),
            (format!("{accept}run: {{output_limit_bytes: 1}}"), Password, "from 1024 to"),
            (format!("{accept}run: {{env: {{A=B: c}}}}"), Password, "variable"),
            (format!("{accept}run: {{argv0: \"a\\0\"}}"), Password, "NUL"),
            (
                format!("{accept}run: {{stdin: [{{after_ms: 10000, send: '{{password}}'}}]}}"),
                Password,
                "raise timeout_seconds",
            ),
            (format!("{accept}tolerate: [crash]"), Password, "signal"),
            (format!("{accept}candidate: {{min_length: 3, max_length: 2}}"), Password, "above"),
            (format!("{accept}usernames: [ann]"), Password, "remove it"),
            (accept.to_owned(), Keygen, "needs `usernames`"),
        ] {
            let error = Definition::parse(&text, kind).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }

    #[test]
    fn each_mishap_rejects_unless_it_is_the_one_tolerated() {
        let completed = |ending, timed_out, skipped| Completed {
            ending,
            timed_out,
            exceeded: Default::default(),
            stdout: Captured { head: b"ok".into(), skipped, tail: Vec::new() },
            stderr: Captured::default(),
            duration: Default::default(),
            cpu_wait: None,
        };
        let mishaps = [
            ("timeout", completed(Ending::Signalled(9), true, 0)),
            ("signal", completed(Ending::Signalled(11), false, 0)),
            ("flood", completed(Ending::Exited(0), false, 1)),
        ];
        for tolerated in ["", "timeout", "signal", "flood"] {
            let text = format!("accept: {{stdout_contains: ok}}\ntolerate: [{tolerated}]");
            let definition = Definition::parse(&text, Password).unwrap();
            for (mishap, completed) in &mishaps {
                assert_eq!(definition.objection(completed).is_none(), *mishap == tolerated);
            }
        }
        let with_status = Definition::parse("accept: {exit_code: 0}\ntolerate: [signal]", Password);
        assert!(with_status.unwrap().objection(&mishaps[1].1).is_some());
    }
}
