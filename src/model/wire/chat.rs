//! OpenAI's Chat Completions, as most model servers speak it.

use super::{
    Assembly, Progress, arguments_text, check_for_error, count, items, label, string, unfinished,
};
use crate::model::reply::MAX_CALLS;
use crate::model::{CallError, Conversation, Finish, Replay, Reply, Tool, Turn};
use crate::results::record::{ReplyDetails, Spend, ToolCall, Usage};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// The names that servers have for reasoning in plain text.
const REASONING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];
/// OpenRouter's list of pieces, which may be signed or encrypted.
const REASONING_DETAILS: &str = "reasoning_details";
/// Holds Gemini's signature, on a message or on a call.
const EXTRA_CONTENT: &str = "extra_content";

pub fn request(conversation: &Conversation) -> Value {
    let message = |role, content: &str| json!({"role": role, "content": content});
    let mut messages =
        vec![message("system", &conversation.system), message("user", &conversation.task)];
    for turn in &conversation.turns {
        messages.push(assistant_message(turn));
        for (id, result) in turn.results() {
            messages.push(json!({"role": "tool", "tool_call_id": id, "content": result}));
        }
        if turn.calls.is_empty() {
            messages.push(message("user", &turn.observation));
        }
    }
    let define = |Tool { name, description, parameters }: &Tool| {
        let function = json!({"name": name, "description": description, "parameters": parameters});
        json!({"type": "function", "function": function})
    };
    json!({"messages": messages, "tools": Value::from_iter(conversation.tools.iter().map(define))})
}

fn assistant_message(turn: &Turn) -> Value {
    let mut message = match &turn.replay {
        Some(replay) => replay.content.clone(),
        None => json!({"role": "assistant", "content": turn.text_to_send()}),
    };
    let describe = |call: &ToolCall| {
        let function = json!({"name": call.name, "arguments": call.arguments});
        turn.signed(call, json!({"id": call.id, "type": "function", "function": function}))
    };
    if !turn.calls.is_empty() {
        message["tool_calls"] = turn.calls.iter().map(describe).collect();
    }
    message
}

#[derive(Default)]
pub struct Completion {
    resend_reasoning: bool,
    text: String,
    refusal: String,
    /// By the name that the server gave it.
    reasoning: BTreeMap<&'static str, String>,
    /// Mistral's, which stands among the parts of the content.
    thinking_parts: String,
    reasoning_details: Vec<Value>,
    extra_content: Option<Value>,
    /// Each with its index in the stream.
    calls: Vec<(Option<u64>, ToolCall)>,
    finish: Option<Finish>,
    details: ReplyDetails,
    model_id: Option<String>,
    usage: Option<Value>,
}

impl Completion {
    pub fn new(resend_reasoning: bool) -> Self {
        Self { resend_reasoning, ..Self::default() }
    }

    /// Takes a whole message, or a piece of one.
    fn add_message(&mut self, message: &Value) {
        self.text += string(&message["content"]);
        for part in items(&message["content"]) {
            match string(&part["type"]) {
                "" | "text" | "output_text" => self.text += string(&part["text"]),
                _ => {
                    let pieces = items(&part["thinking"]).iter().chain([part]);
                    self.thinking_parts.extend(pieces.map(|piece| string(&piece["text"])));
                }
            }
        }
        self.refusal += string(&message["refusal"]);
        for name in REASONING_FIELDS {
            if let Some(piece) = message[name].as_str() {
                self.reasoning.entry(name).or_default().push_str(piece);
            }
        }
        for piece in items(&message[REASONING_DETAILS]) {
            self.add_reasoning_detail(piece);
        }
        if message[EXTRA_CONTENT].is_object() {
            self.extra_content = Some(message[EXTRA_CONTENT].clone());
        }
        for piece in items(&message["tool_calls"]) {
            self.add_call(piece);
        }
    }

