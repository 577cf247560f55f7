//! A snapshot is a cache: one that is damaged or stale is made again.

use crate::mock::Mock;
use crate::support::{self, Exits, Workspace, reply};
use crackmebench::internals::{Cache, Kind};
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

const MAKING: &str = "Booting a VM for the snapshot";

/// A cache with the image and no snapshot.
fn cache_of_its_own() -> tempfile::TempDir {
    let home = support::spare_cache();
    fs::remove_dir_all(home.path().join("v1/snapshots")).unwrap();
    home
}

fn snapshots(home: &Path) -> Vec<PathBuf> {
    Cache::at(home).unwrap().entries(Kind::Snapshots).unwrap()
}

#[test]
#[ignore = "makes two snapshots"]
fn a_flipped_bit_is_found_and_the_oldest_snapshots_make_room() {
    let (workspace, home) = (Workspace::new(), cache_of_its_own());
    let exec = || {
        let mut exec = workspace.exec("S01 --memory-mib 512", &["ls", "/task/crackme"]);
        exec.env("CRACKMEBENCH_HOME", home.path()).exits(0)
    };
    assert!(exec().stderr.contains(MAKING));
    assert!(!exec().stderr.contains(MAKING));

    // As a failing disk would do it, with no change to the file's size or time.
    let made = snapshots(home.path()).remove(0);
    let memory = File::options().read(true).write(true).open(made.join("memory")).unwrap();
    let (time, mut byte) = (memory.metadata().unwrap().modified().unwrap(), [0]);
    memory.read_exact_at(&mut byte, 300 << 20).unwrap();
    memory.write_all_at(&[byte[0] ^ 1], 300 << 20).unwrap();
    memory.set_modified(time).unwrap();
    (0..9).for_each(|old| fs::create_dir(made.with_file_name(old.to_string())).unwrap());

    exec().says(&["is damaged", MAKING, "/task/crackme"]);
    let kept = snapshots(home.path());
    assert!(kept.len() == 8 && kept.contains(&made), "{kept:?}");
}

#[test]
#[ignore = "makes two snapshots"]
fn a_snapshot_that_changes_under_a_matrix_costs_no_run() {
    let (workspace, home) = (Workspace::new(), cache_of_its_own());
    let mut run = workspace.run("--models moonshot/m --tasks S01 --memory-mib 512 --repeats 2");
    let mut mock = Mock::start(run.env("CRACKMEBENCH_HOME", home.path()));
    mock.next().say("OK");
    let submit = reply(&support::submit_password(&support::password()));
    let call = mock.next();
    fs::write(snapshots(home.path())[0].join("state"), "nonsense").unwrap();
    call.say(&submit);
    mock.next().say(&submit);
    mock.exits(0).says(&["the snapshot has changed", "2 of 2 solved"]);
}
