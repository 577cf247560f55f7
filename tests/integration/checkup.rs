//! What is found out about a task before any model is called.

use crate::own::{CRACKME, KEYGEN};
use crate::support::{Exits, Workspace, assert_fields};
use serde_json::json;

const ORACLE: &str = "
run: {env: {MODE: handout, KEY: '{password}'}, files: [word list, data/more]}
accept: {exit_code: 7}
controls: {good: [{password: abc}], bad: [{password: abd}]}
";

fn with_a_task() -> Workspace {
    let workspace = Workspace::new();
    workspace.write_task("t", "password", ORACLE);
    workspace.write("own/tasks/t/word list", "abc");
    workspace.write("own/tasks/t/data/more", "");
    workspace.write("replies", "");
    workspace
}

/// With an X for the last character of `name`.
fn crackme_with(name: &str) -> Vec<u8> {
    let mut binary = CRACKME.clone();
    let start = memchr::memmem::find(&binary, name.as_bytes()).unwrap();
    binary[start + name.len() - 1] = b'X';
    binary
}

#[track_caller]
fn assert_nothing_runs(workspace: &Workspace, expected: &[&str]) {
    let mut run = workspace.vm_command("run --suite own --models script:replies --results-dir new");
    run.exits(2).says(expected);
    assert!(!workspace.path("new").exists());
}

#[test]
fn a_corrupt_answer_or_a_missing_handout_stops_a_run() {
    let workspace = with_a_task();
    workspace.vm_command("tasks check --suite own").exits(0).says(&["1 of 1 tasks passed"]);
    workspace.write("own/oracles/t/oracle.yaml", ORACLE.replace("abc", "abx"));
    assert_nothing_runs(&workspace, &["no model was called", "the control good 1 was rejected"]);
    workspace.write("own/oracles/t/oracle.yaml", ORACLE.replace("abd", "''"));
    assert_nothing_runs(&workspace, &["no bad control got as far as the binary"]);
    std::fs::remove_file(workspace.path("own/tasks/t/word list")).unwrap();
    assert_nothing_runs(&workspace, &["oracle.yaml", "\"word list\" is missing"]);
}

#[test]
fn a_binary_that_does_not_load_is_a_broken_task_and_no_wrong_answer() {
    let workspace = with_a_task();
    for (name, cause) in [("libc.so.6", "libc.so.X"), ("x86-64.so.2", "loader")] {
        workspace.write("own/tasks/t/b", crackme_with(name));
        assert_nothing_runs(&workspace, &["the task t is broken", cause]);
        let mut score = workspace.vm_command("score t --suite own --password abc");
        score.exits(2).says(&["the task t is broken", cause]);
    }
    // A library that is there, but is no library.
    workspace.write("own/tasks/t/b", crackme_with("libc.so.6"));
    workspace.write("own/tasks/t/libc.so.X", "cut short");
    workspace
        .write("own/oracles/t/oracle.yaml", ORACLE.replace("MODE", "LD_LIBRARY_PATH: /task, MODE"));
    assert_nothing_runs(&workspace, &["the task t is broken", "file too short"]);
}

#[test]
fn the_audit_finds_a_serial_that_is_worked_out_in_the_open() {
    let workspace = Workspace::new();
    let oracle = "
accept: {stdout_line: Correct}
usernames: [annabelle]
forbid_shortcuts: true
controls: {good: [{keygen: good}]}
";
    workspace.write_task("t", "keygen", oracle);
    workspace.write("own/oracles/t/good", KEYGEN);
    let checked = workspace.vm_command("tasks check --suite own --json").exits(1).json();
    assert_fields(&checked[0], json!({"ok": false, "shortcuts": ["ltrace", "memory"]}));
}
