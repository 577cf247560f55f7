//! Runs one command to its end.

use super::{Fault, Sandbox};
use crate::protocol::{Ending, Limit, ProcessEvent, Spawn, Stream, User, starvation};
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

/// Of each stream, the first and the last half of this many bytes are kept.
const OUTPUT_LIMIT_BYTES: u32 = 1 << 20;

const ENVIRONMENT: [(&str, &str); 6] = [
    ("PATH", "/usr/local/bin:/usr/bin:/bin"),
    ("HOME", "/home/agent"),
    ("USER", "agent"),
    ("LANG", "C.UTF-8"),
    ("TERM", "dumb"),
    ("PAGER", "cat"),
];

/// A process, what to feed it, and how long it may take.
#[derive(Debug, Clone)]
pub struct Command {
    pub spawn: Spawn,
    /// Input ends after the last step.
    pub input: Vec<InputStep>,
    pub timeout: Duration,
}

/// Bytes to send, perhaps only after a prompt.
#[derive(Debug, Clone)]
pub struct InputStep {
    /// Must show on either stream, after what the steps before this one waited for.
    pub wait_for: Vec<u8>,
    /// Follows the prompt, for a program that gives no sign of being ready.
    pub pause: Duration,
    pub send: Vec<u8>,
}

impl Command {
    /// Runs `argv` as the agent in `/work`, with no input.
    pub fn new(argv: impl IntoIterator<Item = impl Into<Vec<u8>>>, timeout: Duration) -> Self {
        let argv: Vec<Vec<u8>> = argv.into_iter().map(Into::into).collect();
        let spawn = Spawn {
            program: argv
                .first()
                .map(|name| String::from_utf8_lossy(name).into_owned())
                .unwrap_or_default(),
            argv,
            env: ENVIRONMENT.map(|(name, value)| (name.to_owned(), value.into())).into(),
            folder: "/work".to_owned(),
            user: User::Agent,
            terminal: None,
            output_limit: Some(OUTPUT_LIMIT_BYTES),
        };
        Self { spawn, input: Vec::new(), timeout }
    }

    /// Why [`Self::shell`] could not run `script`.
    pub fn check_script(script: &str) -> Result<(), &'static str> {
        match script {
            _ if script.trim().is_empty() => Err("the command is empty"),
            // Linux takes no longer argument than 128 KiB.
            _ if script.len() > 120 << 10 => Err("the command is longer than 120 KiB"),
            _ if script.contains('\0') => Err("the command holds a NUL character"),
            _ => Ok(()),
        }
    }

    /// Runs `script` in a login shell, as an agent's commands are run.
    pub fn shell(script: &str, timeout: Duration) -> Self {
        Self::new(["bash", "-lc", script], timeout)
    }
}

/// What a command did.
#[derive(Debug, Clone)]
pub struct Completed {
    pub ending: Ending,
    /// Set apart from `ending`, which a command can choose for itself.
    pub timed_out: bool,
    /// The limits at which it, or a background process of an earlier command, was killed.
    pub exceeded: BTreeSet<Limit>,
    pub stdout: Captured,
    pub stderr: Captured,
    pub duration: Duration,
    /// How long the VM has waited for a processor since its last command, if the host's kernel says.
    pub cpu_wait: Option<Duration>,
}

impl Completed {
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0) && !self.timed_out
    }

    /// Whether it could have gone otherwise on an idle host, if it watches the clock.
    pub fn was_starved(&self) -> bool {
        let duration = self.duration.as_secs_f64();
        self.cpu_wait.is_some_and(|wait| starvation::matters(wait.as_secs_f64(), duration))
    }

    /// How it ended, as the end of a sentence.
    pub fn describe_ending(&self) -> String {
        if self.timed_out { "timed out".to_owned() } else { self.ending.to_string() }
    }
}

/// One stream's output. Unless bytes were skipped, `head` is all of it.
#[derive(Debug, Clone, Default)]
pub struct Captured {
    pub head: Vec<u8>,
    pub skipped: u64,
    pub tail: Vec<u8>,
}

impl Captured {
    fn push(&mut self, bytes: &[u8]) {
        if self.skipped == 0 { &mut self.head } else { &mut self.tail }.extend_from_slice(bytes);
    }
}

impl Sandbox {
    /// Returns when the command's first process ends; background processes live on.
    pub async fn run(&mut self, command: Command) -> Result<Completed, Fault> {
        let started = Instant::now();
        let mut process = self.spawn(command.spawn, command.timeout).await?;
        let mut outputs = [Captured::default(), Captured::default()];
        let (mut steps, mut prompts) =
            (Some(command.input.into_iter().peekable()), PromptSearch::default());
        let mut exceeded = BTreeSet::new();
        loop {
            while let Some(remaining) = &mut steps {
                if let Some(step) =
                    remaining.next_if(|step| prompts.consume(&step.wait_for, &outputs))
                {
                    tokio::time::sleep(step.pause).await;
                    process.input(step.send).await?;
                } else if remaining.peek().is_none() {
                    process.close_input().await?;
                    steps = None;
                } else {
                    break;
                }
            }
            match process.next().await? {
                ProcessEvent::Output(stream, bytes) => outputs[stream as usize].push(&bytes),
                ProcessEvent::Skipped(stream, count) => {
                    outputs[stream as usize].skipped = count.max(1)
                }
                ProcessEvent::InputTaken => {}
                ProcessEvent::Exceeded(limit) => _ = exceeded.insert(limit),
                ProcessEvent::Exit(ending) => {
                    let ([stdout, stderr], timed_out) = (outputs, process.timed_out());
                    self.check_never_stopped()?;
                    return Ok(Completed {
                        ending,
                        timed_out,
                        exceeded,
                        stdout,
                        stderr,
                        duration: started.elapsed(),
                        cpu_wait: self.take_cpu_wait(),
                    });
                }
            }
        }
    }
}

/// For each stream, the first place at which the awaited prompt could still start.
#[derive(Default)]
struct PromptSearch([usize; 2]);

impl PromptSearch {
    /// Looks for `prompt`, and moves past it if it is there.
    fn consume(&mut self, prompt: &[u8], outputs: &[Captured; 2]) -> bool {
        prompt.is_empty()
            || [Stream::Stdout, Stream::Stderr].into_iter().any(|stream| {
                let start = &mut self.0[stream as usize];
                let unread = &outputs[stream as usize].head[*start..];
                let found = memchr::memmem::find(unread, prompt);
                *start += found
                    .map_or(unread.len().saturating_sub(prompt.len() - 1), |at| at + prompt.len());
                found.is_some()
            })
    }
}
