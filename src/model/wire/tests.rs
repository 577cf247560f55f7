//! Odd replies, some known only from reports. Those that the official SDKs accept are in the
//! integration tests.

use super::Api::{AnthropicMessages, OpenaiChat, OpenaiResponses};
use super::*;
use crate::model::{Finish, Tool};
use crate::results::record::Usage;
use proptest::prelude::*;

fn streamed(api: Api, events: &[Value]) -> Result<Reply, CallError> {
    let mut assembly = api.assembly(true);
    events.iter().try_for_each(|event| assembly.add_event(event).map(drop))?;
    assembly.reply()
}

fn whole(api: Api, response: Value) -> Result<Reply, CallError> {
    let mut assembly = api.assembly(true);
    assembly.add_whole(&response)?;
    let mut reply = assembly.reply()?;
    reply.tidy(true);
    Ok(reply)
}

fn chat(message: Value, finish_reason: &str) -> (Api, Value) {
    (OpenaiChat, json!({"choices": [{"message": message, "finish_reason": finish_reason}]}))
}

fn responses(status: &str, reason: &str, part: Value) -> (Api, Value) {
    let output = json!([{"type": "reasoning"}, {"type": "message", "content": [part]}]);
    (
        OpenaiResponses,
        json!({"status": status, "incomplete_details": {"reason": reason}, "output": output}),
    )
}

fn messages(stop_reason: &str, content: Value) -> (Api, Value) {
    (
        AnthropicMessages,
        json!({"stop_reason": stop_reason, "stop_details": null, "content": content}),
    )
}

#[test]
fn each_way_of_stopping_is_told_apart_and_only_a_whole_reply_is_replayed() {
    let refused = |grounds: &str| Finish::Refused(grounds.to_owned());
    let thought = json!([{"type": "thinking", "thinking": "", "signature": "s"}]);
    for ((api, response), finish) in [
        (chat(json!({"content": null, "reasoning_content": "r"}), "stop"), Finish::Complete),
        (chat(json!({"content": "{", "reasoning_content": "r"}), "length"), Finish::Truncated),
        (chat(json!({"content": "x".repeat(2 << 20)}), "stop"), Finish::Truncated),
        (chat(json!({"refusal": "No."}), "stop"), refused("No.")),
        (chat(json!({}), "content_filter"), refused("content_filter")),
        (chat(json!({}), "content_filter: OTHER"), refused("content_filter: OTHER")),
        (responses("completed", "", json!({"text": " "})), Finish::Complete),
        (responses("incomplete", "max_output_tokens", json!({"text": "{"})), Finish::Truncated),
        (responses("incomplete", "content_filter", json!({})), refused("content_filter")),
        (responses("completed", "", json!({"refusal": "No."})), refused("No.")),
        (messages("end_turn", thought.clone()), Finish::Complete),
        (messages("max_tokens", thought.clone()), Finish::Truncated),
        (messages("model_context_window_exceeded", thought.clone()), Finish::WindowFull),
        (messages("schema_enforcement_failed", thought), Finish::Malformed),
        (messages("refusal", json!([])), refused("refusal")),
    ] {
        let reply = whole(api, response).unwrap();
        assert_eq!((reply.finish, reply.replay, reply.spend.usage), (finish, None, None));
    }
}

#[test]
fn blocks_that_would_be_refused_are_not_sent_back() {
    let (hidden, text) =
        (json!({"type": "redacted_thinking", "data": "d"}), json!({"type": "text", "text": "t"}));
    let content = json!([
        {"type": "thinking", "thinking": "unsigned"}, hidden, {"type": "text", "text": "\n"},
        {"type": "tool_use", "id": "1"}, text,
    ]);
    let (api, response) = messages("end_turn", content);
    assert_eq!(whole(api, response).unwrap().replay.unwrap().content, json!([hidden, text]));
}

