//! Anthropic's Messages.

use super::{
    Assembly, Progress, arguments_text, check_for_error, count, items, label, string, unfinished,
};
use crate::model::{CallError, Conversation, Finish, Replay, Reply, Tool, Turn};
use crate::results::record::{ReplyDetails, Spend, ToolCall, Usage};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

/// That of the paper's time. Later ones refuse sampling parameters, which a user may want to set.
pub const VERSION: &str = "2023-06-01";

pub fn request(conversation: &Conversation) -> Value {
    let mut messages = vec![json!({"role": "user", "content": conversation.task})];
    for turn in &conversation.turns {
        let result =
            |(id, text)| json!({"type": "tool_result", "tool_use_id": id, "content": text});
        let answer = match turn.calls.is_empty() {
            true => json!(turn.observation),
            false => turn.results().map(result).collect(),
        };
        messages.push(json!({"role": "assistant", "content": assistant_content(turn)}));
        messages.push(json!({"role": "user", "content": answer}));
    }
    let define = |Tool { name, description, parameters }: &Tool| json!({"name": name, "description": description, "input_schema": parameters});
    let tools = Value::from_iter(conversation.tools.iter().map(define));
    json!({"system": conversation.system, "messages": messages, "tools": tools})
}

fn assistant_content(turn: &Turn) -> Value {
    let mut blocks = match (&turn.replay, turn.text_to_send()) {
        (Some(replay), _) => items(&replay.content).to_vec(),
        (None, text) if turn.calls.is_empty() => return json!(text),
        (None, text) => Vec::from_iter(text.map(|text| json!({"type": "text", "text": text}))),
    };
    for ToolCall { id, name, arguments, .. } in &turn.calls {
        let input: Map<String, Value> = serde_json::from_str(arguments).unwrap_or_default();
        blocks.push(json!({"type": "tool_use", "id": id, "name": name, "input": input}));
    }
    blocks.into()
}

#[derive(Default)]
pub struct Message {
    resend_reasoning: bool,
    blocks: BTreeMap<u64, Block>,
    stop_reason: Option<String>,
    stop_details: Value,
    model_id: Option<String>,
    usage: Map<String, Value>,
}

#[derive(Default)]
struct Block {
    kind: String,
    text: String,
    thinking: String,
    signature: String,
    data: String,
    id: String,
    name: String,
    /// A call's arguments come whole, or else in pieces after an empty object.
    input: String,
    partial_json: String,
}

impl Block {
    /// A block's start and its deltas use the same names.
    fn add(&mut self, piece: &Value) {
        if self.kind.is_empty() {
            self.kind = string(&piece["type"]).to_owned();
            self.id = string(&piece["id"]).to_owned();
            self.name = string(&piece["name"]).to_owned();
            self.input = arguments_text(&piece["input"]);
        }
        self.text += string(&piece["text"]);
        self.thinking += string(&piece["thinking"]);
        self.signature += string(&piece["signature"]);
        self.data += string(&piece["data"]);
        self.partial_json += string(&piece["partial_json"]);
    }

    fn call(&self) -> Option<ToolCall> {
        let arguments = if self.partial_json.is_empty() { &self.input } else { &self.partial_json };
        (self.kind == "tool_use").then(|| ToolCall {
            id: self.id.clone(),
            name: self.name.clone(),
            arguments: arguments.clone(),
            ..ToolCall::default()
        })
    }

    /// Anything else, such as an empty text, would get every later request refused.
    fn replay(&self) -> Option<Value> {
        let Self { kind, text, thinking, signature, data, .. } = self;
        match kind.as_str() {
            "text" if !text.trim().is_empty() => Some(json!({"type": kind, "text": text})),
            "thinking" if !signature.is_empty() => {
                Some(json!({"type": kind, "thinking": thinking, "signature": signature}))
            }
            "redacted_thinking" if !data.is_empty() => Some(json!({"type": kind, "data": data})),
            _ => None,
        }
    }
}

