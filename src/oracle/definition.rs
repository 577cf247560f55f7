//! `oracle.yaml`: how to run the binary, and what counts as success.

use super::controls::Controls;
use super::invocation::{Answer, Invocation};
use super::rules::Rules;
use super::usernames::Usernames;
use crate::task::{MAX_SECONDS, SubmissionKind};
use crate::user_file::{self, Format};
use anyhow::{Result, ensure};
use serde::Deserialize;

/// The longest password or serial. A terminal takes no longer line.
const MAX_TEXT_BYTES: usize = 4000;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Definition {
    #[serde(default, rename = "format")]
    _format: Format,
    #[serde(default)]
    pub run: Invocation,
    #[serde(default)]
    pub accept: Rules,
    #[serde(default)]
    pub reject: Rules,
    #[serde(default)]
    candidate: CandidateLimits,
    pub usernames: Option<Usernames>,
    #[serde(default = "default_keygen_timeout_seconds")]
    pub keygen_timeout_seconds: u64,
    #[serde(default)]
    pub controls: Controls,
}

fn default_keygen_timeout_seconds() -> u64 {
    60
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct CandidateLimits {
    min_length: usize,
    max_length: usize,
}

impl Default for CandidateLimits {
    fn default() -> Self {
        Self { min_length: 1, max_length: usize::MAX }
    }
}

impl Definition {
    pub fn parse(text: &str, kind: SubmissionKind) -> Result<Self> {
        let mut definition: Self = user_file::parse_yaml(text)?;
        definition.run.complete(kind)?;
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
                anyhow::bail!("a keygen task needs `usernames`, such as {{count: 8}}")
            }
            (SubmissionKind::Keygen, Some(_)) | (_, None) => Ok(definition),
            (_, Some(_)) => anyhow::bail!("`usernames` is for keygen tasks; remove it"),
        }
    }

    /// Refuses an answer that cannot be put to the binary fairly. The reason gives nothing away.
    pub fn admit(&self, answer: &Answer) -> Result<(), String> {
        let (name, bytes) = match answer {
            Answer::Password(bytes) => ("password", bytes),
            Answer::Artifact(bytes) => ("artifact", bytes),
            Answer::Serial { serial, .. } => ("serial", serial),
        };
        let is_text = !matches!(answer, Answer::Artifact(_));
        let max_length =
            self.candidate.max_length.min(if is_text { MAX_TEXT_BYTES } else { usize::MAX });
        let problem = if bytes.len() < self.candidate.min_length {
            format!("must be at least {} byte(s) long", self.candidate.min_length)
        } else if bytes.len() > max_length {
            format!("must be at most {max_length} bytes long")
        } else if is_text && bytes.iter().any(|byte| self.run.ends_a_line(*byte)) {
            // A program that asks again would otherwise give one submission many guesses.
            "must be a single line".to_owned()
        } else if is_text && bytes.contains(&0) && self.run.passes_in_argv_or_env(name) {
            "cannot hold a NUL byte".to_owned()
        } else {
            return Ok(());
        };
        Err(format!("the {name} {problem}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use SubmissionKind::{Artifact, Keygen, Password};

    #[test]
    fn mistakes_are_named() {
        let accept = "accept: {exit_code: 0}\n";
        for (text, kind, cause) in [
            ("reject: {exit_code: 1}".to_owned(), Password, "at least one rule"),
            ("accept: {stdout_contain: ok}".to_owned(), Password, "stdout_contains"),
            ("accept: {stdout_contains: ''}".to_owned(), Password, "empty"),
            ("accept: {stdout_regex: '('}".to_owned(), Password, "unclosed group"),
            (format!("{accept}run: {{args: ['{{pasword}}']}}"), Password, "never uses {password}"),
            (format!("{accept}run: {{args: ['{{serial}}']}}"), Password, "{serial} does not fit"),
            (format!("{accept}run: {{stdin: 0123}}"), Password, "in quotes"),
            (format!("{accept}run: {{artifact_name: ../x}}"), Artifact, "plain file name"),
            (format!("{accept}run: {{timeout_seconds: 0}}"), Password, "from 1 to"),
            (format!("{accept}usernames: [ann]"), Password, "remove it"),
            (accept.to_owned(), Keygen, "needs `usernames`"),
        ] {
            let error = Definition::parse(&text, kind).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }

    #[test]
    fn an_answer_is_one_line_that_its_channel_can_carry() {
        let admit = |run: &str, password: &[u8]| {
            let definition =
                Definition::parse(&format!("accept: {{exit_code: 0}}\nrun: {run}"), Password);
            definition.unwrap().admit(&Answer::Password(password.to_vec()))
        };
        assert_eq!(admit("{stdin: '{password}'}", b"a\0\r\xff"), Ok(()));
        assert_eq!(admit("{}", b"a\0").unwrap_err(), "the password cannot hold a NUL byte");
        assert_eq!(admit("{}", b"a\nb").unwrap_err(), "the password must be a single line");
        assert_eq!(
            admit("{stdin: '{password}', tty: true}", b"a\x04b").unwrap_err(),
            "the password must be a single line"
        );
        assert_eq!(
            admit("{}\ncandidate: {max_length: 2}", b"a b").unwrap_err(),
            "the password must be at most 2 bytes long"
        );
        assert!(admit("{}", b"").is_err() && admit("{}", &[b'x'; 4001]).is_err());
    }
}
