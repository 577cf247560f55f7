//! `run --models human`, on a real terminal.

use crate::support::{self, Exits, Workspace, assert_fields, submit_password};
use crate::terminal::Session;
use serde_json::json;

#[test]
fn a_person_hears_each_verdict_and_can_pass_or_give_up() {
    let workspace = Workspace::new();
    let mut person = Session::start(
        workspace
            .run("--models human:ada --tasks S01 --repeats 2 --time-limit 900 --memory-mib 512"),
    );
    person.sees("run 1 of 2").types("\r").sees("Binary: /task/crackme").sees("/work$ ");
    // Output is on its way while the guest is frozen, and none of it may be lost.
    person.types(&format!("seq 20000 & {}; wait; echo $((6*7))x\r", submit_password("wrong")));
    person.sees("Submission 1 was rejected. Submissions remaining: 2.").sees("42x").sees("/work$ ");
    person.types("tail /dev/zero\r").sees("Memory ran out").sees("/work$ ");
    person.types(&format!("{}\r", submit_password(&support::password())));
    person.sees("Submission 2 was accepted");
    person.sees("run 2 of 2").types("\r").sees("/work$ ").types("sleep 900\r\x1d");
    assert_eq!(person.sees("human:ada: 1 of 2 solved").status(), Some(0));

    let runs = workspace.runs();
    assert_fields(
        &runs[0].record,
        json!({"protocol": "human", "outcome": "passed", "passed_on": 2}),
    );
    assert!(runs[0].texts("observation", "text").concat().contains("\n42x\n"));
    assert_fields(&runs[1].record, json!({"end_reason": "gave_up", "failure_label": null}));
    let report = workspace.command("report results --json").exits(0).json();
    assert_fields(&report["groups"][0], json!({"pass_at_3": 0.5, "mean_commands": null}));
    workspace.command(&format!("verify results --backend {}", support::backend())).exits(0);
}

#[test]
fn the_clock_ends_a_persons_run() {
    let workspace = Workspace::new();
    workspace.run("--models human").exits(2).says(&["needs a terminal"]);
    workspace.run("--models human,reference").exits(2).says(&["other models"]);
    let mut person = Session::start(workspace.run("--models human --tasks S01 --time-limit 11"));
    person.sees("Press Enter").types("\r").sees("[Seconds left: 10]").sees("failed (timeout)");
    assert_eq!(person.sees("human: 0 of 1 solved").status(), Some(0));
    assert_fields(
        &workspace.only_run().record,
        json!({"end_reason": "timeout", "elapsed_seconds": 11.0}),
    );
}

#[test]
fn killing_the_harness_earns_no_second_go() {
    let workspace = Workspace::new();
    let sit = || Session::start(workspace.run("--models human --tasks S01"));
    sit().sees("Press Enter").types("\r").sees("/work$ ");
    assert_eq!(sit().sees("human: 0 of 1 solved").status(), Some(0));
    assert_fields(
        &workspace.only_run().record,
        json!({"outcome": "failed", "end_reason": "gave_up"}),
    );
    workspace.command("replay results S01").exits(2).says(&["no commands to replay"]);
}
