//! Measures the VMs on this host, the baselines that they are held to, and the harness at scale.

mod figures;
mod podman;
mod provider;
pub mod scale;
mod vms;

pub use figures::{Figures, Measure, RATIOS};
pub use vms::measure;
