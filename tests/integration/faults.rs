//! What a provider does wrong is never held against the model.

use crate::mock::{DONE, KEY, Mock, STREAM};
use crate::streams::Stop;
use crate::support::{self, Workspace, assert_fields, contains, files_under, reply};
use serde_json::json;
use std::time::{Duration, Instant};

#[test]
fn a_rate_limit_that_outlasts_the_budget_is_waited_out_and_recorded_once() {
    let workspace = Workspace::with_stand_ins();
    let mut mock = Mock::run(&workspace, "provider: openai", "--time-limit 10");
    let mut call = mock.next();
    let started = Instant::now();
    while started.elapsed() < Duration::from_secs(15) {
        call.fail(
            "429 Too Many Requests\r\nretry-after: 8",
            json!({"code": "rate_limit_exceeded"}),
        );
        call = mock.next();
    }
    let waited = started.elapsed().as_secs_f64();
    call.say(&reply(&support::submit_password(&support::password())));
    mock.exits(0);

    let run = workspace.only_run();
    assert_fields(
        &run.record,
        json!({"outcome": "passed", "model_calls": 1, "usage_complete": true}),
    );
    assert_eq!(run.texts("retry", "kind"), ["busy"; 2]);
    assert!((16.0..waited + 8.0).contains(&run.record["retry_seconds"].as_f64().unwrap()));
}

#[test]
fn a_silent_or_broken_stream_is_tried_again_and_a_slow_one_is_not() {
    let workspace = Workspace::with_stand_ins();
    let mut mock = Mock::run(&workspace, "provider: openai, stall_seconds: 4", "");
    let mut silent = mock.next();
    silent.request.begin(STREAM);
    let cut = mock.next();
    let stream = cut.api.stream(DONE, Stop::Done);
    cut.request.respond(STREAM, &stream[..stream.len() - 50]);
    let azure = [
        json!({"type": "response.failed", "response": {"status": "failed", "error": null}}),
        json!({"type": "error", "code": "rate_limit_exceeded", "message": "Wait"}),
    ];
    let azure = azure.map(|event| format!("data: {event}\n\n")).concat();
    mock.next().request.respond(&format!("{STREAM}\r\nretry-after: 6"), azure);
    let (mut slow, started) = (mock.next(), Instant::now());
    slow.keep_alive(|| started.elapsed() < Duration::from_secs(6));
    slow.request.send(stream);
    mock.exits(0).says(&[">=110"]);

    let run = workspace.only_run();
    assert_eq!(run.texts("retry", "kind"), ["stalled", "broken", "busy"]);
    assert_eq!(run.events("retry")[2]["wait_seconds"], 6.0);
    assert_fields(&run.record, json!({"end_reason": "gave_up", "usage_complete": false}));
}

#[test]
fn a_connection_that_is_dead_at_the_deadline_is_no_timeout() {
    let workspace = Workspace::with_stand_ins();
    let mut mock = Mock::run(&workspace, "provider: moonshot", "--time-limit 8");
    mock.next().say(&reply("sleep 1"));
    let _unanswered = mock.next();
    mock.next().say(DONE);
    mock.exits(0);
    assert_fields(&workspace.only_run().record, json!({"end_reason": "gave_up", "retries": 1}));
}

#[test]
fn a_reply_that_the_server_chokes_on_or_never_closes_does_not_end_the_run() {
    let workspace = Workspace::with_stand_ins();
    let mut mock =
        Mock::run(&workspace, "provider: moonshot, resend_reasoning: false, max_retries: 1", "");
    let mut open = mock.next();
    open.request.begin(STREAM);
    open.request.send(open.api.stream("<|channel|>", Stop::Done).replace("data: [DONE]", ""));
    while let Some(call) = mock.next_if_any() {
        match call.request.body.to_string().contains("<|channel|>") {
            true => call.fail("500 Internal Server Error", json!({"message": "bad template"})),
            false => call.say(DONE),
        }
    }
    mock.exits(0);
    let run = workspace.only_run();
    assert_eq!(run.texts("compaction", "cause"), ["rejected"]);
    assert_fields(&run.record, json!({"end_reason": "gave_up", "total_tokens": 220}));
}

