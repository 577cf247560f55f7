//! `crackmebench shell`, on a real terminal.

use crate::support::{self, Workspace};
use nix::pty::{Winsize, openpty};
use nix::sys::signal::{Signal, kill};
use nix::sys::termios::tcgetattr;
use nix::unistd::Pid;
use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};

/// A user at a terminal.
pub struct Session {
    harness: Child,
    terminal: File,
    /// All that has been shown, and how much of it has been looked at.
    screen: Vec<u8>,
    seen: usize,
}

impl Session {
    pub fn start(mut command: Command) -> Self {
        let size = Winsize { ws_row: 30, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 };
        let pair = openpty(&size, None).unwrap();
        // Unlike the originals, copies are not passed on to the programs that other tests start.
        let (terminal, end) =
            (pair.master.try_clone().unwrap(), || pair.slave.try_clone().unwrap());
        let harness = command.stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        Self { harness, terminal: terminal.into(), screen: Vec::new(), seen: 0 }
    }

    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        loop {
            if let Some(at) = memchr::memmem::find(&self.screen[self.seen..], text.as_bytes()) {
                self.seen += at + text.len();
                return self;
            }
            let mut buffer = [0; 4096];
            let Ok(count @ 1..) = self.terminal.read(&mut buffer) else {
                panic!("no {text:?} in:\n{}", String::from_utf8_lossy(&self.screen));
            };
            self.screen.extend(&buffer[..count]);
        }
    }

    pub fn types(&mut self, keys: &str) -> &mut Self {
        self.terminal.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn status(&mut self) -> Option<i32> {
        self.harness.wait().unwrap().code()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.harness.kill().and_then(|()| self.harness.wait());
    }
}

#[test]
fn gdb_ctrl_c_and_resizing_work_and_the_terminal_is_left_as_it_was() {
    let workspace = Workspace::new();
    let mut shell = workspace.vm_command("shell S01");
    shell.args(["--suite", support::suite()]);
    let mut user = Session::start(shell);
    let settings = tcgetattr(openpty(None, None).unwrap().slave).unwrap();
    user.sees("/work$ ").types("stty size\r").sees("30 100");
    assert_ne!(tcgetattr(&user.terminal).unwrap().local_flags, settings.local_flags);

    user.types("(trap 'stty size; exit' WINCH; echo $((6*7)); while :; do sleep 0.1; done)\r")
        .sees("42");
    let mut resize = Command::new("stty");
    resize.args(["rows", "41", "cols", "133"]).stdin(user.terminal.try_clone().unwrap());
    assert!(resize.status().unwrap().success());
    kill(Pid::from_raw(user.harness.id() as i32), Signal::SIGWINCH).unwrap();
    user.sees("41 133").sees("/work$ ");

    user.types("gdb -q --args sh -c 'echo $((8*9))x; read x'\r")
        .sees("(gdb) ")
        .types("run\r")
        .sees("72x");
    user.types("\x03").sees("SIGINT").sees("(gdb) ").types("quit\r").sees("/work$ ");

    user.types("printf '\\e]52;c;AAAA\\a\\e[31m%s' red\r").sees("\x1b[31mred");
    assert!(!support::contains(&user.screen, "\x1b]"));
    assert_eq!(user.types("exit 7\r").status(), Some(7));
    assert_eq!(tcgetattr(&user.terminal).unwrap().local_flags, settings.local_flags);
}
