//! `crackmebench` with stand-ins for its VMs, for tests that are about providers or stored results.
//!
//! `stand-ins.json` in the working folder says what commands seem to do, by their last argument:
//! a shell's script, or the password that a binary is given. Any other command prints nothing.

use crackmebench::internals::{Spawn, StandInAnswer, main_with_stand_ins};
use std::collections::HashMap;

fn answer(spawn: &Spawn) -> StandInAnswer {
    let file = std::fs::read("stand-ins.json").unwrap();
    let mut answers: HashMap<String, StandInAnswer> = serde_json::from_slice(&file).unwrap();
    let last_argument = String::from_utf8_lossy(spawn.argv.last().unwrap());
    answers.remove(&*last_argument).unwrap_or_default()
}

fn main() -> std::process::ExitCode {
    main_with_stand_ins(answer)
}
