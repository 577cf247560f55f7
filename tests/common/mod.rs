//! Helpers that every test program shares. All VMs are real.
//!
//! `CRACKMEBENCH_TEST_BACKEND` chooses the back end; `scripts/test` sets it in the lab.

use clap::ValueEnum;
use crackmebench::cache::Cache;
use crackmebench::image::{DEFAULT_IMAGE, Recipe};
use crackmebench::process::Programs;
use crackmebench::sandbox::{BackendChoice, Sandboxes};
use crackmebench::vm::VmSize;
use std::path::Path;

pub const HARNESS: &str = env!("CARGO_BIN_EXE_crackmebench");

pub fn backend() -> String {
    std::env::var("CRACKMEBENCH_TEST_BACKEND").unwrap_or_else(|_| "emulated".to_owned())
}

pub async fn sandboxes(size: VmSize) -> Sandboxes {
    let programs = Programs::beside(Path::new(HARNESS)).unwrap();
    let (cache, recipe) =
        (Cache::from_environment().unwrap(), Recipe::named(DEFAULT_IMAGE).unwrap());
    let choice = BackendChoice::from_str(&backend(), false).unwrap();
    Sandboxes::prepare(cache, programs, &recipe, choice, size).await.unwrap()
}
