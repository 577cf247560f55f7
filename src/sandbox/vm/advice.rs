//! Holds the host, and its Firecracker, against the advice of Firecracker's makers.

use super::Vmm;
use anyhow::{Result, bail, ensure};
use std::path::Path;

type Version = [u32; 3];

/// Older releases get no more fixes, have a fault in vsock, or leave a register out of snapshots.
const OLDEST_ADVISED: Version = [1, 17, 0];
/// Each with the first release that has it, and the first fixed release of every line that got the fix, oldest first.
const ADVISORIES: [(&str, Version, &[Version]); 3] = [
    ("CVE-2026-1386 (the jailer follows links)", [0, 0, 0], &[[1, 13, 2], [1, 14, 1]]),
    ("CVE-2026-5747 (PCI, which is off here)", [1, 13, 0], &[[1, 14, 4], [1, 15, 1]]),
    ("CVE-2026-122192 (memory devices, which are off here)", [0, 23, 0], &[[1, 16, 2]]),
];

/// `banner` is what `firecracker --version` printed.
fn version_in(banner: &str) -> Option<Version> {
    let numbers = banner.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse);
    Vec::from_iter(numbers.take(3)).try_into().ok()
}

pub fn is_outdated(banner: &str) -> bool {
    version_in(banner).is_some_and(|version| version < OLDEST_ADVISED)
}

pub fn on_version(banner: &str) -> Result<String> {
    let Some(version) = version_in(banner) else {
        bail!("{banner:?} names no version; install an official release");
    };
    let applies = |first: Version, fixes: &[Version]| {
        let is_fixed = |fix: &Version| fix[..2] == version[..2] && *fix <= version;
        first <= version && fixes.last() > Some(&version) && !fixes.iter().any(is_fixed)
    };
    let open = ADVISORIES.iter().filter(|(_, first, fixes)| applies(*first, fixes));
    let open = String::from_iter(open.map(|(name, ..)| format!(", and has {name}")));
    ensure!(
        version >= OLDEST_ADVISED,
        "{banner} is older than 1.17{open}; upgrade it, or let this host download the pinned release"
    );
    Ok(format!("{banner}; this version of crackmebench knows of no advisory against it"))
}

/// A build against glibc, or for debugging, has a seccomp filter that allows everything. The kernel
/// shows that as it shows any other filter.
pub fn on_build(vmm: &dyn Vmm) -> Result<String> {
    ensure!(
        vmm.is_official() != Some(false),
        "{} is not known to be an official build of Firecracker, and other builds may have a \
         seccomp filter that allows everything; without it, the pinned release is used",
        vmm.program().display()
    );
    Ok("the official one".to_owned())
}

/// How to get the namespaces that this host has refused. `root` is `/`, except in tests.
pub fn on_missing_namespaces(root: &Path) -> &'static str {
    let restriction = root.join("proc/sys/kernel/apparmor_restrict_unprivileged_userns");
    if std::fs::read_to_string(restriction).is_ok_and(|value| value.trim() == "1") {
        return "kernel.apparmor_restrict_unprivileged_userns is 1, so install crackmebench's \
                Debian package, which has an AppArmor profile, or set that sysctl to 0, or be root";
    }
    "use a host, not a container, allow unprivileged user namespaces or be root, and use \
     Firecracker's static build"
}

