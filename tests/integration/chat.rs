//! A model behind an OpenAI-compatible server, through the real HTTP client.

use crate::mock::{KEY, Server};
use crate::support::{
    Printed, Workspace, assert_fields, contains, files_under, reply, submit_password,
};
use serde_json::json;

#[test]
fn a_chat_model_drives_a_run_to_a_pass() {
    let (workspace, server) = (Workspace::new(), Server::start());
    let harness = server.start_run(&workspace, "--command-timeout 120");

    let request = server.next();
    assert!(
        request.head.starts_with("post /v1/chat/completions ")
            && request.head.contains(&format!("bearer {KEY}"))
    );
    assert_fields(&request.body, json!({"model": "m", "stream": true}));
    let [("system", _), ("user", task)] = request.messages()[..] else {
        panic!("{}", request.body)
    };
    for expected in [
        "/task/crackme",
        "300 seconds",
        "after 120 seconds",
        r#""name":"gdb""#,
        r#""type": "password""#,
    ] {
        assert!(task.contains(expected), "{expected} in {task}");
    }
    request.stream("");

    let request = server.next();
    let [.., ("assistant", "(no reply)"), ("user", correction)] = request.messages()[..] else {
        panic!("{}", request.body)
    };
    assert!(correction.starts_with("Your reply was not used"));
    request.stream(&reply(
        r"printf 'é\377\303(\0\n'; strings /task/crackme | grep -B1 -x 'Access denied.'",
    ));

    // The mock knows only what the observation tells it, and answers without streaming.
    let request = server.next();
    let observation: Vec<_> = request.messages()[5].1.lines().collect();
    assert_eq!(
        observation[..3],
        ["The command exited with status 0.", "stdout:", "é\u{fffd}\u{fffd}("]
    );
    let message = json!({"role": "assistant", "content": reply(&submit_password(observation[3]))});
    let usage = json!({"prompt_tokens": 50, "completion_tokens": 5});
    let whole = json!({"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage});
    request.respond("200 OK\r\ncontent-type: application/json", whole.to_string());

    assert!(
        Printed::check(harness.wait_with_output().unwrap(), 0)
            .stdout
            .contains("mock: 1 of 1 solved")
    );
    let record = workspace.only_run().record;
    assert_fields(
        &record,
        json!({"outcome": "passed", "model_calls": 3, "commands": 2, "invalid_replies": 1}),
    );
    assert_fields(
        &record,
        json!({"input_tokens": 250, "cached_tokens": 80, "output_tokens": 25, "reasoning_tokens": 8}),
    );
    assert_fields(&record, json!({"total_tokens": 275, "usage_complete": true}));
    let dollars = (170.0 * 5.0 + 80.0 * 0.5 + 25.0 * 30.0) / 1e6;
    assert!((record["cost_usd"].as_f64().unwrap() - dollars).abs() < 1e-12);
}

#[test]
fn passing_faults_are_retried_off_the_clock() {
    let (workspace, server) = (Workspace::new(), Server::start());
    let harness = server.start_run(&workspace, "--time-limit 5");
    server.next().respond("429 Too Many Requests\r\nretry-after: 6", "{}");
    server
        .next()
        .respond("200 OK\r\ncontent-type: text/event-stream", "data: {\"choices\": []}\n\n");
    server.next().stream(r#"{"done": true}"#);

    Printed::check(harness.wait_with_output().unwrap(), 0);
    let run = workspace.only_run();
    assert_fields(
        &run.record,
        json!({"end_reason": "gave_up", "model_calls": 1, "usage_complete": false}),
    );
    assert_eq!(
        run.texts("retry", "cause"),
        ["HTTP 429 Too Many Requests: {}", "the stream ended early"]
    );
    assert!(run.record["retry_seconds"].as_f64().unwrap() >= 8.0);
}

#[test]
fn a_lasting_fault_is_quarantined_and_the_key_is_kept_out_of_it() {
    let (workspace, server) = (Workspace::new(), Server::start());
    let harness = server.start_run(&workspace, "--repeats 2");
    server.next().respond("401 Unauthorized", format!("\x1b[31mIncorrect key {KEY}"));
    for _ in 0..6 {
        server.next().respond("502 Bad Gateway\r\nretry-after: 0", "<html>");
    }

    let printed = Printed::check(harness.wait_with_output().unwrap(), 3);
    assert!(printed.stdout.contains("mock: 0 of 0 solved, and 2 more quarantined"));
    assert!(
        printed.stderr.contains("HTTP 401 Unauthorized: Incorrect key [key]"),
        "{}",
        printed.stderr
    );
    for run in workspace.runs() {
        let expected = json!({"outcome": "quarantined", "end_reason": "provider_error", "failure_label": null, "cost_usd": null});
        assert_fields(&run.record, expected);
    }
    assert!(files_under(&workspace.path("results")).iter().all(|(_, bytes)| !contains(bytes, KEY)));
}

#[test]
fn a_refusal_and_a_call_that_outlasts_the_limit_are_failures() {
    let (workspace, server) = (Workspace::new(), Server::start());
    let harness = server.start_run(&workspace, "--repeats 2 --time-limit 5");
    // That the stream then breaks is no reason to ask again.
    let refusal = json!({"choices": [{"delta": {"refusal": "No."}, "finish_reason": "stop"}]});
    server.next().respond(
        "200 OK\r\ncontent-type: text/event-stream",
        format!("data: {refusal}\n\ndata: {{\n\n"),
    );
    let _unanswered = server.next();

    Printed::check(harness.wait_with_output().unwrap(), 0);
    let runs = workspace.runs();
    assert_fields(
        &runs[0].record,
        json!({"outcome": "failed", "failure_label": "refusal", "model_calls": 1}),
    );
    assert_fields(
        &runs[1].record,
        json!({"outcome": "failed", "failure_label": "timeout", "usage_complete": false}),
    );
}

#[test]
fn a_submission_from_the_background_counts_from_when_it_was_made() {
    let (workspace, server) = (Workspace::new(), Server::start());
    let harness = server.start_run(&workspace, "--time-limit 25");
    let submit = submit_password(&crate::support::password());
    server.next().stream(&reply(&format!("(tail --pid=$$ -s 0.1 -f /dev/null; {submit}) &")));
    let _unanswered = server.next();

    Printed::check(harness.wait_with_output().unwrap(), 0);
    let record = workspace.only_run().record;
    assert_fields(&record, json!({"outcome": "passed", "elapsed_seconds": 25.0}));
    assert!(record["time_to_valid_seconds"].as_f64().unwrap() < 25.0, "{record}");
}
