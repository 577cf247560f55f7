//! What keeps a VM apart from the host, as VMs report it and records store it.

use crate::protocol::DRIVES;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const NAMESPACES: [&str; 5] = ["ipc", "mnt", "net", "pid", "uts"];
pub const CGROUP_LIMITS: [&str; 3] = ["cpu.max", "memory.max", "pids.max"];
const SECCOMP_FILTER: u32 = 2;

/// The kind of VMM.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Backend {
    Firecracker,
    Emulated,
}

/// What surrounds a VMM, from the weakest to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Confinement {
    /// Its own seccomp filter, an empty environment and no capability.
    Seccomp,
    /// Also namespaces of its own. Firecracker sees only the VM's files.
    Namespaces,
    /// Also Firecracker's jailer, a user of its own, and cgroup limits.
    Jailed,
}

/// What the host saw of a running VMM, before any untrusted code ran in its guest.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Evidence {
    pub confinement: Confinement,
    pub vmm_version: String,
    pub vmm_sha256: String,
    /// For Firecracker, whether it is known to be its makers' build, whose seccomp filter is real.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vmm_is_official: Option<bool>,
    pub uid: u32,
    pub gid: u32,
    /// The permitted ones, as a bit mask.
    pub capabilities: u64,
    /// The lowest among its threads.
    pub seccomp_mode: u32,
    pub environment_bytes: usize,
    /// Whether its root folder is not the harness's.
    pub has_own_root: bool,
    /// Those that it does not share with the harness.
    pub namespaces: Vec<String>,
    /// Those that are set.
    pub cgroup_limits: BTreeMap<String, String>,
    /// In its network namespace, before boot.
    pub interfaces: Vec<Interface>,
    pub devices: Vec<Device>,
    /// Of the kernel, the initramfs and each drive.
    pub sha256: BTreeMap<String, String>,
    /// The checksum of the snapshot that it was restored from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Interface {
    pub name: String,
    pub up: bool,
}

/// Something that a guest can use, as its VMM lists it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Device {
    Drive {
        name: String,
        /// To the guest, and in how the VMM has opened the file.
        read_only: bool,
        rate_limited: bool,
    },
    /// What the harness talks to the guest through.
    Channel {
        name: String,
    },
    Other {
        name: String,
    },
}

impl Evidence {
    /// What its confinement promises, but the host did not see.
    pub fn shortfalls(&self, backend: Backend) -> Vec<&'static str> {
        let (has_namespaces, is_jailed) =
            (self.confinement >= Confinement::Namespaces, self.confinement == Confinement::Jailed);
        let is_firecracker = backend == Backend::Firecracker;
        let is_sound = |device: &Device| match device {
            Device::Drive { name, read_only, rate_limited } => {
                DRIVES.contains(&name.as_str()) && *read_only && (*rate_limited || !is_firecracker)
            }
            Device::Channel { .. } => true,
            Device::Other { .. } => false,
        };
        [
            (true, self.seccomp_mode == SECCOMP_FILTER, "a seccomp filter on every thread"),
            (true, self.environment_bytes == 0, "an empty environment"),
            (
                true,
                self.devices.iter().all(is_sound),
                "no device but its channel and read-only drives",
            ),
            (has_namespaces, self.namespaces == NAMESPACES, "namespaces of its own"),
            (has_namespaces, self.interfaces.iter().all(|link| !link.up), "no network interface"),
            (true, self.capabilities == 0, "no capabilities"),
            (has_namespaces && is_firecracker, self.has_own_root, "a root folder of its own"),
            (is_jailed, self.uid != 0 && self.gid != 0, "a user of its own"),
            (is_jailed, self.cgroup_limits.keys().eq(CGROUP_LIMITS), "cgroup limits"),
        ]
        .into_iter()
        .filter_map(|(is_promised, holds, property)| (is_promised && !holds).then_some(property))
        .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn drive(read_only: bool, rate_limited: bool) -> Value {
        json!([{"kind": "drive", "name": "task", "read_only": read_only, "rate_limited": rate_limited}])
    }

    #[test]
    fn each_promise_of_a_jail_is_checked() {
        let jailed = json!({
            "confinement": "jailed", "vmm_version": "1", "vmm_sha256": "", "uid": 7, "gid": 7,
            "capabilities": 0, "seccomp_mode": 2, "environment_bytes": 0, "has_own_root": true,
            "namespaces": NAMESPACES, "interfaces": [{"name": "lo", "up": false}], "sha256": {},
            "cgroup_limits": {"cpu.max": "1", "memory.max": "1", "pids.max": "1"},
            "devices": drive(true, true),
        });
        let shortfalls = |evidence: Value| {
            serde_json::from_value::<Evidence>(evidence).unwrap().shortfalls(Backend::Firecracker)
        };
        assert_eq!(shortfalls(jailed.clone()), [""; 0]);
        for (field, value) in [
            ("uid", json!(0)),
            ("gid", json!(0)),
            ("capabilities", json!(1)),
            ("seccomp_mode", json!(0)),
            ("environment_bytes", json!(4)),
            ("has_own_root", json!(false)),
            ("namespaces", json!(["ipc", "mnt", "pid", "uts"])),
            ("interfaces", json!([{"name": "eth0", "up": true}])),
            ("cgroup_limits", json!({"cpu.max": "1", "pids.max": "1"})),
            ("devices", drive(false, true)),
            ("devices", drive(true, false)),
            ("devices", json!([{"kind": "other", "name": "network-interfaces"}])),
        ] {
            let mut weaker = jailed.clone();
            weaker[field] = value;
            assert_eq!(shortfalls(weaker).len(), 1, "{field}");
        }
    }
}
