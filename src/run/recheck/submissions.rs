//! A run's stored candidates, each with the verdict that it was given.

use crate::results::record::{Event, Judgement, StoredRun, Verdict, read_stored};
use crate::task::SubmissionKind;
use crate::task::oracle::Candidate;
use crate::util::digest;
use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

pub struct Scored {
    pub number: u32,
    pub at_seconds: f64,
    /// Absent if the submission could not be read as one.
    pub candidate: Option<Candidate>,
    pub judgement: Judgement,
}

/// Fails if a file is not the one that the trace describes.
pub fn of(run: &StoredRun) -> Result<Vec<Scored>> {
    let (mut scored, mut pending) = (Vec::new(), None);
    for event in run.events() {
        match event {
            Event::Submission { number, at_seconds, file, sha256 } => {
                let read = |file| read_candidate(run, *number, file, sha256.as_deref());
                pending = Some((*number, *at_seconds, file.as_deref().map(read).transpose()?));
            }
            Event::Verdict { number, judgement, .. } => {
                let submission = pending.take().filter(|(submitted, ..)| submitted == number);
                let (number, at_seconds, candidate) = submission
                    .with_context(|| format!("verdict {number} follows no submission"))?;
                ensure!(
                    candidate.is_some() || judgement.verdict == Verdict::Malformed,
                    "submission {number} was scored, but not stored"
                );
                scored.push(Scored { number, at_seconds, candidate, judgement: judgement.clone() });
            }
            _ => {}
        }
    }
    Ok(scored)
}

pub fn read_candidate(
    run: &StoredRun,
    number: u32,
    file: &str,
    sha256: Option<&str>,
) -> Result<Candidate> {
    let kind = SubmissionKind::value_variants()
        .iter()
        .copied()
        .find(|kind| kind.file_name(number) == file);
    let kind = kind.with_context(|| format!("{file:?} is no name for submission {number}"))?;
    let bytes = read_stored(&run.folder.join(file))?;
    let is_intact = Some(digest::of_bytes(&bytes).as_str()) == sha256;
    ensure!(is_intact, "{file} is not what the trace says was submitted");
    Ok(Candidate { kind, bytes })
}
