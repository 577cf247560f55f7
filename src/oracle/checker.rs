//! Puts answers to the original binary, in a VM that no submitted code runs in.

use super::definition::Definition;
use super::invocation::Answer;
use crate::protocol::Ending;
use crate::record::Judgement;
use crate::sandbox::{Completed, Contents, Fault, Sandboxes};
use crate::task::Task;
use anyhow::{Result, bail};

/// Every answer must be accepted. Each is tried in a new, empty folder.
pub async fn check(
    sandboxes: &Sandboxes,
    task: &Task,
    definition: &Definition,
    answers: &[Answer],
) -> Result<Judgement> {
    let mut sandbox =
        sandboxes.start(Contents { task: &task.public_files, submission_limit: 0 }).await?;
    for (index, answer) in answers.iter().enumerate() {
        let folder = format!("/work/{index}");
        if let Answer::Artifact(bytes) = answer {
            sandbox
                .write_file(&definition.run.artifact_path(&folder), bytes.clone(), false)
                .await?;
        }
        let objection =
            match sandbox.run(definition.run.command(&task.binary_path(), &folder, answer)).await {
                Ok(Completed { ending: Ending::NotStarted(cause), .. }) => {
                    bail!("the task {} is broken: its binary could not start: {cause}", task.id())
                }
                Ok(completed) => objection(definition, &completed),
                // An artifact can be a program, and wrecking a VM must never earn another try.
                Err(Fault::Guest(cause)) => Some(cause),
                Err(fault) => return Err(fault.into()),
            };
        if let Some(objection) = objection {
            return Ok(Judgement::rejected(match answer {
                Answer::Serial { .. } => {
                    format!("username {} of {}: {objection}", index + 1, answers.len())
                }
                _ => objection,
            }));
        }
    }
    Ok(Judgement::accepted())
}

/// Why this run is no success. It quotes no output, which could hold a secret.
fn objection(definition: &Definition, completed: &Completed) -> Option<String> {
    let ending = format!("the binary {}", completed.describe_ending());
    let (&Ending::Exited(status), false) = (&completed.ending, completed.timed_out) else {
        return Some(ending);
    };
    // What a reject rule looks for could be in the part that was skipped.
    let Some((stdout, stderr)) = completed.stdout.whole().zip(completed.stderr.whole()) else {
        return Some("the binary printed more than can be checked".to_owned());
    };
    if let Some((rule, _)) =
        definition.reject.evaluate(status, stdout, stderr).find(|(_, holds)| *holds)
    {
        return Some(format!("{ending}, and reject.{rule} holds"));
    }
    let (rule, _) = definition.accept.evaluate(status, stdout, stderr).find(|(_, holds)| !holds)?;
    Some(format!("{ending}, and accept.{rule} does not hold"))
}
