//! Tests of the whole product, with real VMs and real servers.
//!
//! `CRACKMEBENCH_TEST_BACKEND` chooses the back end; `scripts/test` sets it in the lab.

mod add;
mod bundle;
mod chat;
mod checkup;
mod contract;
mod errors;
mod exec;
mod fetch;
mod install;
mod interrupt;
mod mechanisms;
mod mock;
mod oracle;
mod own;
mod recipe;
mod release;
mod run;
mod score;
mod suite;
mod support;
mod tools;
