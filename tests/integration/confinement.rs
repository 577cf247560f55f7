//! What surrounds a VMM on the host, and what is left of it. These run on both back ends.

use crate::processes::{LiveVm, eventually, has_ended};
use crate::support::{
    self, Exits, HARNESS, Printed, Workspace, assert_fields, reply, submit_password,
};
use crackmebench::internals::{Cache, Command as GuestCommand, Contents, Fault, Kind};
use procfs::process::LimitValue;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

fn is_jailed() -> bool {
    support::backend() == "jailed"
}

fn cgroup_of(pid: impl std::fmt::Display) -> PathBuf {
    let groups = fs::read_to_string(format!("/proc/{pid}/cgroup")).unwrap();
    Path::new("/sys/fs/cgroup").join(groups.split("0::/").nth(1).unwrap().trim())
}

#[tokio::test]
async fn the_evidence_is_what_anyone_on_the_host_can_see() {
    let sandboxes = support::sandboxes(support::size()).await;
    let mut users = Vec::new();
    // As a careless parent of the harness might leave it.
    let _inherited = nix::unistd::dup(File::open("/etc/passwd").unwrap()).unwrap();
    for _ in 0..2 {
        let sandbox = sandboxes.start(Contents::default()).await.unwrap();
        let (evidence, pid) = (json!(sandbox.evidence()), sandbox.vmm_pid().unwrap());
        let process = |file: &str| format!("/proc/{pid}/{file}");
        let sha256 = |path: &Path| hex::encode(Sha256::digest(fs::read(path).unwrap()));
        let uid = fs::metadata(process("")).unwrap().uid();
        assert_fields(
            &evidence,
            json!({"uid": uid, "vmm_sha256": sha256(Path::new(&process("exe")))}),
        );
        assert_fields(
            &evidence,
            json!({"capabilities": 0, "seccomp_mode": 2, "environment_bytes": 0}),
        );
        assert_eq!(evidence["sha256"]["harness"], sha256(&sandboxes.files().harness_drive));
        assert_eq!(evidence["interfaces"][0], json!({"name": "lo", "up": false}));
        assert_eq!(fs::read_to_string(process("net/route")).unwrap().lines().skip(1).count(), 0);
        let drives =
            evidence["devices"].as_array().unwrap().iter().filter(|it| it["read_only"] == true);
        assert_eq!(drives.count(), 3);
        let open =
            fs::read_dir(process("fd")).unwrap().flat_map(|fd| fs::read_link(fd.unwrap().path()));
        assert!(!Vec::from_iter(open).contains(&"/etc/passwd".into()));
        assert_eq!(nix::unistd::getsid(Some(Pid::from_raw(pid))).unwrap().as_raw(), pid);
        let limits = procfs::process::Process::new(pid).unwrap().limits().unwrap();
        assert!(matches!(limits.max_open_files.soft_limit, LimitValue::Value(..=2048)));
        assert_ne!(uid, 0);
        users.push(uid);
        if is_jailed() {
            assert_fields(&evidence, json!({"confinement": "jailed", "has_own_root": true}));
            let is_downloaded = which::which("firecracker").is_err();
            assert!(evidence["vmm_is_official"].is_boolean());
            assert!(evidence["vmm_is_official"] == true || !is_downloaded);
            let limits =
                json!({"cpu.max": "200000 100000", "memory.max": "809500672", "pids.max": "129"});
            assert_eq!(evidence["cgroup_limits"], limits);
            assert!(
                Path::new(&process("root/dev/kvm")).exists()
                    && !Path::new(&process("root/etc")).exists()
            );
            assert!(File::options().write(true).open(process("root/task.img")).is_err());
        }
    }
    assert_eq!(users[0] != users[1], nix::unistd::geteuid().is_root());
}

/// The evidence of a run by someone who is root of a user namespace and no more, after `setup`.
fn evidence_without_root(setup: &str, backend: &str) -> (Value, Printed) {
    let workspace = Workspace::new();
    workspace.write("replies", "");
    let mut run = Command::new("unshare");
    run.current_dir(workspace.path("")).args(["--map-root-user", "sh", "-c"]);
    run.args([&format!("{setup}; exec \"$@\""), "sh", HARNESS, "run", "--suite", support::suite()]);
    run.args(
        format!("--tasks S01 --models script:replies --results-dir results --backend {backend}")
            .split(' '),
    );
    let printed = run.args(["--memory-mib", &support::size().memory_mib.to_string()]).exits(0);
    let run = workspace.only_run();
    let evidence = run.events("sandbox_ready")[0]["isolation"].clone();
    assert_eq!(run.record["confinement"], evidence["confinement"]);
    (evidence, printed)
}