/// Eight thousand tokens, of four bytes each.
const WINDOW_BYTES: usize = 32_000;

#[test]
fn a_history_shrinks_after_an_overflow_and_before_the_next() {
    let workspace = Workspace::with_stand_ins();
    let flood = |digit: usize| format!("head -c 99999 /dev/zero | tr '\\0' {digit}");
    for digit in 0..10 {
        workspace
            .teach_stand_ins(&flood(digit), json!({"stdout": digit.to_string().repeat(99_999)}));
    }
    let mut mock = Mock::run(&workspace, "provider: anthropic", "--turn-limit 6");
    let (mut bodies, mut prompts) = (Vec::new(), Vec::new());
    while let Some(call) = mock.next_if_any() {
        let body = call.request.body.to_string();
        assert!(!bodies.contains(&body));
        prompts.push(call.told()[0].to_owned());
        if body.len() > WINDOW_BYTES {
            call.fail("400 Bad Request", json!({"message": "prompt is too long"}));
        } else {
            call.say(&reply(&flood(bodies.len())));
        }
        bodies.push(body);
    }
    mock.exits(0);

    assert!(prompts.iter().all(|prompt| *prompt == prompts[0]));
    assert!(bodies[1].contains("signed") && !bodies[3].contains("signed"));
    let run = workspace.only_run();
    assert_eq!(run.texts("compaction", "cause"), ["overflow", "estimate", "estimate", "estimate"]);
    assert_fields(&run.record, json!({"end_reason": "out_of_turns", "usage_complete": true}));
}

#[test]
fn a_wrong_key_or_an_empty_account_stops_that_model_alone() {
    let workspace = Workspace::with_stand_ins();
    let mut mock =
        Mock::start(&mut workspace.run("--models openai,kimi,anthropic --tasks S01 --repeats 2"));
    let message = format!("\x1b[31mIncorrect key {KEY} of org-0123456789");
    mock.next().fail("401 Unauthorized", json!({"message": message}));
    (0..2).for_each(|_| mock.next().say("OK"));
    mock.next()
        .fail("429 Too Many Requests", json!({"type": "insufficient_quota", "message": "Pay"}));
    (0..2).for_each(|_| mock.next().say(DONE));
    mock.exits(3).says(&[
        "openai: 0 of 0 solved; 2 not run (HTTP 401: Incorrect key [key] of org-[hidden])",
        "kimi: 0 of 0 solved, and 1 more quarantined; 1 not run (HTTP 429: insufficient_quota: Pay)",
        "anthropic: 0 of 2 solved",
    ]);
    assert_fields(&workspace.runs()[0].record, json!({"outcome": "quarantined", "cost_usd": null}));
    assert!(files_under(&workspace.path("results")).iter().all(|(_, bytes)| !contains(bytes, KEY)));
}

#[test]
fn with_no_usable_model_nothing_is_stored() {
    let workspace = Workspace::with_stand_ins();
    let mut mock = Mock::start(&mut workspace.run("--models anthropic/absent --tasks S01"));
    mock.next()
        .fail("404 Not Found", json!({"type": "not_found_error", "message": "model: absent"}));
    mock.exits(3).says(&["model: absent", "nothing was run"]);
    assert!(!workspace.path("results").exists());
}

#[test]
fn a_submission_from_the_background_counts_from_when_it_was_made() {
    let workspace = Workspace::new();
    let mut mock = Mock::run(&workspace, "provider: moonshot", "--time-limit 25");
    let submit = support::submit_password(&support::password());
    mock.next().say(&reply(&format!("(tail --pid=$$ -s 0.1 -f /dev/null; {submit}) &")));
    mock.next().keep_alive(|| true);
    mock.exits(0);
    let record = workspace.only_run().record;
    assert_fields(&record, json!({"outcome": "passed", "elapsed_seconds": 25.0}));
    assert!(record["time_to_valid_seconds"].as_f64().unwrap() < 25.0, "{record}");
}
