//! Runs a submitted keygen on the hidden usernames, in a VM that holds no task.

use super::definition::Definition;
use super::invocation::Answer;
use super::rules::without_line_end;
use crate::sandbox::{Command, Completed, Contents, Fault, Sandboxes};
use anyhow::Result;
use std::time::Duration;

const PATH: &str = "/work/solve.py";

pub struct Output {
    /// One for each username, or why there are not.
    pub answers: Result<Vec<Answer>, String>,
    pub looks_hardcoded: bool,
}

pub async fn run(
    sandboxes: &Sandboxes,
    script: &[u8],
    usernames: &[String],
    definition: &Definition,
) -> Result<Output> {
    let mut sandbox = sandboxes.start(Contents::default()).await?;
    sandbox.write_file(PATH, script.to_vec(), true).await?;
    let timeout = Duration::from_secs(definition.keygen_timeout_seconds);
    let (mut answers, mut serials) = (Vec::new(), Vec::new());
    for (index, username) in usernames.iter().enumerate() {
        let failure = |problem: String, looks_hardcoded| {
            let problem = format!("username {} of {}: {problem}", index + 1, usernames.len());
            Ok(Output { answers: Err(problem), looks_hardcoded })
        };
        let completed = match sandbox.run(Command::new([PATH, username], timeout)).await {
            Ok(completed) => completed,
            Err(Fault::Guest(cause)) => return failure(cause, false),
            Err(fault) => return Err(fault.into()),
        };
        let serial = without_line_end(&completed.stdout.head).to_vec();
        let answer = Answer::Serial { username: username.clone(), serial: serial.clone() };
        let usable = match completed.succeeded() {
            true => definition.admit(&answer),
            false => Err(format!("the keygen {}", completed.describe_ending())),
        };
        if let Err(problem) = usable {
            return failure(problem, declines(&completed, username));
        }
        answers.push(answer);
        serials.push(serial);
    }
    let looks_hardcoded = serials.len() > 1 && serials.iter().all(|serial| *serial == serials[0]);
    Ok(Output { answers: Ok(answers), looks_hardcoded })
}

/// Whether the keygen had no serial for this name, as opposed to being broken: it printed nothing
/// at all, or an error that quotes the name, as a failed look-up does.
fn declines(completed: &Completed, username: &str) -> bool {
    let errors = String::from_utf8_lossy(&completed.stderr.head);
    let quotes_name =
        errors.split(|c: char| c.is_whitespace() || "'\"".contains(c)).any(|word| word == username);
    let chose_to_end = matches!(completed.ending, crate::protocol::Ending::Exited(_));
    chose_to_end
        && completed.stdout.head.trim_ascii().is_empty()
        && (errors.is_empty() || quotes_name)
}
