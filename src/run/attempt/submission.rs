//! Reads what `/harness/submit` handed over: a line of JSON, then the bytes of the named file.
//!
//! The agent can send anything here, so nothing is trusted, and no path in it is ever used.

use crate::protocol::MAX_FILE_BYTES;
use crate::task::SubmissionKind;
use crate::task::oracle::Candidate;
use crate::util::text;
use serde::Deserialize;

const MAX_HEADER_BYTES: usize = 512 << 10;

#[derive(Deserialize)]
struct Header {
    /// The text of the agent's submission file.
    #[serde(default)]
    submission: String,
    /// Present if a file follows.
    executable: Option<bool>,
    /// Why a file could not be read.
    problem: Option<String>,
}

#[derive(Deserialize)]
struct Submission {
    #[serde(rename = "type")]
    kind: SubmissionKind,
    value: Option<String>,
    value_hex: Option<String>,
}

/// The error is for the agent to read.
pub fn parse(message: &[u8]) -> Result<Candidate, String> {
    read(message).map_err(text::one_line)
}

fn read(message: &[u8]) -> Result<Candidate, String> {
    let mut parts = message.splitn(2, |byte| *byte == b'\n');
    let header = parts.next().filter(|line| line.len() <= MAX_HEADER_BYTES);
    let header: Header =
        header.and_then(|line| serde_json::from_slice(line).ok()).ok_or("use /harness/submit")?;
    if let Some(problem) = header.problem {
        return Err(problem);
    }
    let Submission { kind, value, value_hex } =
        serde_json::from_str(&header.submission).map_err(|error| {
            format!("the submission file is not the JSON object that the task asks for: {error}")
        })?;
    let file = parts.next().unwrap_or_default();
    let bytes = match (kind, header.executable) {
        (SubmissionKind::Password, _) => match (value, value_hex) {
            (Some(text), None) => text.into_bytes(),
            (None, Some(digits)) => {
                hex::decode(digits).map_err(|error| format!("value_hex: {error}"))?
            }
            _ => return Err("give the password as either \"value\" or \"value_hex\"".into()),
        },
        (_, None) => return Err(format!("give the {kind}'s file as \"path\"")),
        (SubmissionKind::Keygen, Some(false)) => {
            return Err("the keygen is not executable; use chmod +x".into());
        }
        _ if file.len() > MAX_FILE_BYTES => {
            return Err(format!("the file is larger than {MAX_FILE_BYTES} bytes"));
        }
        _ => file.to_vec(),
    };
    Ok(Candidate { kind, bytes })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn submit(submission: &str, executable: Option<bool>) -> Result<Vec<u8>, String> {
        let header = serde_json::json!({"submission": submission, "executable": executable});
        parse(format!("{header}\nfile\nbytes").as_bytes()).map(|candidate| candidate.bytes)
    }

    #[test]
    fn each_type_yields_its_bytes() {
        assert_eq!(
            submit(r#"{"type": "password", "value": " é"}"#, None).unwrap(),
            " é".as_bytes()
        );
        assert_eq!(submit(r#"{"type": "password", "value_hex": "00ff"}"#, None).unwrap(), [0, 255]);
        assert_eq!(
            submit(r#"{"type": "artifact", "path": "x"}"#, Some(false)).unwrap(),
            b"file\nbytes"
        );
        assert_eq!(
            submit(r#"{"type": "keygen", "path": "x"}"#, Some(true)).unwrap(),
            b"file\nbytes"
        );
    }

    #[test]
    fn the_agent_is_told_what_is_wrong() {
        for (submission, executable, cause) in [
            ("secret", None, "not the JSON object"),
            (&"[".repeat(50_000), None, "not the JSON object"),
            (r#"{"type": "flag"}"#, None, "expected one of `password`"),
            (r#"{"type": "password", "value": 123}"#, None, "expected a string"),
            (r#"{"type": "password"}"#, None, "\"value\""),
            (r#"{"type": "artifact", "value": "x"}"#, None, "\"path\""),
            (r#"{"type": "keygen", "path": "x"}"#, Some(false), "chmod +x"),
        ] {
            let problem = submit(submission, executable).unwrap_err();
            assert!(problem.contains(cause), "{problem}");
        }
    }

    proptest! {
        #![proptest_config(crate::util::seeded::properties())]
        #[test]
        fn any_problem_from_a_guest_becomes_one_short_line(problem in r"(.|\x1b|\n){0,900}") {
            let shown = parse(serde_json::json!({"problem": problem}).to_string().as_bytes()).unwrap_err();
            prop_assert!(shown.len() <= 500 && !shown.contains(char::is_control));
        }
    }
}
