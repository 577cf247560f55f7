//! The user's own terminal, and a guest's shell on it.

mod filter;
mod input;
mod session;

pub use filter::TerminalFilter;
pub use input::Input;
pub use session::{Happening, Session, shell};

use std::io::{IsTerminal, stdin, stdout};

/// Whether someone could type, and see the answer.
pub fn is_attached() -> bool {
    stdin().is_terminal() && stdout().is_terminal()
}
