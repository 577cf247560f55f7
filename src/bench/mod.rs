//! Measures the VMs on this host, the baselines that they are held to, and the harness at scale.

mod figures;
mod podman;
mod provider;
mod reports;
pub mod scale;
mod vms;

pub use figures::{Figures, Measure, RATIOS};
pub use vms::measure;
