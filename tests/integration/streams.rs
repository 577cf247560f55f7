//! A reply as each provider streams it: 100 tokens in, 40 of them cached, and 10 out, 4 of them
//! reasoning.

use serde_json::{Value, json};

/// A command that must never run, wherever a provider puts it.
pub const THOUGHT: &str = r#"{"command": "echo only a thought"}"#;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Api {
    Chat,
    Responses,
    Messages,
}

#[derive(Clone, Copy)]
pub enum Stop {
    Done,
    Length,
    Filter,
    Refusal,
}

pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

impl Api {
    pub fn stream(self, text: &str, stop: Stop) -> String {
        self.stream_with_calls(text, &[], stop)
    }

    pub fn stream_with_calls(self, text: &str, calls: &[ToolCall], stop: Stop) -> String {
        let events = match self {
            Self::Chat => chat(text, calls, stop),
            Self::Responses => responses(text, calls, stop),
            Self::Messages => messages(text, calls, stop),
        };
        let encode = |event: &Value| {
            let name = event["type"].as_str().map(|name| format!("event: {name}\r\n"));
            format!("{}data: {event}\r\n\r\n", name.unwrap_or_default())
        };
        let end = if self == Self::Chat { "data: [DONE]\n\n" } else { "" };
        format!(": hello\n\n{}{end}", String::from_iter(events.iter().map(encode)))
    }
}

fn pieces(text: &str) -> Vec<String> {
    Vec::from_iter(text.chars()).chunks(20.max(text.len() / 50)).map(String::from_iter).collect()
}

fn chat(text: &str, calls: &[ToolCall], stop: Stop) -> Vec<Value> {
    let chunk = |choices: Value, usage: Value| {
        json!({
            "id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m-1",
            "service_tier": "default", "choices": choices, "usage": usage,
        })
    };
    let delta = |delta: Value, finish: Option<&str>| {
        chunk(json!([{"index": 0, "delta": delta, "finish_reason": finish}]), Value::Null)
    };
    let usage = json!({
        "prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 40}, "total_tokens": 110,
        "completion_tokens": 10, "completion_tokens_details": {"reasoning_tokens": 4},
    });
    let mut events = vec![delta(json!({"role": "assistant", "reasoning_content": THOUGHT}), None)];
    events.extend(pieces(text).iter().map(|piece| delta(json!({"content": piece}), None)));
    for (index, ToolCall { id, name, arguments }) in calls.iter().enumerate() {
        let start =
            json!({"index": index, "id": id, "type": "function", "function": {"name": name}});
        let more = |piece| json!({"index": index, "function": {"arguments": piece}});
        let parts = [start].into_iter().chain(pieces(arguments).into_iter().map(more));
        events.extend(parts.map(|part| delta(json!({"tool_calls": [part]}), None)));
    }
    events.push(match stop {
        Stop::Done if !calls.is_empty() => delta(json!({}), Some("tool_calls")),
        Stop::Done => delta(json!({}), Some("stop")),
        Stop::Length => delta(json!({}), Some("length")),
        Stop::Filter => delta(json!({}), Some("content_filter")),
        Stop::Refusal => delta(json!({"refusal": "No."}), Some("stop")),
    });
    events.push(chunk(json!([]), usage));
    events
}

pub fn reasoning_item() -> Value {
    let summary = json!([{"type": "summary_text", "text": THOUGHT}]);
    json!({"type": "reasoning", "id": "rs", "summary": summary, "encrypted_content": "opaque"})
}

fn responses(text: &str, calls: &[ToolCall], stop: Stop) -> Vec<Value> {
    let message = |phase, part| {
        json!({
            "type": "message", "id": "m", "role": "assistant", "status": "completed",
            "phase": phase, "content": [part],
        })
    };
    let said = |text| json!({"type": "output_text", "text": text, "annotations": []});
    let (status, reason, part) = match stop {
        Stop::Done => ("completed", None, said(text)),
        Stop::Length => ("incomplete", Some("max_output_tokens"), said(text)),
        Stop::Filter => ("incomplete", Some("content_filter"), said(text)),
        Stop::Refusal => ("completed", None, json!({"type": "refusal", "refusal": "No."})),
    };
    let mut response = json!({
        "id": "r", "object": "response", "created_at": 1, "model": "m-1", "status": "in_progress",
        "parallel_tool_calls": false, "tool_choice": "auto", "tools": [], "output": [],
    });
    let created = json!({"type": "response.created", "sequence_number": 0, "response": response});
    response["status"] = status.into();
    response["incomplete_details"] = json!(reason.map(|reason| json!({"reason": reason})));
    response["service_tier"] = "default".into();
    let mut output = vec![reasoning_item()];
    if calls.is_empty() {
        output.extend([message("commentary", said(THOUGHT)), message("final_answer", part)]);
    }
    output.extend(calls.iter().map(|ToolCall { id, name, arguments }| {
        json!({"type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": name, "arguments": arguments})
    }));
    response["output"] = output.into();
    response["usage"] = json!({
        "input_tokens": 100, "input_tokens_details": {"cached_tokens": 40, "cache_write_tokens": 0},
        "output_tokens": 10, "output_tokens_details": {"reasoning_tokens": 4}, "total_tokens": 110,
    });
    vec![
        created,
        json!({"type": format!("response.{status}"), "sequence_number": 1, "response": response}),
    ]
}

fn messages(text: &str, calls: &[ToolCall], stop: Stop) -> Vec<Value> {
    let usage = json!({
        "input_tokens": 10, "cache_read_input_tokens": 40, "cache_creation_input_tokens": 50,
        "output_tokens": 1, "service_tier": "standard",
    });
    let message = json!({
        "id": "m", "type": "message", "role": "assistant", "model": "m-1", "content": [], "usage": usage,
    });
    let mut events =
        vec![json!({"type": "message_start", "message": message}), json!({"type": "ping"})];
    let thinking = vec![
        json!({"type": "thinking_delta", "thinking": THOUGHT}),
        json!({"type": "signature_delta", "signature": "signed"}),
    ];
    let words =
        pieces(text).iter().map(|piece| json!({"type": "text_delta", "text": piece})).collect();
    let mut blocks = vec![
        (json!({"type": "thinking", "thinking": "", "signature": ""}), thinking),
        (json!({"type": "text", "text": ""}), words),
    ];
    for ToolCall { id, name, arguments } in calls {
        let more = |piece| json!({"type": "input_json_delta", "partial_json": piece});
        let start = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
        blocks.push((start, pieces(arguments).into_iter().map(more).collect()));
    }
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        let event = |delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(deltas.iter().map(event));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let delta = match stop {
        Stop::Done if !calls.is_empty() => json!({"stop_reason": "tool_use"}),
        Stop::Done => json!({"stop_reason": "end_turn"}),
        Stop::Length => json!({"stop_reason": "max_tokens"}),
        Stop::Filter => json!({"stop_reason": "refusal"}),
        Stop::Refusal => {
            json!({"stop_reason": "refusal", "stop_details": {"type": "refusal", "category": "cyber"}})
        }
    };
    let usage = json!({"input_tokens": null, "output_tokens": 10, "output_tokens_details": {"thinking_tokens": 4}});
    events.push(json!({"type": "message_delta", "delta": delta, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    events
}