/// Each finding by its name. `root` is `/`, except in tests.
pub fn on_host(root: &Path) -> [(&'static str, Result<String>); 5] {
    let read = |path: &str| std::fs::read_to_string(root.join(path)).unwrap_or_default();
    let judge = |is_sound: bool, sound: &str, finding: &str| match is_sound {
        true => Ok(sound.to_owned()),
        false => bail!("{finding}"),
    };
    let flaws = crate::util::files::list(&root.join("sys/devices/system/cpu/vulnerabilities"));
    let is_open = |path: &&std::path::PathBuf| {
        std::fs::read_to_string(path)
            .is_ok_and(|state| state.to_lowercase().starts_with("vulnerable"))
    };
    let flaws =
        flaws.iter().flatten().filter(is_open).filter_map(|path| path.file_name()?.to_str());
    let flaws = Vec::from_iter(flaws).join(", ");
    [
        (
            "smt",
            judge(
                read("sys/devices/system/cpu/smt/active").trim() != "1",
                "off",
                "guests can share a core and spy on each other; write `off` to \
                 /sys/devices/system/cpu/smt/control, and boot with nosmt",
            ),
        ),
        (
            "ksm",
            judge(
                read("sys/kernel/mm/ksm/run").trim() != "1",
                "off",
                "merged pages tell one guest what another holds; write 2 to /sys/kernel/mm/ksm/run",
            ),
        ),
        (
            "swap",
            judge(
                read("proc/swaps").lines().count() <= 1,
                "off",
                "guests' memory can end up on disk; run `swapoff -a`, and take swap out of /etc/fstab",
            ),
        ),
        (
            "cgroup v2",
            judge(
                root.join("sys/fs/cgroup/cgroup.controllers").exists(),
                "in use",
                "VMMs cannot be limited or jailed; boot with systemd.unified_cgroup_hierarchy=1",
            ),
        ),
        (
            "cpu flaws",
            judge(
                flaws.is_empty(),
                "the kernel lists none as open",
                &format!(
                    "open: {flaws}; update the microcode and the kernel, and do not boot with mitigations=off"
                ),
            ),
        ),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_is_told_the_advisories_that_it_has() {
        for (version, expected) in [
            ("1.12.1", &["1386", "122192"][..]),
            ("1.13.2", &["5747", "122192"]),
            ("1.14.0", &["1386", "5747", "122192"]),
            ("1.14.4", &["122192"]),
            ("1.15.0-dev", &["5747", "122192"]),
            ("1.16.2", &[]),
        ] {
            let finding = on_version(&format!("Firecracker v{version}")).unwrap_err().to_string();
            let named =
                finding.split("CVE-2026-").skip(1).filter_map(|rest| rest.split(' ').next());
            assert_eq!(Vec::from_iter(named), expected, "{finding}");
        }
        assert!(on_version("Firecracker v1.18.0").is_ok() && on_version("Firecracker").is_err());
    }

    #[test]
    fn apparmor_is_named_only_where_it_restricts_namespaces() {
        let root = tempfile::tempdir().unwrap();
        let sysctl = root.path().join("proc/sys/kernel/apparmor_restrict_unprivileged_userns");
        let is_named = || on_missing_namespaces(root.path()).contains("apparmor_restrict");
        assert!(!is_named());
        for (value, expected) in [("0\n", false), ("1\n", true)] {
            crate::util::files::write(&sysctl, value).unwrap();
            assert_eq!(is_named(), expected);
        }
    }

    #[test]
    fn each_setting_is_found_when_it_is_wrong_and_only_then() {
        let root = tempfile::tempdir().unwrap();
        let write = |path: &str, text: &str| {
            crate::util::files::write(&root.path().join(path), text).unwrap()
        };
        let findings = || {
            let failed = on_host(root.path()).into_iter().filter(|(_, result)| result.is_err());
            Vec::from_iter(failed.map(|(name, _)| name))
        };
        assert_eq!(findings(), ["cgroup v2"]);
        write("sys/fs/cgroup/cgroup.controllers", "cpu");
        for (name, path, wrong, right) in [
            ("smt", "sys/devices/system/cpu/smt/active", "1\n", "0\n"),
            ("ksm", "sys/kernel/mm/ksm/run", "1\n", "2\n"),
            ("swap", "proc/swaps", "Filename\n/swap\n", "Filename\n"),
            (
                "cpu flaws",
                "sys/devices/system/cpu/vulnerabilities/mds",
                "Vulnerable: x",
                "Mitigation",
            ),
        ] {
            write(path, wrong);
            assert_eq!(findings(), [name]);
            write(path, right);
            assert_eq!(findings(), [""; 0]);
        }
    }
}
