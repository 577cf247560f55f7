//! `crackmebench exec`.

use super::options::{self, DEFAULT_COMMAND_TIMEOUT_SECONDS, SuiteOption, VmOptions};
use crate::progress;
use crate::protocol::{Ending, ProcessEvent, Stream};
use crate::sandbox::{Command, Contents, Process};
use crate::text;
use anyhow::Result;
use std::ffi::OsString;
use std::io::{ErrorKind, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt};

// As `timeout` and the shells have them.
const TIMED_OUT: u8 = 124;
const NOT_STARTED: u8 = 127;
const SIGNALLED: u8 = 128;

#[derive(clap::Args)]
pub struct Arguments {
    /// A task's id, or a unique prefix of it
    task: String,
    #[command(flatten)]
    suite: SuiteOption,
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
    let (oracle, sandboxes) = arguments.suite.load_one(arguments.task, &arguments.vm).await?;
    let task = oracle.task();
    let contents =
        Contents { task: &task.public_files, submission_limit: task.metadata.max_submissions };
    let mut sandbox = sandboxes.start(contents).await?;

    let argv = arguments.command.into_iter().map(OsString::into_encoded_bytes);
    let Command { mut spawn, timeout, .. } =
        Command::new(argv, Duration::from_secs(arguments.command_timeout));
    spawn.output_limit = None;
    let program = spawn.program.clone();
    let mut process = sandbox.spawn(spawn, timeout).await?;
    let status = match relay(&mut process).await? {
        _ if process.timed_out() => {
            progress::note(format!("{program} timed out; --command-timeout allows it longer"));
            TIMED_OUT
        }
        Ending::Exited(status) => status,
        Ending::Signalled(signal) => SIGNALLED.saturating_add(signal),
        ending @ Ending::NotStarted(_) => {
            progress::note(format!("{program} {ending}"));
            NOT_STARTED
        }
    };
    if sandbox.has_submissions() {
        progress::note("exec scores no submissions; use `crackmebench score`");
    }
    Ok(status.into())
}

async fn relay(process: &mut Process<'_>) -> Result<Ending> {
    let (mut stdin, mut buffer, mut wants_input) = (tokio::io::stdin(), vec![0; 64 << 10], true);
    loop {
        let event = tokio::select! {
            event = process.next() => event?,
            read = stdin.read(&mut buffer), if wants_input => {
                wants_input = false;
                match read {
                    Ok(count @ 1..) => process.input(buffer[..count].to_vec()).await?,
                    _ => process.close_input().await?,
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
