//! The name of a back end, as VMs report it and records store it.

use serde::{Deserialize, Serialize};

/// The kind of VMM.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Backend {
    Firecracker,
    Emulated,
}
