//! Tests of the whole product, with real VMs and real servers.
//!
//! `CRACKMEBENCH_TEST_BACKEND` chooses the back end; `scripts/test` sets it in the lab.

mod add;
mod bench;
mod bundle;
mod checkup;
mod confinement;
mod contract;
mod damage;
mod errors;
mod exec;
mod export;
mod faults;
mod fetch;
mod install;
mod interrupt;
mod isolation;
mod llama;
mod mechanisms;
mod mock;
mod oracle;
mod own;
mod parallel;
mod processes;
mod providers;
mod recheck;
mod recipe;
mod release;
mod report;
mod resume;
mod run;
mod score;
mod sdk;
mod server;
mod shards;
mod snapshots;
mod soak;
mod streams;
mod suite;
mod support;
mod terminal;
mod tools;
