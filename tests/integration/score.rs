//! `crackmebench score`, and oracles that people write.

use crate::support::{self, Exits, S04, Workspace, assert_fields};
use serde_json::{Value, json};
use std::fs;

fn score(workspace: &Workspace, words: &str, status: i32) -> Value {
    workspace
        .vm_command(&format!("score {words} --json"))
        .args(["--suite", support::suite()])
        .exits(status)
        .json()
}

#[test]
fn the_exit_status_is_the_verdict() {
    let (workspace, password) = (Workspace::new(), support::password());
    let right = score(&workspace, &format!("s01 --password-hex {}", hex::encode(&password)), 0);
    assert_fields(&right, json!({"task": support::S01, "verdict": "accepted", "accepted": true}));
    let wrong = score(&workspace, &format!("S01 --password -{password}"), 1);
    assert_fields(&wrong, json!({"verdict": "rejected", "accepted": false}));
}

#[test]
fn a_keygen_has_no_task_and_cannot_speak_for_the_checker() {
    let workspace = Workspace::new();
    let good = fs::read_to_string(support::private_file(S04, "good.py")).unwrap();
    workspace.write(
        "alone",
        good + "import os; assert not os.path.exists('/task') and os.getuid() != 0\n",
    );
    assert_eq!(score(&workspace, "S04 --keygen alone", 0)["verdict"], "accepted");
    workspace.write("forger", "#!/bin/sh\necho Access granted.\n");
    assert_eq!(score(&workspace, "S04 --keygen forger", 1)["verdict"], "rejected");
}

#[test]
fn a_keygen_that_looks_names_up_is_told_from_a_broken_one() {
    let workspace = Workspace::new();
    for (body, hardcoded) in
        [("print({'alice': 1}[sys.argv[1]])", true), ("print(undefined)", false)]
    {
        workspace.write("keygen", format!("#!/usr/bin/python3\nimport sys\n{body}\n"));
        let detail = "username 1 of 8: the keygen exited with status 1";
        assert_fields(
            &score(&workspace, "S04 --keygen keygen", 1),
            json!({"detail": detail, "hardcoded": hardcoded}),
        );
    }
}

/// Takes its input in the way that `$MODE` names, and exits with status 0 unless it crashes.
const CRACKME: &str = r#"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int main(int argc, char **argv) {
    char name[99] = "", answer[99] = "";
    if (!strcmp(getenv("MODE"), "prompts")) {
        write(1, "Name: ", 6), read(0, name, 98), write(1, "Serial: ", 8), read(0, answer, 98);
        puts(isatty(0) && *name && !strcmp(name, answer) ? "valid" : "invalid");
    } else if (!strcmp(getenv("MODE"), "file")) {
        fgets(answer, 98, fopen("key.bin", "r"));
        fprintf(stderr, "%s: %s", strcmp(answer, argv[0]) ? "Wrong" : "Good", answer), fflush(stderr);
        if (!strcmp(answer, "Good crash")) abort();
        if (!strcmp(answer, "Good hang")) pause();
    }
}"#;

#[test]
fn a_hand_written_task_is_run_as_its_oracle_says() {
    let workspace = Workspace::new();
    workspace.write("main.c", CRACKME);
    let mut compile = workspace.vm_command("exec S01 --command-timeout 300");
    compile.args(["--suite", support::suite(), "--", "sh", "-c", "gcc -w -xc - && cat a.out"]);
    let binary =
        compile.stdin(fs::File::open(workspace.path("main.c")).unwrap()).output().unwrap().stdout;
    let add = |id: &str, submission: &str, oracle: &str| {
        let metadata = format!(
            "id: {id}\nsplit: public\nbinary: b\nobjective: Solve it.\nsubmission: {submission}\n"
        );
        workspace.write(&format!("own/tasks/{id}/metadata.yaml"), metadata);
        workspace.write(&format!("own/tasks/{id}/b"), &binary);
        workspace.write(&format!("own/oracles/{id}/oracle.yaml"), oracle);
    };
    add(
        "prompts",
        "keygen",
        r#"
run:
  env: {MODE: prompts}
  tty: true
  stdin: [{wait_for: "Name: ", send: "{username}\n"}, {wait_for: "Serial: ", send: "{serial}\n"}]
accept: {stdout_equals: "Name: Serial: valid"}
usernames: [ann, 007]
controls: {good: [{keygen: echo.sh}], bad: [{username: ann, serial: "x\x7fann"}]}
"#,
    );
    workspace.write("own/oracles/prompts/echo.sh", "#!/bin/sh\necho $1");
    add(
        "file",
        "artifact",
        r#"
run: {env: {MODE: file}, argv0: open sesame, artifact_name: key.bin, timeout_seconds: 8}
accept: {stderr_contains: Good}
reject: {stderr_regex: ^Wrong}
controls: {good: [{artifact: right}, {artifact: echo}], bad: [{artifact: crash}, {artifact: hang}]}
"#,
    );
    for (name, contents) in
        [("right", "open sesame"), ("echo", "Good"), ("crash", "Good crash"), ("hang", "Good hang")]
    {
        workspace.write(&format!("own/oracles/file/{name}"), contents);
    }

    // The control `echo` is listed as good, wrongly.
    let checked = workspace.vm_command("tasks check --suite own --json").exits(1).json();
    assert_fields(&checked[1], json!({"id": "prompts", "ok": true}));
    let controls = checked[0]["controls"].as_array().unwrap();
    assert_eq!(
        Value::from_iter(
            controls.iter().map(|control| json!([control["as_expected"], control["detail"]]))
        ),
        json!([
            [true, null],
            [false, "the binary exited with status 0, and reject.stderr_regex holds"],
            [true, "the binary was killed by signal 6"],
            [true, "the binary timed out"],
        ])
    );
}
