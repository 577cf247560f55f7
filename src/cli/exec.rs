//! `crackmebench exec`.

use super::options::{self, DEFAULT_COMMAND_TIMEOUT_SECONDS, OneTask, VmOptions};
use crate::progress;
use crate::protocol::{Ending, ProcessEvent, Stream};
use crate::sandbox::{Command, Process, Sandbox};
use crate::terminal::Input;
use crate::text;
use anyhow::Result;
use std::ffi::OsString;
use std::io::{ErrorKind, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;
use tokio::io::{AsyncWrite, AsyncWriteExt};

// As `timeout` and the shells have them.
const TIMED_OUT: u8 = 124;
const NOT_STARTED: u8 = 127;
const SIGNALLED: u8 = 128;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: OneTask,
    /// When to kill the command, and exit with status 124
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_COMMAND_TIMEOUT_SECONDS, value_parser = options::seconds())]
    command_timeout: u64,
    /// A program and its arguments; no shell is involved
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    vm: VmOptions,
}

pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    let (oracle, sandboxes) = arguments.task.load(&arguments.vm).await?;
    let mut sandbox = sandboxes.start(oracle.task().for_an_agent()).await?;
    let argv = arguments.command.into_iter().map(OsString::into_encoded_bytes);
    pass_through(&mut sandbox, Command::new(argv, Duration::from_secs(arguments.command_timeout)))
        .await
}

/// Runs `command` on this program's own streams.
pub async fn pass_through(sandbox: &mut Sandbox, mut command: Command) -> Result<ExitCode> {
    command.spawn.output_limit = None;
    let program = command.spawn.program.clone();
    // Those of a replay are not this command's.
    sandbox.take_submissions();
    let mut process = sandbox.spawn(command.spawn, command.timeout).await?;
    let status = match relay(&mut process).await? {
        _ if process.timed_out() => {
            progress::note(format!("{program} timed out; --command-timeout allows it longer"));
            TIMED_OUT
        }
        ending => status_of(&program, ending),
    };
    if sandbox.has_submissions() {
        progress::note("Only a run scores submissions; use `crackmebench score`");
    }
    Ok(status.into())
}

pub fn status_of(program: &str, ending: Ending) -> u8 {
    match ending {
        Ending::Exited(status) => status,
        Ending::Signalled(signal) => SIGNALLED.saturating_add(signal),
        Ending::NotStarted(_) => {
            progress::note(format!("{program} {ending}"));
            NOT_STARTED
        }
    }
}

async fn relay(process: &mut Process<'_>) -> Result<Ending> {
    let (mut stdin, mut wants_input) = (Input::open(), true);
    loop {
        let event = tokio::select! {
            event = process.next() => event?,
            read = stdin.next(), if wants_input => {
                wants_input = false;
                match read {
                    Some(bytes) => process.input(bytes).await?,
                    None => process.close_input().await?,
                }
                continue;
            }
        };
        let written = match event {
            ProcessEvent::Output(Stream::Stdout, bytes) => {
                write(tokio::io::stdout(), std::io::stdout().is_terminal(), bytes).await
            }
            ProcessEvent::Output(Stream::Stderr, bytes) => {
                write(tokio::io::stderr(), std::io::stderr().is_terminal(), bytes).await
            }
            ProcessEvent::InputTaken => {
                wants_input = true;
                continue;
            }
            ProcessEvent::Exceeded(limit) => {
                progress::note(limit.to_string());
                continue;
            }
            ProcessEvent::Skipped(..) => continue,
            ProcessEvent::Exit(ending) => return Ok(ending),
        };
        match written {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {
                return Ok(Ending::Signalled(nix::libc::SIGPIPE as u8));
            }
            written => written?,
        }
    }
}

/// A pipe or a file gets the exact bytes. A terminal gets only text, so a guest cannot drive it.
async fn write(
    mut sink: impl AsyncWrite + Unpin,
    is_terminal: bool,
    bytes: Vec<u8>,
) -> std::io::Result<()> {
    sink.write_all(&if is_terminal { text::plain(bytes).into_bytes() } else { bytes }).await?;
    sink.flush().await
}
