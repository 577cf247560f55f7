//! A host that stops, starves or kills what it runs must not change a score.

use crate::processes::{LiveVm, eventually};
use crate::support::{self, Exits, Printed, Workspace, assert_fields, reply, submit_password};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;
use std::fs;
use std::process::{Child, Command, Output, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

/// The task accepts any number, after sleeping for as many seconds.
fn with_a_slow_task(seconds: u32, commands: &[String]) -> Workspace {
    let workspace = Workspace::new();
    let oracle = format!(
        "run: {{args: ['{{password}}'], timeout_seconds: {seconds}}}\naccept: {{exit_code: 0}}\n\
         controls: {{good: [{{password: '0'}}]}}"
    );
    workspace.write_task_around(&fs::read("/bin/sleep").unwrap(), "t", "password", &oracle);
    workspace.write("a", Vec::from_iter(commands.iter().map(|it| reply(it))).join("\n"));
    workspace
}

fn run(workspace: &Workspace) -> Command {
    workspace.vm_command("run --results-dir results --suite own --models script:a")
}

fn start(workspace: &Workspace) -> Child {
    run(workspace).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn wait_for_events(workspace: &Workspace, kind: &str, count: usize) {
    let mark = format!(r#""type":"{kind}""#);
    eventually(|| (workspace.traces().matches(&mark).count() >= count).then_some(()));
}

#[test]
fn an_answer_that_was_being_scored_is_scored_by_the_next_start_and_decides_its_run() {
    let wrong = "echo >s; /harness/submit s".to_owned();
    for (signal, commands, ending) in [
        (Signal::SIGTERM, vec![wrong.clone(), wrong, submit_password("900")], "out_of_submissions"),
        (Signal::SIGKILL, vec![submit_password("3")], "solved"),
    ] {
        let seconds = if ending == "solved" { 120 } else { 3 };
        let workspace = with_a_slow_task(seconds, &commands);
        let mut harness = start(&workspace);
        wait_for_events(&workspace, "submission", commands.len());
        kill(Pid::from_raw(harness.id() as i32), signal).unwrap();
        harness.wait().unwrap();
        assert!(workspace.runs().is_empty());
        workspace.command("verify results").exits(0).says(&["unfinished, so not checked"]);

        run(&workspace).exits(0).says(&["Runs to make: 0"]);
        let expected = json!({"end_reason": ending, "attempt": 1, "commands": commands.len()});
        assert_fields(&workspace.only_run().record, expected);
    }
}

#[test]
fn a_vmm_that_was_stopped_for_a_while_quarantines_its_run() {
    let workspace = with_a_slow_task(1, &["sleep 3".to_owned()]);
    let harness = start(&workspace);
    wait_for_events(&workspace, "command", 1);
    let agent = LiveVm::at_work_for(&harness).pop().unwrap();
    kill(agent.vmm, Signal::SIGSTOP).unwrap();
    let status = format!("/proc/{}/status", agent.vmm);
    eventually(|| fs::read_to_string(&status).unwrap().contains("T (stopped)").then_some(()));
    kill(agent.vmm, Signal::SIGCONT).unwrap();
    Printed::check(harness.wait_with_output().unwrap(), 3);
    let expected =
        json!({"outcome": "quarantined", "end_detail": "the VMM was stopped from outside"});
    assert_fields(&workspace.only_run().record, expected);
}

/// Runs `command` on one processor, which it shares with two busy loops.
fn beside_busy_loops(command: &mut Command) -> Output {
    // Threads and children share the affinity of the thread that starts them.
    let this = Pid::from_raw(0);
    let all = sched_getaffinity(this).unwrap();
    let mut one = CpuSet::new();
    one.set((0..CpuSet::count()).find(|cpu| all.is_set(*cpu).unwrap()).unwrap()).unwrap();
    sched_setaffinity(this, &one).unwrap();
    let is_done = AtomicBool::new(false);
    let spin = || {
        while !is_done.load(Ordering::Relaxed) {
            std::hint::spin_loop()
        }
    };
    let output = std::thread::scope(|scope| {
        scope.spawn(spin);
        scope.spawn(spin);
        let output = command.output();
        is_done.store(true, Ordering::Relaxed);
        output
    });
    sched_setaffinity(this, &all).unwrap();
    output.unwrap()
}

#[test]
fn beside_busy_loops_a_right_answer_passes_and_only_a_timeout_is_flagged() {
    let workspace = Workspace::new();
    workspace.write("spin", reply("while :; do :; done"));
    workspace.write("quit", reply("timeout 1 sh -c 'while :; do :; done'"));
    let flags = "--models reference --tasks S06";
    workspace.run(&format!("{flags} --dry-run")).exits(0);
    Printed::check(beside_busy_loops(&mut workspace.run(flags)), 0);
    let record = workspace.only_run().record;
    assert!(record["cpu_wait_seconds"].as_f64().unwrap() > 0.0, "{record}");
    assert_fields(&record, json!({"outcome": "passed", "starved": false}));

    for (model, seconds, is_flagged) in [("spin", 5, true), ("quit", 300, false)] {
        let flags =
            format!("--models script:{model} --time-limit {seconds} --results-dir {model}d");
        let mut run = workspace.vm_command(&format!("run --tasks S06 {flags}"));
        let output = beside_busy_loops(run.args(["--suite", support::suite()]));
        let printed = Printed::check(output, 0).stdout;
        assert_eq!(printed.contains("1 failed while starved of CPU"), is_flagged, "{printed}");
    }
}

#[test]
fn a_starved_rejection_stands_only_if_a_right_answer_gets_through_the_same_load() {
    for (controls, status, ending) in
        [("", 3, "host_error"), ("controls: {good: [{password: 'true'}]}", 0, "gave_up")]
    {
        let workspace = Workspace::new();
        let oracle =
            format!("run: {{args: [-c, '{{password}}']}}\naccept: {{exit_code: 0}}\n{controls}");
        workspace.write_task_around(&fs::read("/bin/dash").unwrap(), "t", "password", &oracle);
        let busy = r#"timeout 1 sh -c "while :; do :; done""#;
        workspace.write("a", reply(&submit_password(busy)));
        Printed::check(beside_busy_loops(&mut run(&workspace)), status);
        assert_fields(
            &workspace.only_run().record,
            json!({"end_reason": ending, "starved": false}),
        );
    }
}
