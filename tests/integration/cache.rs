//! `crackmebench cache`, and a cache in an awkward place.

use crate::support::{self, Exits, Workspace};
use crackmebench::internals::{Cache, Kind};
use std::fs;

#[test]
#[ignore = "makes two snapshots"]
fn a_cache_with_a_long_and_awkward_path_works_before_and_after_it_is_pruned() {
    let (workspace, home) = (Workspace::new(), support::spare_cache());
    let cache = |flags: &str| {
        let mut command = workspace.command(format!("cache --json {flags}").trim());
        command.env("CRACKMEBENCH_HOME", home.path());
        command
    };
    let exec = || {
        workspace
            .exec("S01 --memory-mib 512", &["ls", "/task"])
            .env("CRACKMEBENCH_HOME", home.path())
            .exits(0)
    };
    exec().says(&["crackme"]);
    let [unnamed, fetched, debris] = ["images/old", "challenges/P05", "kernels/new.partial"]
        .map(|entry| home.path().join("v1").join(entry));
    for entry in [&unnamed, &fetched, &debris] {
        fs::create_dir_all(entry).unwrap();
    }

    let before = cache("").exits(0).json();
    let in_use = Cache::at(home.path()).unwrap();
    assert!(!in_use.entries(Kind::Snapshots).unwrap().is_empty());
    cache("--prune").exits(3).says(&["another crackmebench", "nothing was removed"]);
    drop(in_use);
    // A program that another test is just starting may hold the lock for a moment longer.
    let pruned = crate::processes::eventually(|| {
        Some(cache("--prune").output().unwrap()).filter(|output| output.status.success())
    });
    let after = support::Printed::check(pruned, 0).json();
    assert!(
        after["freed_bytes"].as_u64().unwrap() > 50 << 20
            && after["bytes"].as_u64().unwrap() > 500 << 20,
        "{after}"
    );
    assert_eq!(
        (&after["freed_bytes"], after["prunable_bytes"].as_u64()),
        (&before["prunable_bytes"], Some(0))
    );
    assert_eq!([&unnamed, &fetched, &debris].map(|entry| entry.exists()), [true, true, false]);

    cache("--prune --unnamed-images").exits(0);
    assert_eq!([&unnamed, &fetched].map(|entry| entry.exists()), [false, true]);
    let printed = exec();
    printed.says(&["Booting a VM for the snapshot", "crackme"]);
    assert!(!printed.stderr.contains("Building") && !printed.stderr.contains("Fetching"));
}
