//! Replies and refusals that say more of a server than of its model.

use crate::mock::{DONE, Mock};
use crate::streams::Stop;
use crate::support::{Workspace, assert_fields, reply};
use serde_json::json;

const DUMP: &str = "xxd /task/crackme";

fn with_long_output() -> Workspace {
    let workspace = Workspace::with_stand_ins();
    workspace.teach_stand_ins(DUMP, json!({"stdout": "x".repeat(9000)}));
    workspace
}

#[test]
fn a_draft_is_never_run_and_a_split_emoji_spoils_no_reply() {
    let workspace = Workspace::with_stand_ins();
    let mut mock = Mock::run(&workspace, "provider: moonshot", "");
    let draft = format!("<|channel>thought {} <channel|>", reply("echo draft"));
    mock.next().say(&format!("{draft}I need more time."));
    mock.next().say(&format!("{draft}{}", reply("echo answer")));
    let halves = r#"\ud83d"}}]}

data: {"choices":[{"delta":{"content":"\ude00"#;
    let call = mock.next();
    let event = r#"data: {"choices":[{"delta":{"content":"{\"command\":\"echo HALVES\"}"},"finish_reason":"stop"}]}"#;
    call.request.respond(crate::mock::STREAM, event.replace("HALVES", halves) + "\n\n");
    mock.next().say(DONE);
    mock.exits(0);
    assert_eq!(workspace.only_run().texts("command", "command"), ["echo answer", "echo 😀"]);
}

#[test]
fn an_overflow_in_unknown_words_or_with_no_words_is_compacted() {
    let workspace = with_long_output();
    let mut mock = Mock::run(&workspace, "provider: moonshot", "--turn-limit 3");
    mock.next().say(&reply(DUMP));
    mock.next().fail("422 Unprocessable Entity", json!({"message": "too much, sorry"}));
    let call = mock.next();
    assert!(call.told()[1].contains("cut to fit your context"));
    call.say(&reply(DUMP));
    mock.next().stop("", Stop::Length);
    let call = mock.next();
    assert_eq!(call.told().len(), 2);
    call.say(DONE);
    mock.exits(0);
    let run = workspace.only_run();
    assert_eq!(run.texts("compaction", "cause"), ["suspected", "overflow"]);
    let expected = json!({"end_reason": "gave_up", "invalid_replies": 0, "total_tokens": 440});
    assert_fields(&run.record, expected);
    assert!(workspace.notes().contains("1 of its replies stalled, broke off or found the context"));
}

#[test]
fn a_server_that_cuts_prompts_is_noted_and_one_that_counts_them_is_not() {
    let workspace = with_long_output();
    let mut mock = Mock::run(&workspace, "provider: moonshot", "--repeats 2");
    for counts in [[2000, 4096, 4096], [2000, 4000, 6000]] {
        for (text, count) in [reply(DUMP), reply(DUMP), DONE.to_owned()].iter().zip(counts) {
            let counted = format!(r#""prompt_tokens":{count}"#);
            mock.next().say_but(text, r#""prompt_tokens":100"#, &counted);
        }
    }
    mock.exits(0);
    assert_eq!(workspace.column("cut_prompts"), [1, 0]);
    assert!(workspace.notes().contains("in 1 of its runs the server seems to cut prompts"));
}

#[test]
fn what_would_fail_every_cell_halts_the_model_at_the_first() {
    let workspace = Workspace::with_stand_ins();
    let mut mock = Mock::run(&workspace, "provider: moonshot", "--repeats 3");
    mock.next().fail("400 Bad Request", json!({"message": "Input is too long"}));
    mock.exits(3).says(&["2 not run (HTTP 400: Input is too long)"]);

    let workspace = Workspace::with_stand_ins();
    let mut mock = Mock::run(&workspace, "provider: moonshot", "--repeats 3 --token-limit 999");
    mock.next().say_but(&reply("true"), "prompt_tokens", "other");
    mock.exits(3).says(&["2 not run (the provider reported no usage, so --token-limit"]);
}

#[test]
fn claude_through_openrouter_is_cached_and_billed_as_reported() {
    let workspace = Workspace::with_stand_ins();
    let flags = "--models openrouter/anthropic/claude-opus-4.7 --tasks S01 --max-cost 5";
    let mut mock = Mock::start(&mut workspace.run(flags));
    for _ in 0..2 {
        let call = mock.next();
        assert_eq!(call.request.body["cache_control"], json!({"type": "ephemeral"}));
        call.say_but(DONE, r#""usage":{"#, r#""provider":"Bedrock","usage":{"cost":0.25,"#);
    }
    mock.exits(0).says(&["0.50 USD of 5.00"]);
    assert_fields(&workspace.only_run().record, json!({"cost_usd": 0.25, "served_by": "Bedrock"}));
}

#[test]
fn a_name_that_comes_to_answer_as_another_model_is_halted_or_noted() {
    let workspace = Workspace::with_stand_ins();
    let mut mock = Mock::run(&workspace, "provider: moonshot", "");
    mock.next().say(DONE);
    mock.exits(0);
    let mut mock = Mock::unchecked(&workspace, "provider: moonshot", "--repeats 2");
    mock.next().say_but("OK", "m-1", "b-70b");
    mock.exits(3).says(&["it answers as b-70b, but its runs in this folder were made by m-1"]);

    let mut mock = Mock::run(&workspace, "provider: moonshot", "--repeats 2");
    mock.next().say_but(DONE, "m-1", "b-70b");
    mock.exits(0);
    assert!(workspace.notes().contains("replies that name unlike models, under the name of m"));
}

#[test]
#[ignore = "keeps silent for two minutes"]
fn a_reply_after_a_long_silence_within_the_time_limit_stands() {
    let workspace = Workspace::with_stand_ins();
    let mut mock = Mock::run(&workspace, "provider: openai", "");
    let call = mock.next();
    std::thread::sleep(std::time::Duration::from_secs(125));
    call.say(DONE);
    mock.exits(0);
    assert_fields(&workspace.only_run().record, json!({"end_reason": "gave_up", "retries": 0}));
}
