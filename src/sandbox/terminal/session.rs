//! Carries keys to a guest's terminal, and what it draws back.

use super::StdinReader;
use super::filter::{RESET, TerminalFilter};
use crate::protocol::{Ending, Limit, ProcessEvent, Spawn, Terminal, WindowSize};
use crate::sandbox::{Command, GuestProcess};
use crate::util::text;
use anyhow::{Result, bail};
use nix::libc;
use nix::sys::termios::{self, FlushArg, SetArg, Termios};
use std::io::IsTerminal;
use std::io::{Write, stdin, stdout};
use std::time::Duration;
use tokio::io::AsyncWriteExt;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{Instant, sleep_until};

/// Ctrl-]. Every other key goes to the guest, which may have stopped listening.
const LEAVE: u8 = 0x1d;
/// What is typed past this, while the guest takes nothing, is dropped.
const MAX_WAITING_BYTES: usize = 1 << 20;

nix::ioctl_read_bad!(read_window_size, libc::TIOCGWINSZ, libc::winsize);

/// While it lasts, the user's terminal is the guest's.
pub struct TerminalSession<'a> {
    keyboard: &'a mut StdinReader,
    resizes: Signal,
    filter: TerminalFilter,
    waiting: Vec<u8>,
    takes_input: bool,
    _raw: RawMode,
}

pub enum TerminalEvent {
    /// This is now on the screen.
    Shown(String),
    Submitted,
    Alarm,
    /// The shell is about to end, killed at this limit.
    Exceeded(Limit),
    /// The user has pressed the key that leaves.
    Left,
    Ended(Ending),
}

impl<'a> TerminalSession<'a> {
    /// Whether someone could type, and see the answer.
    pub fn is_possible() -> bool {
        std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
    }

    /// The agent's shell, on a terminal as large as the user's.
    pub fn login_shell() -> Spawn {
        let mut spawn = Command::new(["bash", "-l"], Duration::ZERO).spawn;
        spawn.env.push(("TERM".to_owned(), b"xterm-256color".into()));
        let terminal = Some(Terminal { size: window_size(), plain: false });
        Spawn { terminal, output_limit: None, ..spawn }
    }

    pub fn open(keyboard: &'a mut StdinReader) -> Result<Self> {
        Ok(Self {
            keyboard,
            resizes: signal(SignalKind::window_change())?,
            filter: TerminalFilter::default(),
            waiting: Vec::new(),
            takes_input: true,
            _raw: RawMode::enter()?,
        })
    }

    /// Relays until something happens, or until `alarm`. An error may be the sandbox's `Fault`.
    pub async fn next(
        &mut self,
        process: &mut GuestProcess<'_>,
        alarm: Option<Instant>,
    ) -> Result<TerminalEvent> {
        loop {
            if self.takes_input && !self.waiting.is_empty() {
                self.takes_input = false;
                process.input(std::mem::take(&mut self.waiting)).await?;
            }
            tokio::select! {
                event = process.next_unless_submitted() => match event? {
                    None => return Ok(TerminalEvent::Submitted),
                    Some(ProcessEvent::Output(_, bytes)) => {
                        let drawing = self.filter.pass(&bytes);
                        return show(&drawing).await.map(|()| TerminalEvent::Shown(drawing));
                    }
                    Some(ProcessEvent::InputTaken) => self.takes_input = true,
                    Some(ProcessEvent::Exit(ending)) => {
                        (self.waiting, self.takes_input) = (Vec::new(), true);
                        return Ok(TerminalEvent::Ended(ending));
                    }
                    Some(ProcessEvent::Exceeded(limit)) => return Ok(TerminalEvent::Exceeded(limit)),
                    Some(ProcessEvent::Skipped(..)) => {}
                },
                read = self.keyboard.next() => match &read.unwrap_or_default()[..] {
                    [] => bail!("the terminal was closed"),
                    keys if keys.contains(&LEAVE) => return Ok(TerminalEvent::Left),
                    keys => {
                        let room = MAX_WAITING_BYTES - self.waiting.len();
                        self.waiting.extend(keys.iter().take(room));
                    }
                },
                _ = self.resizes.recv() => process.resize(window_size()).await?,
                () = sleep_until(alarm.unwrap_or_else(Instant::now)), if alarm.is_some() => {
                    return Ok(TerminalEvent::Alarm);
                }
            }
        }
    }

    /// Shows the host's own words, on lines of their own.
    pub async fn say(&self, words: &str) -> Result<()> {
        show(&format!("\r\n{}\r\n", text::plain(words).replace('\n', "\r\n"))).await
    }
}

async fn show(drawing: &str) -> Result<()> {
    let mut screen = tokio::io::stdout();
    screen.write_all(drawing.as_bytes()).await?;
    Ok(screen.flush().await?)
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
