//! `crackmebench shell`.

use super::exec;
use super::options::{SuiteOption, VmOptions};
use crate::progress;
use crate::protocol::{Ending, ProcessEvent, Terminal, WindowSize};
use crate::sandbox::{Command, Process, Sandbox};
use crate::terminal_filter::{RESET, TerminalFilter};
use anyhow::{Result, bail};
use nix::libc;
use nix::sys::termios::{self, FlushArg, SetArg, Termios};
use std::io::{IsTerminal, Write, stdin, stdout};
use std::process::ExitCode;
use std::time::Duration;
use tokio::io::AsyncWriteExt;
use tokio::signal::unix::{SignalKind, signal};

const SESSION_TIMEOUT: Duration = Duration::from_secs(7 * 24 * 3600);
/// Ctrl-]. Every other key goes to the guest, which may have stopped listening.
const LEAVE: u8 = 0x1d;
/// What is typed past this, while the guest takes nothing, is dropped.
const MAX_WAITING_BYTES: usize = 1 << 20;

nix::ioctl_read_bad!(read_window_size, libc::TIOCGWINSZ, libc::winsize);

#[derive(clap::Args)]
pub struct Arguments {
    /// A task's id, or a unique prefix of it
    task: String,
    #[command(flatten)]
    suite: SuiteOption,
    #[command(flatten)]
    vm: VmOptions,
}

pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    let (oracle, sandboxes) = arguments.suite.load_one(arguments.task, &arguments.vm).await?;
    enter(&mut sandboxes.start(oracle.task().for_an_agent()).await?).await
}

/// Gives the user the agent's shell. Without a terminal, it runs the commands on stdin.
pub async fn enter(sandbox: &mut Sandbox) -> Result<ExitCode> {
    let mut command = Command::new(["bash", "-l"], SESSION_TIMEOUT);
    if !(stdin().is_terminal() && stdout().is_terminal()) {
        return exec::pass_through(sandbox, command).await;
    }
    progress::note("The task is in /task. Leave with `exit`, or at any time with Ctrl-].");
    let spawn = &mut command.spawn;
    spawn.env.push(("TERM".to_owned(), b"xterm-256color".into()));
    (spawn.terminal, spawn.output_limit) =
        (Some(Terminal { size: window_size(), plain: false }), None);
    let mut process = sandbox.spawn(command.spawn, command.timeout).await?;
    let raw = RawMode::enter()?;
    let ending = relay(&mut process).await?;
    drop(raw);
    Ok(exec::status_of("bash", ending).into())
}

async fn relay(process: &mut Process<'_>) -> Result<Ending> {
    let (mut keyboard, mut screen) = (super::input::chunks(), tokio::io::stdout());
    let (mut resizes, mut filter) =
        (signal(SignalKind::window_change())?, TerminalFilter::default());
    let (mut waiting, mut takes_input) = (Vec::new(), true);
    loop {
        tokio::select! {
            event = process.next() => match event? {
                ProcessEvent::Output(_, bytes) => {
                    screen.write_all(filter.pass(&bytes).as_bytes()).await?;
                    screen.flush().await?;
                }
                ProcessEvent::InputTaken => takes_input = true,
                ProcessEvent::Exit(ending) => return Ok(ending),
                ProcessEvent::Skipped(..) | ProcessEvent::Exceeded(_) => {}
            },
            read = keyboard.recv() => match &read.unwrap_or_default()[..] {
                [] => bail!("the terminal was closed"),
                keys if keys.contains(&LEAVE) => return Ok(Ending::Exited(0)),
                keys => waiting.extend(keys.iter().take(MAX_WAITING_BYTES - waiting.len())),
            },
            _ = resizes.recv() => process.resize(window_size()).await?,
        }
        if takes_input && !waiting.is_empty() {
            takes_input = false;
            process.input(std::mem::take(&mut waiting)).await?;
        }
    }
}

/// A terminal that does not know its size has the usual one.
fn window_size() -> WindowSize {
    let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: `size` is valid for writes during the call.
    let _ = unsafe { read_window_size(libc::STDOUT_FILENO, &mut size) };
    match size.ws_row.min(size.ws_col) {
        0 => WindowSize { rows: 24, columns: 80 },
        _ => WindowSize { rows: size.ws_row, columns: size.ws_col },
    }
}

/// Holds the terminal's settings, and puts them back when it is dropped.
struct RawMode(Termios);

impl RawMode {
    fn enter() -> Result<Self> {
        let before = termios::tcgetattr(stdin())?;
        let mut raw = before.clone();
        termios::cfmakeraw(&mut raw);
        termios::tcsetattr(stdin(), SetArg::TCSADRAIN, &raw)?;
        Ok(Self(before))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = stdout().write_all(RESET.as_bytes()).and_then(|()| stdout().flush());
        let _ = termios::tcsetattr(stdin(), SetArg::TCSADRAIN, &self.0);
        // What was typed for the guest must not run in the host's shell.
        let _ = termios::tcflush(stdin(), FlushArg::TCIFLUSH);
    }
}
