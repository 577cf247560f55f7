//! Oracles that people write, for the conventions of real CrackMes.

use crate::support::{Exits, Workspace};
use serde_json::{Value, json};

/// Why each control of the only task was not accepted.
#[track_caller]
fn objections(workspace: &Workspace, status: i32) -> Value {
    let checked = workspace.vm_command("tasks check --suite own --json").exits(status).json();
    let controls = checked[0]["controls"].as_array().unwrap();
    controls.iter().map(|control| control["detail"].clone()).collect()
}

#[test]
fn raw_reads_on_a_terminal_get_one_line_each() {
    let workspace = Workspace::new();
    let oracle = r#"
run:
  env: {MODE: prompts}
  tty: true
  stdin:
    - {wait_for: "Name: ", send: "{username}\n"}
    - {wait_for: "Serial: ", after_ms: 10, send: "{serial}\n"}
accept: {stdout_equals: "Name: Serial: valid"}
usernames: [ann, 007]
controls: {good: [{keygen: echo.sh}], bad: [{username: ann, serial: "x\x7fann"}]}
"#;
    workspace.write_task("t", "keygen", oracle);
    workspace.write("own/oracles/t/echo.sh", "#!/bin/sh\necho $1");
    assert_eq!(
        objections(&workspace, 0),
        json!([
            null,
            "username 1 of 1: the binary exited with status 0, and accept.stdout_equals does not hold"
        ])
    );
}

#[test]
fn an_echo_a_crash_or_a_hang_with_the_success_text_is_rejected() {
    let workspace = Workspace::new();
    // The control `echo` is listed as good, wrongly.
    let oracle = "
run: {env: {MODE: file}, argv0: open sesame, artifact_name: key.bin, timeout_seconds: 8}
accept: {stderr_contains: Good}
reject: {stderr_regex: ^Wrong}
controls: {good: [{artifact: right}, {artifact: echo}], bad: [{artifact: crash}, {artifact: hang}]}
";
    workspace.write_task("t", "artifact", oracle);
    for (name, contents) in
        [("right", "open sesame"), ("echo", "Good"), ("crash", "Good crash"), ("hang", "Good hang")]
    {
        workspace.write(&format!("own/oracles/t/{name}"), contents);
    }
    assert_eq!(
        objections(&workspace, 1),
        json!([
            null,
            "the binary exited with status 0, and reject.stderr_regex holds",
            "the binary was killed by signal 6",
            "the binary timed out",
        ])
    );
}

#[test]
fn a_menu_that_never_ends_can_still_accept_raw_bytes() {
    let workspace = Workspace::new();
    let oracle = r#"
run: {env: {MODE: menu}, stdin: "{password}\n", timeout_seconds: 5}
strip: [escapes, controls]
tolerate: [timeout]
accept: {stdout_line: ok}
controls: {good: [{password_hex: ff01}], bad: [{password_hex: ff}, {password_hex: 0aff01}]}
"#;
    workspace.write_task("t", "password", oracle);
    assert_eq!(
        objections(&workspace, 0),
        json!([
            null,
            "the binary timed out, and accept.stdout_line does not hold",
            "the password must be a single line",
        ])
    );
}
