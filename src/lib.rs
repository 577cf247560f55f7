//! Measures how well AI agents reverse-engineer educational CrackMes, in microVMs.
//!
//! The supported interface is the `crackmebench` program and its files. This library exists to
//! share code between that program, the guest's init and the tests; `docs/architecture.md` maps it.

mod agent;
mod attempt;
mod backend;
pub mod cache;
pub mod cli;
mod digest;
mod error;
mod files;
pub mod guest;
mod http;
pub mod image;
mod matrix;
mod model;
mod oracle;
pub mod process;
mod progress;
pub mod protocol;
mod record;
pub mod sandbox;
mod suite;
mod task;
mod template;
mod text;
mod user_file;
pub mod vm;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded_properties() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
