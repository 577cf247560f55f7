//! Measures how well AI agents reverse-engineer educational CrackMes, in microVMs.
//!
//! The supported interface is the `crackmebench` program and its files. This library exists to
//! share code between that program and the tests; `docs/architecture.md` maps it.

mod agent;
mod attempt;
mod bench;
mod bundle;
pub mod cache;
pub mod cli;
mod digest;
mod error;
mod export;
mod files;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod host;
mod http;
pub mod image;
pub mod isolation;
mod matrix;
mod merge;
mod model;
mod oracle;
pub mod process;
mod progress;
pub mod protocol;
mod recheck;
mod record;
mod report;
pub mod sandbox;
#[cfg(test)]
mod seeded;
mod slurm;
mod starvation;
mod suite;
mod task;
mod template;
mod terminal_filter;
mod text;
mod user_file;
pub mod vm;
