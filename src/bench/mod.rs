//! Measures the VMs on this host, and the baselines that they are held to.

mod figures;
mod podman;
mod vms;

pub use figures::{Figures, Measure, RATIOS};
pub use vms::measure;
