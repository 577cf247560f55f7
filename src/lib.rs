//! Measures how well AI agents reverse-engineer educational CrackMes, in microVMs.
//!
//! The supported interface is the `crackmebench` program and its files, and the library offers only
//! [`main`]. `docs/architecture.md` maps the modules.

mod agent;
mod attempt;
mod bench;
mod bundle;
mod cache;
mod cli;
mod digest;
mod error;
mod export;
mod files;
mod format;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod host;
mod http;
mod human;
mod image;
mod isolation;
mod matrix;
mod mcp;
mod merge;
mod model;
mod oracle;
mod process;
mod progress;
mod protocol;
mod recheck;
mod record;
mod report;
mod sandbox;
#[cfg(test)]
mod seeded;
mod slurm;
mod starvation;
mod suite;
mod task;
mod template;
mod terminal;
mod text;
mod user_file;
mod vm;

pub use cli::main;

/// What the integration tests reach for, beneath the program. It may change in any release.
#[doc(hidden)]
pub mod internals {
    pub use crate::cache::{Cache, Kind};
    pub use crate::image::drive::DriveFile;
    pub use crate::image::{DEFAULT_IMAGE, ImageSource};
    pub use crate::process::Programs;
    pub use crate::protocol::{
        Ending, MAX_FILE_BYTES, ProcessEvent, Stream, Terminal, User, WindowSize,
    };
    pub use crate::sandbox::{
        BackendChoice, Command, Completed, Contents, Fault, InputStep, Process, Sandbox, Sandboxes,
    };
    pub use crate::vm::{Release, VmSize};
}