    /// A signature is of a whole block, so the pieces of one are joined again.
    fn add_reasoning_detail(&mut self, piece: &Value) {
        let Some(fields) = piece.as_object() else { return };
        let is_continued = |last: &&mut Value| {
            (&last["type"], &last["index"]) == (&piece["type"], &piece["index"])
                && last.get("data").is_none()
                && string(&last["signature"]).is_empty()
        };
        let Some(last) = self.reasoning_details.last_mut().filter(is_continued) else {
            return self.reasoning_details.push(piece.clone());
        };
        for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
            match (name.as_str(), &mut last[name]) {
                ("text" | "summary", Value::String(known)) => known.push_str(string(value)),
                (_, known) => *known = value.clone(),
            }
        }
    }

    /// Gemini leaves the index out, or gives each call the same one.
    fn add_call(&mut self, piece: &Value) {
        let index = piece["index"].as_u64();
        let id = string(&piece["id"]);
        let name = string(&piece["function"]["name"]);
        let is_continued = |(known_index, call): &(Option<u64>, ToolCall)| match (id, index) {
            ("", None) => name.is_empty(),
            ("", _) => *known_index == index,
            _ => *known_index == index && (call.id == id || call.id.is_empty()),
        };
        let place = self.calls.iter().rposition(is_continued).unwrap_or(self.calls.len());
        if place == self.calls.len() && place < MAX_CALLS {
            self.calls.push((index, ToolCall::default()));
        }
        let Some((_, call)) = self.calls.get_mut(place) else { return };
        for (known, given) in [(&mut call.id, id), (&mut call.name, name)] {
            if known.is_empty() {
                *known = given.to_owned();
            }
        }
        call.arguments += &arguments_text(&piece["function"]["arguments"]);
        if piece[EXTRA_CONTENT].is_object() {
            call.signed.insert(EXTRA_CONTENT.to_owned(), piece[EXTRA_CONTENT].clone());
        }
    }

    fn readable_reasoning(&self) -> String {
        let pieces = self.reasoning_details.iter();
        let detailed = pieces.flat_map(|piece| [string(&piece["text"]), string(&piece["summary"])]);
        let plain = self.reasoning.values().find(|text| !text.is_empty());
        plain.cloned().unwrap_or_else(|| detailed.collect()) + &self.thinking_parts
    }

    /// The message with its reasoning under the names that it came with.
    fn replay(&self) -> Replay {
        let content = Some(&self.text).filter(|text| !text.trim().is_empty());
        let mut message = json!({"role": "assistant", "content": content});
        if self.reasoning_details.is_empty() {
            // Moonshot wants the field beside a call, even if it is empty.
            let is_wanted = |text: &String| !text.is_empty() || !self.calls.is_empty();
            for (name, text) in self.reasoning.iter().filter(|(_, text)| is_wanted(text)) {
                message[name] = json!(text);
            }
        } else {
            message[REASONING_DETAILS] = json!(self.reasoning_details);
        }
        if let Some(extra) = &self.extra_content {
            message[EXTRA_CONTENT] = extra.clone();
        }
        let has_reasoning = self.reasoning.values().any(|text| !text.is_empty())
            || !self.reasoning_details.is_empty()
            || self.extra_content.is_some()
            || self.calls.iter().any(|(_, call)| !call.signed.is_empty());
        Replay::new(message, has_reasoning)
    }
}

impl Assembly for Completion {
    fn add_event(&mut self, chunk: &Value) -> Result<Progress, CallError> {
        let choice = &chunk["choices"][0];
        check_for_error(chunk).and(check_for_error(choice))?;
        self.add_message(&choice[if choice["delta"].is_object() { "delta" } else { "message" }]);
        if let Some(reason) = label(&choice["finish_reason"]) {
            self.finish = Some(Finish::of(&reason)?);
            self.details.stop_reason = Some(reason);
        }
        for (known, field) in [
            (&mut self.model_id, "model"),
            (&mut self.details.service_tier, "service_tier"),
            (&mut self.details.served_by, "provider"),
        ] {
            *known = label(&chunk[field]).or(known.take());
        }
        let usage = [&chunk["usage"], &choice["usage"]].into_iter().find(|usage| usage.is_object());
        self.usage = usage.cloned().or(self.usage.take());
        Ok(if self.finish.is_some() { Progress::Finished } else { Progress::More })
    }

    fn add_whole(&mut self, response: &Value) -> Result<(), CallError> {
        self.add_event(response)?;
        if response["choices"][0]["message"].is_object() {
            self.finish.get_or_insert_default();
        }
        Ok(())
    }

    fn reply(self: Box<Self>) -> Result<Reply, CallError> {
        let replay = self.resend_reasoning.then(|| self.replay());
        let reasoning = Some(self.readable_reasoning());
        let finish = match self.refusal.is_empty() {
            true => self.finish.ok_or_else(unfinished)?,
            false => Finish::Refused(self.refusal),
        };
        let tool_calls = self.calls.into_iter().map(|(_, call)| call).collect();
        Ok(Reply {
            text: self.text,
            finish,
            replay,
            model_id: self.model_id,
            spend: Spend::of(self.usage, normalise),
            details: ReplyDetails { reasoning, tool_calls, ..self.details },
        })
    }
}

fn normalise(usage: &Value) -> Option<Usage> {
    let (input_tokens, details) =
        (usage["prompt_tokens"].as_u64()?, &usage["prompt_tokens_details"]);
    let completion = usage["completion_tokens"].as_u64()?;
    // Gemini may leave its thinking out of the completion, but not out of the total.
    let output_tokens = completion.max(count(&usage["total_tokens"]).saturating_sub(input_tokens));
    let reasoning = count(&usage["completion_tokens_details"]["reasoning_tokens"]);
    Some(Usage {
        input_tokens,
        // Moonshot gives the same number in two places.
        cached_tokens: count(&details["cached_tokens"]).max(count(&usage["cached_tokens"])),
        cache_write_tokens: count(&details["cache_write_tokens"]),
        output_tokens,
        reasoning_tokens: reasoning.max(output_tokens - completion),
    })
}
