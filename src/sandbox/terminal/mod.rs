//! The user's own terminal, and a guest's shell on it.

mod filter;
mod input;
mod session;

pub use filter::TerminalFilter;
pub use input::StdinReader;
pub use session::{TerminalEvent, TerminalSession};
