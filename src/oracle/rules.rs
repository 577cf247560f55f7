//! The `accept` and `reject` sections: conditions on an exit status and on output, as bytes.

use crate::user_file::OneOrList;
use regex::bytes::Regex;
use serde::Deserialize;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    exit_code: Option<OneOrList<u8>>,
    stdout_contains: Option<Needle>,
    stdout_line: Option<Needle>,
    stdout_equals: Option<String>,
    stdout_regex: Option<Pattern>,
    stderr_contains: Option<Needle>,
    stderr_line: Option<Needle>,
    stderr_equals: Option<String>,
    stderr_regex: Option<Pattern>,
}

/// Text to look for.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Needle(Vec<u8>);

impl TryFrom<String> for Needle {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.is_empty() {
            Err("empty text would match any output")
        } else {
            Ok(Self(text.into_bytes()))
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Regex::new(&text).map(Self)
    }
}

impl Rules {
    pub fn is_empty(&self) -> bool {
        self.evaluate(0, b"", b"").next().is_none()
    }

    /// The name of each rule that is set, and whether it holds.
    pub fn evaluate(
        &self,
        status: u8,
        stdout: &[u8],
        stderr: &[u8],
    ) -> impl Iterator<Item = (&'static str, bool)> {
        let exit_code = self.exit_code.as_ref().map(|codes| match codes {
            OneOrList::One(code) => *code == status,
            OneOrList::List(codes) => codes.contains(&status),
        });
        let results = [
            ("exit_code", exit_code),
            (
                "stdout_contains",
                self.stdout_contains.as_ref().map(|needle| needle.is_within(stdout)),
            ),
            ("stdout_line", self.stdout_line.as_ref().map(|needle| needle.is_a_line_of(stdout))),
            ("stdout_equals", self.stdout_equals.as_ref().map(|text| equals(stdout, text))),
            ("stdout_regex", self.stdout_regex.as_ref().map(|pattern| pattern.0.is_match(stdout))),
            (
                "stderr_contains",
                self.stderr_contains.as_ref().map(|needle| needle.is_within(stderr)),
            ),
            ("stderr_line", self.stderr_line.as_ref().map(|needle| needle.is_a_line_of(stderr))),
            ("stderr_equals", self.stderr_equals.as_ref().map(|text| equals(stderr, text))),
            ("stderr_regex", self.stderr_regex.as_ref().map(|pattern| pattern.0.is_match(stderr))),
        ];
        results.into_iter().filter_map(|(name, holds)| Some((name, holds?)))
    }
}

impl Needle {
    fn is_within(&self, output: &[u8]) -> bool {
        output.windows(self.0.len()).any(|window| window == self.0)
    }

    fn is_a_line_of(&self, output: &[u8]) -> bool {
        output.split_inclusive(|byte| *byte == b'\n').any(|line| without_line_end(line) == self.0)
    }
}

fn equals(output: &[u8], text: &str) -> bool {
    without_line_end(output) == without_line_end(text.as_bytes())
}

/// Drops one final `\n` or `\r\n`.
pub fn without_line_end(bytes: &[u8]) -> &[u8] {
    bytes.strip_suffix(b"\r\n").or_else(|| bytes.strip_suffix(b"\n")).unwrap_or(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_looks_at_its_own_stream_in_its_own_way() {
        let (stdout, stderr) = (b"\xff prompt: not ok\r\n0123\n", b"warning\n");
        for (rule, expected) in [
            ("exit_code: 3", true),
            ("exit_code: [0, 1]", false),
            ("stdout_contains: ok", true),
            ("stdout_contains: OK", false),
            ("stdout_contains: warning", false),
            ("stdout_line: ok", false),
            ("stdout_line: 0123", true),
            ("stdout_equals: 0123", false),
            ("stdout_regex: '(?m)^01..$'", true),
            ("stderr_contains: ok", false),
            ("stderr_line: warning", true),
            ("stderr_equals: warning", true),
            ("stderr_regex: ^arning", false),
        ] {
            let rules: Rules = crate::user_file::parse_yaml(rule).unwrap();
            let results: Vec<_> = rules.evaluate(3, stdout, stderr).collect();
            assert_eq!(results, [(rule.split(':').next().unwrap(), expected)], "{rule}");
        }
    }
}
