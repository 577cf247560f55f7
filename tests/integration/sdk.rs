//! The official SDKs, which keep the mock from merely agreeing with the client.

use crate::support;
use serde_json::Value;
use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

#[expect(clippy::zombie_processes, reason = "it serves every test, and ends when its input does")]
static CHECKER: LazyLock<Mutex<(ChildStdin, BufReader<ChildStdout>)>> = LazyLock::new(|| {
    let mut python = Command::new(support::installed("python/bin/python"));
    python
        .args(["-c", include_str!("../sdk_check.py")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let child = python.spawn().unwrap();
    Mutex::new((child.stdin.unwrap(), BufReader::new(child.stdout.unwrap())))
});

pub fn check(case: &Value) -> Result<Value, String> {
    let (mut checker, mut line) =
        (CHECKER.lock().unwrap_or_else(PoisonError::into_inner), String::new());
    writeln!(checker.0, "{case}").unwrap();
    checker.1.read_line(&mut line).unwrap();
    let result: Value = serde_json::from_str(&line).expect("the SDK checker has ended");
    result["error"].as_str().map_or(Ok(result.clone()), |error| Err(error.to_owned()))
}

#[test]
fn the_sdks_refuse_what_a_provider_would() {
    use serde_json::json;
    let request = |role, content, more: &str| {
        let messages =
            json!([{"role": role, "content": content}, {"role": "user", "content": "x"}]);
        let body = json!({"model": "claude", "stream": true, "max_tokens": 1, "messages": messages, more: 1});
        check(&json!({"api": "Messages", "request": body}))
    };
    assert!(request("user", "x", "max_tokens").is_ok());
    for (role, content, more) in [
        ("usr", "x", "max_tokens"),
        ("user", " ", "max_tokens"),
        ("user", "x", "max_token"),
        ("user", "x", "top_k"),
    ] {
        assert!(request(role, content, more).is_err(), "{role} {content} {more}");
    }
    let unanswered = json!([{"type": "tool_use", "id": "1", "name": "f", "input": {}}]);
    let messages =
        json!([{"role": "assistant", "content": unanswered}, {"role": "user", "content": "x"}]);
    let tools = json!([{"name": "f", "input_schema": {"type": "object"}}]);
    let body = json!({"model": "m", "stream": true, "max_tokens": 1, "messages": messages, "tools": tools});
    assert!(check(&json!({"api": "Messages", "request": body})).unwrap_err().contains("no result"));
    assert!(
        check(&json!({"api": "Chat", "stream": "data: {\"id\": \"x\", \"choices\": []}\n\n"}))
            .is_err()
    );
}