#[test]
fn reasoning_is_never_part_of_the_text() {
    for (content, text) in [
        ("<think>{\"command\": \"rm\"}</think>\nls", "ls"),
        ("{\"command\": \"rm\"}? No.</think>ls", "ls"),
        (" <think>{\"command\": \"rm\"}", ""),
        ("{\"command\": \"echo </think>\"}", "{\"command\": \"echo </think>\"}"),
    ] {
        let (api, response) = chat(json!({"content": content, "reasoning": "r"}), "stop");
        assert_eq!(whole(api, response).unwrap().text, text);
    }
}

#[test]
fn errors_within_a_stream_keep_their_kind() {
    let bare = json!({"type": "response.failed", "response": {"status": "failed", "error": null}});
    let flat = json!({"type": "error", "code": "rate_limit_exceeded", "message": "Wait"});
    let failed = json!({"status": "failed", "error": {"code": "cyber_policy"}});
    for (api, events, kind) in [
        (OpenaiResponses, vec![bare.clone(), flat.clone()], FaultKind::Busy),
        (OpenaiResponses, vec![flat, bare.clone()], FaultKind::Busy),
        (OpenaiResponses, vec![bare], FaultKind::Server),
        (
            OpenaiResponses,
            vec![json!({"type": "error", "error": {"type": "insufficient_quota"}})],
            FaultKind::Quota,
        ),
        (
            OpenaiResponses,
            vec![json!({"type": "response.failed", "response": failed})],
            FaultKind::Policy,
        ),
        (OpenaiResponses, vec![json!({"type": "keepalive"})], FaultKind::Broken),
        (OpenaiChat, vec![json!({"error": {"code": 429}})], FaultKind::Busy),
        (OpenaiChat, vec![json!({"choices": [{"finish_reason": "error"}]})], FaultKind::Server),
        (
            OpenaiChat,
            vec![
                json!({"choices": [{"delta": {"content": "{"}, "finish_reason": "network_error"}]}),
            ],
            FaultKind::Server,
        ),
        (OpenaiChat, vec![json!({"choices": [{"delta": {"content": "{}"}}]})], FaultKind::Broken),
        (
            AnthropicMessages,
            vec![json!({"type": "error", "error": {"type": "overloaded_error"}})],
            FaultKind::Busy,
        ),
        (AnthropicMessages, vec![json!({"type": "message_stop"})], FaultKind::Broken),
    ] {
        assert_eq!(streamed(api, &events).unwrap_err().kind, kind, "{events:?}");
    }
}

#[test]
fn moonshots_and_geminis_usage_is_counted_once_and_whole() {
    let usage = json!({
        "prompt_tokens": 90, "cached_tokens": 40, "prompt_tokens_details": {"cached_tokens": 40},
        "completion_tokens": 10, "total_tokens": 120,
    });
    let chunk = json!({"choices": [{"delta": {}, "finish_reason": "stop", "usage": usage}]});
    let spend = streamed(OpenaiChat, &[chunk]).unwrap().spend;
    let expected = Usage {
        input_tokens: 90,
        cached_tokens: 40,
        cache_write_tokens: 0,
        output_tokens: 30,
        reasoning_tokens: 20,
    };
    assert_eq!((spend.usage, spend.raw_usage), (Some(expected), Some(usage)));
}

#[test]
fn a_count_of_zero_is_no_count() {
    let usage = json!({"prompt_tokens": 0, "completion_tokens": 0});
    let chunk = json!({"choices": [{"finish_reason": "stop"}], "usage": usage});
    assert_eq!(streamed(OpenaiChat, &[chunk]).unwrap().spend.usage, None);
}

/// The messages after the prompts, in the request that follows `reply`.
fn sent_after(api: Api, reply: Reply) -> Vec<Value> {
    let tools = vec![Tool { name: "f", description: "", parameters: Map::new() }];
    let mut conversation =
        Conversation { system: "s".into(), task: "t".into(), tools, turns: Vec::new() };
    conversation.turns.push(conversation.turn_of(reply, "o".into()));
    let request = json!(api.request(&conversation));
    let prompts = if api == OpenaiChat { 2 } else { 1 };
    items(request.get("input").unwrap_or(&request["messages"]))[prompts..].to_vec()
}