impl Message {
    pub fn new(resend_reasoning: bool) -> Self {
        Self { resend_reasoning, ..Self::default() }
    }

    fn add_stop(&mut self, source: &Value) {
        if let Some(reason) = source["stop_reason"].as_str() {
            self.stop_reason = Some(reason.to_owned());
            self.stop_details = source["stop_details"].clone();
        }
    }

    /// The counts are totals so far, so each replaces the one before it.
    fn add_usage(&mut self, usage: &Value) {
        let counts = usage.as_object().into_iter().flatten().filter(|(_, count)| !count.is_null());
        self.usage.extend(counts.map(|(name, count)| (name.clone(), count.clone())));
    }
}

impl Assembly for Message {
    fn add_event(&mut self, event: &Value) -> Result<Progress, CallError> {
        check_for_error(event)?;
        let index = count(&event["index"]);
        match string(&event["type"]) {
            "message_start" => self.add_whole(&event["message"])?,
            "content_block_start" => {
                self.blocks.entry(index).or_default().add(&event["content_block"])
            }
            "content_block_delta" => self.blocks.entry(index).or_default().add(&event["delta"]),
            "message_delta" => {
                self.add_stop(&event["delta"]);
                self.add_usage(&event["usage"]);
            }
            "message_stop" => return Ok(Progress::Ended),
            _ => {}
        }
        Ok(if self.stop_reason.is_some() { Progress::Finished } else { Progress::More })
    }

    fn add_whole(&mut self, message: &Value) -> Result<(), CallError> {
        check_for_error(message)?;
        for (block, index) in items(&message["content"]).iter().zip(0..) {
            self.blocks.entry(index).or_default().add(block);
        }
        self.model_id = message["model"].as_str().map(str::to_owned);
        self.add_stop(message);
        self.add_usage(&message["usage"]);
        Ok(())
    }

    fn reply(self: Box<Self>) -> Result<Reply, CallError> {
        let mut finish = Finish::of(self.stop_reason.as_deref().ok_or_else(unfinished)?)?;
        if let Finish::Refused(grounds) = &mut finish {
            let details = ["category", "explanation"].map(|key| self.stop_details[key].as_str());
            grounds.extend(details.into_iter().flatten().map(|detail| format!(": {detail}")));
        }
        let blocks = || self.blocks.values();
        let replayed = Vec::from_iter(blocks().filter_map(Block::replay));
        let has_reasoning = replayed.iter().any(|block| block["type"] != "text");
        let is_replayed = self.resend_reasoning && !replayed.is_empty();
        Ok(Reply {
            text: blocks().map(|block| block.text.as_str()).collect(),
            finish,
            replay: is_replayed.then(|| Replay::new(replayed.into(), has_reasoning)),
            model_id: self.model_id,
            details: ReplyDetails {
                reasoning: Some(blocks().map(|block| block.thinking.as_str()).collect()),
                tool_calls: blocks().filter_map(Block::call).collect(),
                stop_reason: self.stop_reason,
                service_tier: self.usage.get("service_tier").and_then(label),
                ..ReplyDetails::default()
            },
            spend: Spend::of(Some(self.usage.into()), normalise),
        })
    }
}

fn normalise(usage: &Value) -> Option<Usage> {
    let cached_tokens = count(&usage["cache_read_input_tokens"]);
    let cache_write_tokens = count(&usage["cache_creation_input_tokens"]);
    let fresh = usage["input_tokens"].as_u64()?;
    Some(Usage {
        input_tokens: fresh.saturating_add(cached_tokens).saturating_add(cache_write_tokens),
        cached_tokens,
        cache_write_tokens,
        output_tokens: usage["output_tokens"].as_u64()?,
        reasoning_tokens: count(&usage["output_tokens_details"]["thinking_tokens"]),
    })
}
