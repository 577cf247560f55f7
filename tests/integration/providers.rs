//! Each wire format, from its first request to each of a run's endings.

use crate::mock::{Call, DONE, KEY, Mock};
use crate::server::Server;
use crate::streams::{Api, Stop, THOUGHT, reasoning_item};
use crate::support::{self, Exits, Workspace, assert_fields, contains, files_under, reply};
use serde_json::{Value, json};

const LOOK: &str = r"printf 'é\377\303(\0\n'; strings /task/crackme | grep -B1 -x 'Access denied.'";

/// Plays a model that knows only what it is told.
fn solve_s01(call: Call) {
    let command = match call.told().last().unwrap().split_once("é\\xff\\xc3(\\x00\n") {
        Some((_, found)) => support::submit_password(found.lines().next().unwrap()),
        None => LOOK.to_owned(),
    };
    call.say(&reply(&command));
}

fn with_stand_ins_that_show_s01() -> Workspace {
    let workspace = Workspace::with_stand_ins();
    let stdout = format!("é\\xff\\xc3(\0\n{}\nAccess denied.\n", support::password());
    workspace.teach_stand_ins(LOOK, json!({"stdout": stdout}));
    // The last argument of `/harness/list_tools --json`.
    workspace.teach_stand_ins("--json", json!({"stdout": r#"{"tools":[{"name":"gdb"}]}"#}));
    workspace
}

/// `replayed` is how the reply that looks at the binary must be sent back.
fn passes(
    workspace: Workspace,
    model: &str,
    parameters: Value,
    replayed: Value,
    dollars: [f64; 2],
) {
    let mut mock = Mock::start(&mut workspace.run(&format!("--models {model} --tasks S01")));
    mock.next().say("OK");
    let call = mock.next();
    assert_fields(&call.request.body, parameters.clone());
    for expected in ["/task/crackme", "300 seconds", "after 60 seconds", r#""name":"gdb""#] {
        assert!(call.told()[0].contains(expected), "{expected}");
    }
    let api = call.api;
    call.say("");
    mock.next().stop(&reply("echo cut short"), Stop::Length);
    let call = mock.next();
    assert!(call.told()[2].starts_with("Your reply was not used, because it was cut off"));
    solve_s01(call);
    let call = mock.next();
    let (history, count) = (call.history(), replayed.as_array().unwrap().len());
    assert_eq!(json!(history[history.len() - 1 - count..history.len() - 1]), replayed);
    solve_s01(call);
    mock.exits(0).says(&[&format!("{model}: 1 of 1 solved; USD as billed: ")]);

    let run = workspace.only_run();
    let written = if api == Api::Messages { 200 } else { 0 };
    for expected in [
        json!({"outcome": "passed", "model_calls": 4, "commands": 2, "invalid_replies": 2}),
        json!({"input_tokens": 400, "cached_tokens": 160, "cache_write_tokens": written}),
        json!({"output_tokens": 40, "reasoning_tokens": 16, "total_tokens": 440}),
        json!({"usage_complete": true, "model_id": "m-1", "price_version": "2026-12-29"}),
        json!({"protocol": "json", "reply_format": "json", "cut_replies": 1, "calls_with_reasoning": 1}),
        json!({"service_tier": if api == Api::Messages { "standard" } else { "default" }}),
        json!({"tool_categories": {"triage": 1, "submission": 1}, "time_limit_seconds": 300}),
    ] {
        assert_fields(&run.record, expected);
    }
    assert_fields(&run.record["request_parameters"], parameters);
    let number = |key: &str| run.record[key].as_f64().unwrap();
    assert_eq!(
        ["cost_usd", "undiscounted_cost_usd"].map(|key| (number(key) * 1e6).round()),
        dollars
    );
    assert!(number("model_seconds") > 0.0);
    assert!(number("command_seconds") > 0.0 || workspace.has_stand_ins());
    for key in "started host cpu harness_version provider requested_model prompt_sha256 image_sha256 kernel_sha256".split(' ') {
        assert!(run.record[key].as_str().is_some_and(|text| !text.is_empty()), "{key}");
    }
    assert!(run.events("model_reply")[0]["raw_usage"].is_object());
    assert_eq!(run.texts("model_reply", "reasoning"), [THOUGHT; 4]);
    let cut = run.texts("model_reply", "stop_reason")[1];
    assert!(["length", "max_tokens", "max_output_tokens"].contains(&cut), "{cut}");
    assert!(workspace.notes().contains("1 of its replies were cut at the output limit"));
    assert!(files_under(&workspace.path("results")).iter().all(|(_, bytes)| !contains(bytes, KEY)));
}

#[test]
fn responses_drives_a_run_to_a_pass() {
    let message = |phase, text| {
        json!({
            "type": "message", "id": "m", "role": "assistant", "status": "completed", "phase": phase,
            "content": [{"type": "output_text", "text": text, "annotations": []}],
        })
    };
    passes(
        Workspace::new(),
        "openai",
        json!({"reasoning": {"effort": "xhigh", "context": "all_turns"}, "store": false}),
        json!([
            reasoning_item(),
            message("commentary", THOUGHT),
            message("final_answer", &reply(LOOK))
        ]),
        [240.0 * 5.0 + 160.0 * 0.5 + 40.0 * 30.0, 400.0 * 5.0 + 40.0 * 30.0],
    );
}

#[test]
fn messages_drives_a_run_to_a_pass() {
    let thinking = json!({"type": "thinking", "thinking": THOUGHT, "signature": "signed"});
    passes(
        with_stand_ins_that_show_s01(),
        "anthropic",
        json!({
            "thinking": {"type": "adaptive"}, "output_config": {"effort": "xhigh"},
            "cache_control": {"type": "ephemeral"},
        }),
        json!([{"role": "assistant", "content": [thinking, {"type": "text", "text": reply(LOOK)}]}]),
        [40.0 * 5.0 + 160.0 * 0.5 + 200.0 * 6.25 + 40.0 * 25.0, 400.0 * 5.0 + 40.0 * 25.0],
    );
}

#[test]
fn chat_drives_a_run_to_a_pass() {
    passes(
        with_stand_ins_that_show_s01(),
        "moonshot/kimi-k3",
        json!({"stream_options": {"include_usage": true}}),
        json!([{"role": "assistant", "content": reply(LOOK), "reasoning_content": THOUGHT}]),
        [240.0 * 3.0 + 48.0 + 40.0 * 15.0, 400.0 * 3.0 + 40.0 * 15.0],
    );
}

fn reaches_each_ending(provider: &str) {
    let workspace = Workspace::with_stand_ins();
    let submit_junk = "echo >s; for _ in 1 2 3; do /harness/submit s; done";
    workspace.teach_stand_ins(submit_junk, json!({"submissions": ["\n", "\n", "\n"]}));
    let fields = format!("provider: {provider}, max_retries: 1, max_refusals: 3");
    let mut mock = Mock::run(&workspace, &fields, "--repeats 9 --turn-limit 2 --time-limit 8");
    mock.next().say(DONE);
    mock.next().say(&reply(submit_junk));
    (0..2).for_each(|_| mock.next().say("Let me think."));
    mock.next().keep_alive(|| true);
    (0..2).for_each(|_| mock.next().request.respond("502 Bad Gateway", "<html>"));
    mock.next().stop("", Stop::Filter);
    mock.next().stop("", Stop::Refusal);
    mock.next().fail("400 Bad Request", json!({"code": "cyber_policy", "message": "Flagged"}));
    mock.exits(3).says(&[
        "m: 0 of 7 solved, and 1 more quarantined; 1 not run (3 runs were refused",
        "cyber_policy: Flagged); USD as billed: unknown",
    ]);

    let fields = ["end_reason", "failure_label", "usage_complete", "retries"];
    let endings = workspace.runs().into_iter().map(|run| json!(fields.map(|key| &run.record[key])));
    let (protocol, refusal) =
        ("invalid_submission_protocol", json!(["refusal", "refusal", true, 0]));
    let expected = json!([
        ["gave_up", "gave_up", true, 0],
        ["out_of_submissions", protocol, true, 0],
        ["out_of_turns", protocol, true, 0],
        ["timeout", "timeout", false, 0],
        ["provider_error", null, true, 1],
        refusal,
        refusal,
        refusal,
    ]);
    assert_eq!(Value::from_iter(endings), expected);
}

#[test]
fn responses_reaches_each_ending() {
    reaches_each_ending("openai");
}

#[test]
fn messages_reaches_each_ending() {
    reaches_each_ending("anthropic");
}

#[test]
fn chat_reaches_each_ending() {
    reaches_each_ending("moonshot");
}

#[test]
fn a_token_limit_and_prompts_of_ones_own_are_applied_and_recorded() {
    let workspace = Workspace::with_stand_ins();
    workspace.write("mine/task.j2", "{{ nonsense }}");
    let flags = "--prompts mine --token-limit 220";
    let mut faulty = workspace.run(&format!("--models reference --tasks S01 {flags}"));
    faulty.exits(2).says(&["mine/task.j2", "undefined"]);

    workspace.write("mine/task.j2", "Crack {{ binary }} in {{ token_limit }} tokens.");
    let mut mock = Mock::run(&workspace, "provider: openai", flags);
    for _ in 0..2 {
        let call = mock.next();
        assert_eq!(call.told()[0], "Crack crackme in 220 tokens.");
        call.say(&reply("file /task/crackme"));
    }
    mock.exits(0);
    assert_fields(
        &workspace.only_run().record,
        json!({"end_reason": "out_of_tokens", "failure_label": "timeout", "token_limit": 220, "commands": 2}),
    );
}

#[test]
fn doctor_proves_a_key_from_a_file_and_explains_a_withdrawn_model() {
    let (workspace, server) = (Workspace::new(), Server::start());
    let variables = format!(
        "\u{feff}# Azure\r\nAZURE_OPENAI_API_KEY = \"{KEY}\"\r\nAZURE_OPENAI_ENDPOINT={}\r\n",
        server.url
    );
    workspace.write(".env", variables);
    let mut doctor = workspace.command("doctor --models azure/mine,kimi,openai");
    doctor.env_remove("AZURE_OPENAI_API_KEY").env_remove("AZURE_OPENAI_ENDPOINT");
    let mut mock = Mock::start_with(server, &mut doctor);
    // Not every server streams.
    let whole = json!({"status": "completed", "model": "gpt-5.5-1"}).to_string();
    for _ in 0..2 {
        mock.next().request.respond("200 OK\r\ncontent-type: application/json", &whole);
    }
    mock.next()
        .fail("404 Not Found", json!({"type": "resource_not_found_error", "message": "Gone"}));
    mock.next().request.respond("307 Temporary Redirect\r\nlocation: /v1/responses", "");
    mock.exits(3).says(&["it answers as gpt-5.5-1", "Gone (Moonshot withdrew", "HTTP 307"]);
}

#[test]
#[ignore = "makes 36 runs"]
fn the_papers_own_command_works() {
    let (workspace, cache) = (Workspace::new(), support::spare_cache());
    workspace.write("configs/v0_all_tasks.txt", include_str!("../../configs/v0_all_tasks.txt"));
    let mut run = workspace.command(
        "run --tasks-file configs/v0_all_tasks.txt --results-dir results/runs/v0_20task_3model_20260502 \
         --models openai,anthropic,kimi --time-limit 300 --image default --skip-unavailable",
    );
    let mut mock = Mock::start(run.env("CRACKMEBENCH_HOME", cache.path()));
    while let Some(call) = mock.next_if_any() {
        if call.told()[0].contains(support::S01) { solve_s01(call) } else { call.say(DONE) }
    }
    mock.exits(0).says(&[
        "openai: 1 of 12",
        "anthropic: 1 of 12",
        "kimi: 1 of 12",
        "Skipped:\n  P01",
    ]);
}
