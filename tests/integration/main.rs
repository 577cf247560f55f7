//! Tests of the whole product, with real VMs and real servers.
//!
//! `CRACKMEBENCH_TEST_BACKEND` chooses the back end; `scripts/test` sets it in the lab.

mod chat;
mod contract;
mod errors;
mod exec;
mod install;
mod interrupt;
mod mock;
mod release;
mod run;
mod score;
mod suite;
mod support;