fn chat_deltas(deltas: &[Value]) -> Reply {
    let chunks = deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]}));
    let end = json!({"choices": [{"finish_reason": "stop"}]});
    let mut reply = streamed(OpenaiChat, &Vec::from_iter(chunks.chain([end]))).unwrap();
    reply.tidy(true);
    reply
}

#[test]
fn chat_reasoning_goes_back_under_the_name_that_it_came_with() {
    let said = json!({"content": "a"});
    for name in ["reasoning", "reasoning_content"] {
        let reply = chat_deltas(&[json!({name: "x"}), json!({name: "y"}), said.clone()]);
        assert_eq!(reply.details.reasoning.as_deref(), Some("xy"));
        let expected = json!({"role": "assistant", "content": "a", name: "xy"});
        assert_eq!(sent_after(OpenaiChat, reply)[0], expected);
    }

    let piece = |field: &str, text: &str| {
        let detail = json!({"type": "reasoning.text", "index": 0, field: text});
        json!({"reasoning": "r", "reasoning_details": [detail]})
    };
    let pieces = [piece("text", "x"), piece("text", "y"), piece("signature", "s"), said];
    let joined = json!({"type": "reasoning.text", "index": 0, "text": "xy", "signature": "s"});
    let expected = json!({"role": "assistant", "content": "a", "reasoning_details": [joined]});
    assert_eq!(sent_after(OpenaiChat, chat_deltas(&pieces))[0], expected);

    let inline = chat_deltas(&[json!({"content": "<think>x</think>a"})]);
    assert!(inline.replay.as_ref().unwrap().reasoning_bytes.is_some());
    assert_eq!(sent_after(OpenaiChat, inline)[0]["content"], "<think>x</think>a");
}

#[test]
fn geminis_calls_have_no_index_or_id_and_keep_their_signature() {
    let signature = json!({"google": {"thought_signature": "s"}});
    let function = json!({"name": "f", "arguments": "{}"});
    let reply = chat_deltas(&[
        json!({"tool_calls": [{"id": "", "function": function, "extra_content": signature}]}),
        json!({"tool_calls": [{"id": "", "function": function}]}),
    ]);
    let sent = sent_after(OpenaiChat, reply);
    let calls = items(&sent[0]["tool_calls"]);
    assert_eq!([&calls[0]["extra_content"], &calls[1]["function"]], [&signature, &function]);
    assert_eq!(sent[1]["tool_call_id"], calls[0]["id"]);
    assert_eq!(sent[2]["tool_call_id"], calls[1]["id"]);
    assert_ne!(calls[0]["id"], calls[1]["id"]);
}

#[test]
fn reasoning_that_cannot_go_back_is_not_said_to() {
    let (api, response) = responses("completed", "", json!({"text": "a"}));
    let reply = whole(api, response).unwrap();
    assert_eq!(reply.replay.as_ref().unwrap().reasoning_bytes, None);
    assert_eq!(sent_after(api, reply)[0]["content"], "a");
}

/// JSON made of the names that the formats look for.
fn any_event() -> impl Strategy<Value = Value> {
    let word = "type|message|delta|content|text|choices|usage|response|output|status|completed|\
                stop_reason|finish_reason|index|input_tokens|output_tokens|prompt_tokens|\
                completion_tokens|message_start|message_delta|content_block_delta|tool_calls|\
                function|function_call|tool_use|arguments|id|reasoning|reasoning_details";
    let leaf = prop_oneof![word.prop_map(Value::from), Just(json!(u64::MAX)), Just(json!(-1))];
    leaf.prop_recursive(4, 64, 8, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((word, inner), 0..12).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(crate::util::seeded::properties())]
    #[test]
    fn no_reply_puts_an_empty_message_into_the_next_request(event in any_event()) {
        for api in [OpenaiChat, OpenaiResponses, AnthropicMessages] {
            let _ = streamed(api, std::slice::from_ref(&event));
            let sent = sent_after(api, whole(api, event.clone()).unwrap_or_default());
            prop_assert!(sent.len() >= 2);
            prop_assert!(sent.iter().all(|message| message["content"] != "" && message["content"] != json!([])));
        }
    }
}
