//! Long matrices of real runs, killed at random or left to go on.

use crate::processes::{self, eventually};
use crate::support::{self, Exits, Printed, Workspace, reply};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

/// Two models, of which one is right, and one only leaves a process behind.
fn matrix(workspace: &Workspace, cache: &Path, repeats: u32) -> Command {
    workspace.write("right", reply(&support::submit_password(&support::password())));
    workspace.write("wrong", reply("sleep 900 &"));
    let mut run = workspace.run(&format!(
        "--models script:right,script:wrong --tasks S01 --jobs 2 --repeats {repeats}"
    ));
    run.env("CRACKMEBENCH_HOME", cache);
    run
}

fn finished(workspace: &Workspace) -> usize {
    let lines = fs::read_to_string(workspace.path("results/runs.jsonl")).unwrap_or_default();
    lines.lines().filter(|line| !line.contains(r#""outcome":"quarantined""#)).count()
}

fn assert_every_cell_once(workspace: &Workspace, repeats: usize) {
    let scored = Vec::from_iter(
        workspace.runs().into_iter().filter(|run| run.record["outcome"] != "quarantined"),
    );
    let cells =
        scored.iter().map(|run| format!("{} {}", run.record["model"], run.record["repeat"]));
    assert_eq!([scored.len(), BTreeSet::from_iter(cells).len()], [2 * repeats; 2]);
    for run in scored {
        assert_eq!(run.record["outcome"] == "passed", run.record["model"] == "script:right");
    }
    Command::new("sha256sum")
        .args(["--check", "SHA256SUMS"])
        .current_dir(workspace.path("results"))
        .exits(0);
}

#[test]
#[ignore = "kills a matrix twenty times"]
fn a_matrix_that_is_killed_at_random_moments_ends_with_every_cell_once() {
    let (workspace, cache, repeats) = (Workspace::new(), support::spare_cache(), 50);
    let mut random = ChaCha8Rng::seed_from_u64(7);
    for kill in 0..20 {
        let before = finished(&workspace);
        let mut harness =
            matrix(&workspace, cache.path(), repeats).stderr(Stdio::null()).spawn().unwrap();
        // Every other moment is counted from the end of a run, so that the matrix gets on.
        if kill % 2 == 1 {
            eventually(|| (finished(&workspace) > before).then_some(()));
        }
        std::thread::sleep(Duration::from_millis(random.next_u64() % 4000));
        assert!(harness.try_wait().unwrap().is_none(), "the matrix ended before kill {kill}");
        harness.kill().and_then(|()| harness.wait()).unwrap();
    }
    matrix(&workspace, cache.path(), repeats).exits(0);
    assert_every_cell_once(&workspace, repeats as usize);
    let interrupted = workspace.runs().len() - 2 * repeats as usize;
    println!("{interrupted} runs were interrupted");
    assert!(interrupted >= 10);
    workspace.command("verify results --backend emulated").exits(0).says(&["Verified."]);
    assert_eq!(fs::read_dir(cache.path().join("v1/vms")).unwrap().count(), 0);
}

#[test]
#[ignore = "makes 500 runs"]
fn five_hundred_runs_leave_nothing_behind_and_take_no_more_memory_than_a_hundred() {
    let (workspace, cache) = (Workspace::new(), support::spare_cache());
    fs::create_dir(workspace.path("tmp")).unwrap();
    let log = fs::File::create(workspace.path("log")).unwrap();
    let mut run = matrix(&workspace, cache.path(), 250);
    let harness = run
        .env("TMPDIR", workspace.path("tmp"))
        .stdout(Stdio::piped())
        .stderr(log)
        .spawn()
        .unwrap();
    let (mut vms, mut lows) = (Vec::new(), [[usize::MAX; 3]; 5]);
    while let Some(load) = processes::load_of(&harness) {
        // What leaks raises the lowest reading of each hundred runs.
        if let hundred @ 1..5 = finished(&workspace) / 100
            && finished(&workspace) < 490
        {
            lows[hundred] = std::array::from_fn(|kind| lows[hundred][kind].min(load[kind]));
        }
        vms.extend(processes::LiveVm::all_of(&harness));
        std::thread::sleep(Duration::from_millis(500));
    }
    Printed::check(harness.wait_with_output().unwrap(), 0);
    assert_every_cell_once(&workspace, 250);

    println!("KiB, descriptors and threads, by hundred: {:?}", &lows[1..]);
    let ([kib, descriptors, threads], late) = (lows[1], lows[4]);
    assert!(late[0] < kib + (16 << 10) && late[1] < descriptors + 24 && late[2] < threads + 8);
    for vm in vms {
        let cgroup = Path::new("/sys/fs/cgroup/crackmebench").join(vm.folder.file_name().unwrap());
        assert!(!vm.is_alive() && !cgroup.exists());
    }
    for folder in [cache.path().join("v1/vms"), workspace.path("tmp")] {
        assert_eq!(fs::read_dir(folder).unwrap().count(), 0);
    }
}