#[test]
fn a_user_without_root_gets_what_the_host_allows_and_the_record_says_which() {
    let backend = support::recorded_backend();
    let (evidence, printed) = evidence_without_root("true", &backend);
    assert_fields(&evidence, json!({"confinement": "namespaces", "capabilities": 0}));
    assert_eq!(evidence["has_own_root"], backend == "firecracker");
    assert_eq!(printed.stderr.contains("it needs root"), backend == "firecracker");
    let has_warned = printed.stderr.contains("not known to be an official build");
    assert_eq!(has_warned, evidence["vmm_is_official"] == false);

    let (evidence, printed) =
        evidence_without_root("echo 0 >/proc/sys/user/max_user_namespaces", &backend);
    assert_fields(
        &evidence,
        json!({"confinement": "seccomp", "namespaces": [], "capabilities": 0}),
    );
    printed.says(&["confinement is only \"seccomp\"", "allow unprivileged user namespaces"]);

    let mut jailed = Command::new("unshare");
    jailed.args(["--map-root-user", HARNESS, "exec", "S01", "--backend", "jailed", "--", "true"]);
    jailed.exits(3).says(&[if is_jailed() {
        "it needs root"
    } else {
        "Firecracker cannot run here"
    }]);
}

/// It needs a wrapper, which the jailer could not run, so it is always emulated.
#[test]
fn a_vmm_that_is_not_as_promised_runs_nothing() {
    let workspace = Workspace::new();
    let qemu = which::which("qemu-system-x86_64").unwrap();
    let run_with = |change: &str| {
        let script = format!("#!/bin/bash\nexec env -i {} {change}\n", qemu.display());
        workspace.write_program("qemu-system-x86_64", script);
        let mut exec = workspace.command("exec S01 --backend emulated");
        exec.env("PATH", workspace.search_path()).args([
            "--suite",
            support::suite(),
            "--",
            "echo",
            "ran",
        ]);
        exec
    };
    assert_eq!(run_with(r#""$@""#).exits(0).stdout, "ran\n");
    for (change, property) in [
        (r#""${@/#on,obsolete*/off}""#, "a seccomp filter"),
        (r#""$@" -device virtio-net-device"#, "no device but"),
    ] {
        let printed = run_with(change).exits(3);
        printed.says(&["the VM was not used", property]);
        assert_eq!(printed.stdout, "");
    }
}

#[test]
fn a_kernel_that_has_changed_runs_nothing() {
    let (workspace, home) = (Workspace::new(), support::spare_cache());
    let kernels = fs::read_dir(home.path().join("v1/kernels")).unwrap();
    for kernel in kernels.map(|entry| entry.unwrap().path().join("vmlinux")) {
        let bytes = [fs::read(&kernel).unwrap(), vec![0]].concat();
        // It is a link to the real one.
        fs::remove_file(&kernel).unwrap();
        fs::write(kernel, bytes).unwrap();
    }
    let mut exec = workspace.exec("S01", &["true"]);
    exec.env("CRACKMEBENCH_HOME", home.path())
        .exits(3)
        .says(&["the kernel has changed", "v1/kernels"]);
}

#[tokio::test]
async fn a_vmm_killed_at_its_own_memory_limit_earns_no_retry() {
    let mut sandbox =
        support::sandboxes(support::size()).await.start(Contents::default()).await.unwrap();
    let is_limited = sandbox.evidence().cgroup_limits.contains_key("memory.max");
    assert!(is_limited || !is_jailed());
    // Where the host gives no cgroup, the same signal can only have come from outside.
    match is_limited {
        true => fs::write(cgroup_of(sandbox.vmm_pid().unwrap()).join("memory.max"), "1M").unwrap(),
        false => kill(Pid::from_raw(sandbox.vmm_pid().unwrap()), Signal::SIGKILL).unwrap(),
    }
    let fault =
        sandbox.run(GuestCommand::shell("sleep 900", Duration::from_secs(240))).await.unwrap_err();
    assert_eq!(matches!(fault, Fault::Guest(_)), is_limited, "{fault}");
}

#[test]
fn a_stopped_vmm_quarantines_its_run_and_the_others_go_on() {
    let workspace = Workspace::new();
    workspace.write_task_around(
        &fs::read("/bin/sleep").unwrap(),
        "t",
        "password",
        "run: {args: ['{password}'], timeout_seconds: 10}\naccept: {exit_code: 0}",
    );
    for (model, command) in
        [("a", "sleep 900".to_owned()), ("b", submit_password("900")), ("c", submit_password("0"))]
    {
        workspace.write(model, reply(&command));
    }
    let mut run = workspace.vm_command("run --results-dir results --suite own --command-timeout 15 --models script:a,script:b,script:c");
    let harness = run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let traces_hold = |event: &str| workspace.traces().contains(&format!(r#""type":"{event}""#));
    let agent =
        eventually(|| traces_hold("command").then(|| LiveVm::at_work_for(&harness).pop().unwrap()));
    kill(agent.vmm, Signal::SIGSTOP).unwrap();
    eventually(|| traces_hold("submission").then_some(()));
    // One that is stopped while it still takes its task is replaced, so each is stopped.
    let mut stopped = vec![agent];
    eventually(|| {
        let mut at_work = LiveVm::at_work_for(&harness);
        at_work.retain(|vm| stopped.iter().all(|old| old.vmm != vm.vmm));
        if fs::read_to_string(workspace.path("results/runs.jsonl")).unwrap().lines().count() > 1 {
            return Some(());
        }
        for checker in at_work.into_iter().skip(1) {
            // Each stop takes most of a minute to be noticed, so the last tries are killed instead.
            let _ = kill(
                checker.vmm,
                if traces_hold("scoring_retry") { Signal::SIGKILL } else { Signal::SIGSTOP },
            );
            stopped.push(checker);
        }
        None
    });

    Printed::check(harness.wait_with_output().unwrap(), 3);
    let runs = workspace.runs();
    for (run, submissions) in runs.iter().zip(0..2) {
        assert_fields(&run.record, json!({"outcome": "quarantined", "submissions": submissions}));
        assert!(
            run.record["end_detail"].as_str().unwrap().contains("from outside"),
            "{}",
            run.record
        );
    }
    assert!(runs[0].record["end_detail"].as_str().unwrap().contains("stopped"));
    assert!(runs[1].texts("scoring_retry", "cause")[0].contains("stopped from outside"));
    assert_eq!(runs[2].record["outcome"], "passed");
    for vm in stopped {
        assert!(!vm.is_alive() && !vm.folder.exists(), "{}", vm.folder.display());
    }
}

/// A harness whose VM echoes lines.
struct Echo(Child);

impl Echo {
    fn start(workspace: &Workspace) -> Self {
        let mut exec = workspace.exec("S01 --memory-mib 512 --command-timeout 3000", &["cat"]);
        let mut echo = Self(exec.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        echo.assert_alive();
        echo
    }

    fn assert_alive(&mut self) {
        writeln!(self.0.stdin.as_mut().unwrap(), "alive").unwrap();
        let mut lines = BufReader::new(self.0.stdout.as_mut().unwrap()).lines();
        assert_eq!(lines.next().unwrap().unwrap(), "alive");
    }
}

impl Drop for Echo {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn killed_harnesses_leave_no_vm_and_the_next_start_reclaims_only_their_files() {
    let workspace = Workspace::new();
    let mut bystander = Echo::start(&workspace);
    let victims = [(); 4].map(|()| Echo::start(&workspace));
    let vms = victims.each_ref().map(|victim| LiveVm::all_of(&victim.0).remove(0));
    let cgroups = vms.each_ref().map(|vm| cgroup_of(vm.vmm));
    // Keeps the other tests' harnesses from reclaiming anything yet.
    let pause = File::open(Cache::from_environment().unwrap().folder(Kind::Vms).unwrap()).unwrap();
    pause.lock_shared().unwrap();

    // Two lose their supervisors too, as at the hands of `pkill -9`.
    let (tidied, abandoned) = vms.split_at(2);
    abandoned.iter().for_each(|vm| kill(vm.supervisor, Signal::SIGSTOP).unwrap());
    drop(victims);
    abandoned.iter().for_each(|vm| kill(vm.supervisor, Signal::SIGKILL).unwrap());
    eventually(|| vms.iter().all(|vm| has_ended(vm.vmm) && has_ended(vm.supervisor)).then_some(()));
    assert!(
        tidied.iter().all(|vm| !vm.folder.exists())
            && abandoned.iter().all(|vm| vm.folder.exists())
    );
    assert!(
        !is_jailed()
            || cgroups.each_ref().map(|group| group.exists()) == [false, false, true, true]
    );

    drop(pause);
    workspace.exec("S01", &["true"]).exits(0);
    assert!(vms.iter().all(|vm| !vm.folder.exists()));
    assert!(!is_jailed() || cgroups.iter().all(|group| !group.exists()));
    assert!(LiveVm::all_of(&bystander.0)[0].folder.exists());
    bystander.assert_alive();
}
