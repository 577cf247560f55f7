//! Measures how well AI agents reverse-engineer educational CrackMes, in microVMs.
//!
//! The supported interface is the `crackmebench` program and its files, and the library offers only
//! [`main`]. `docs/architecture.md` maps the modules.

mod cli;
mod model;
mod protocol;
mod results;
mod run;
mod sandbox;
mod task;
mod util;

#[cfg(fuzzing)]
pub use cli::fuzz;
pub use cli::main;

/// What the integration tests reach for, beneath the program. It may change in any release.
#[doc(hidden)]
pub mod internals {
    pub use crate::cli::main_with_stand_ins;
    pub use crate::protocol::{
        Ending, MAX_FILE_BYTES, ProcessEvent, Spawn, Stream, Terminal, User, WindowSize,
    };
    pub use crate::sandbox::{
        BackendChoice, Cache, Command, Completed, Contents, DEFAULT_IMAGE, DriveFile, Fault,
        GuestProcess, ImageSource, InputStep, Kind, Programs, Release, Sandbox, Sandboxes,
        StandInAnswer, VmSize,
    };
}
