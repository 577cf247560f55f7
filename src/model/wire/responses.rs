//! OpenAI's Responses. The last event holds the whole response, so the deltas are not needed.

use super::{
    Assembly, Progress, arguments_text, check_for_error, count, items, label, string, unfinished,
};
use crate::model::{CallError, Conversation, Finish, Replay, Reply, Tool};
use crate::results::record::{FaultKind, ReplyDetails, Spend, ToolCall, Usage};
use crate::util::digest;
use serde_json::{Value, json};

pub fn request(conversation: &Conversation) -> Value {
    let mut input = vec![message("user", &conversation.task)];
    for turn in &conversation.turns {
        match &turn.replay {
            Some(replay) => input.extend_from_slice(items(&replay.content)),
            None => input.extend(turn.text_to_send().map(|text| message("assistant", text))),
        }
        for call in &turn.calls {
            let ToolCall { id, name, arguments, .. } = call;
            let item = json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments});
            input.push(turn.signed(call, item));
        }
        for (id, result) in turn.results() {
            input.push(json!({"type": "function_call_output", "call_id": id, "output": result}));
        }
        if turn.calls.is_empty() {
            input.push(message("user", &turn.observation));
        }
    }
    // A strict schema may have no optional argument.
    let define = |Tool { name, description, parameters }: &Tool| {
        json!({
            "type": "function", "name": name, "description": description,
            "parameters": parameters, "strict": false,
        })
    };
    let prefix = digest::of_parts([&conversation.system, &conversation.task]);
    json!({
        "instructions": conversation.system,
        "input": input,
        "tools": Value::from_iter(conversation.tools.iter().map(define)),
        "prompt_cache_key": prefix[..32],
    })
}

fn message(role: &str, content: &str) -> Value {
    json!({"type": "message", "role": role, "content": content})
}

pub struct Response {
    resend_reasoning: bool,
    whole: Value,
}

impl Response {
    pub fn new(resend_reasoning: bool) -> Self {
        Self { resend_reasoning, whole: Value::Null }
    }

    fn output(&self, kind: &'static str) -> impl DoubleEndedIterator<Item = &Value> {
        items(&self.whole["output"]).iter().filter(move |item| item["type"] == kind)
    }

    fn finish(&self, stop_reason: &str) -> Result<Finish, CallError> {
        let refusal = String::from_iter(self.output("message").map(|it| joined(it, "refusal")));
        match string(&self.whole["status"]) {
            _ if !refusal.is_empty() => Ok(Finish::Refused(refusal)),
            "completed" => Ok(Finish::Complete),
            "incomplete" => Ok(match Finish::of(stop_reason)? {
                Finish::Complete => Finish::Truncated,
                finish => finish,
            }),
            "failed" => {
                Err(CallError::new(FaultKind::Server, "the response failed, with no cause"))
            }
            _ => Err(unfinished()),
        }
    }

    /// Reasoning is refused without the very item that followed it, so then all go back whole.
    fn replay(&self) -> Replay {
        let output = items(&self.whole["output"]);
        let is_reasoning = |item: &Value| item["type"] == "reasoning";
        let has_text = |item: &Value| !joined(item, "text").trim().is_empty();
        // With nothing stored, an item that has only its id cannot be looked up.
        let is_usable = |item: &Value| has_text(item) || item["encrypted_content"].is_string();
        let is_call = |item: &Value| item["type"] == "function_call";
        let is_said = |item: &Value| item["type"] == "message" && has_text(item);
        let end = output.iter().rposition(|item| is_call(item) || is_said(item)).unwrap_or(0);
        let mut reasoning = output[..end].iter().filter(|item| is_reasoning(item)).peekable();
        if self.resend_reasoning && reasoning.peek().is_some() && reasoning.all(is_usable) {
            let kept = output[..=end].iter().filter(|item| is_reasoning(item) || is_said(item));
            return Replay::new(kept.cloned().collect(), true);
        }
        let plain = |item: &Value| {
            let mut message = message("assistant", &joined(item, "text"));
            if let phase @ ("commentary" | "final_answer") = string(&item["phase"]) {
                message["phase"] = phase.into();
            }
            message
        };
        Replay::new(output.iter().filter(|item| is_said(item)).map(plain).collect(), false)
    }
}

impl Assembly for Response {
    fn add_event(&mut self, event: &Value) -> Result<Progress, CallError> {
        check_for_error(event)?;
        match string(&event["type"]) {
            "error" => Err(CallError::reported(event)),
            "response.completed" | "response.incomplete" => {
                self.add_whole(&event["response"]).map(|()| Progress::Ended)
            }
            // Azure fails with no cause, and gives that in a later event.
            "response.failed" => self.add_whole(&event["response"]).map(|()| Progress::More),
            _ => Ok(Progress::More),
        }
    }

    fn add_whole(&mut self, response: &Value) -> Result<(), CallError> {
        check_for_error(response)?;
        self.whole = response.clone();
        Ok(())
    }

    fn reply(self: Box<Self>) -> Result<Reply, CallError> {
        let response = &self.whole;
        let stop_reason =
            label(&response["incomplete_details"]["reason"]).or(label(&response["status"]));
        let finish = self.finish(stop_reason.as_deref().unwrap_or_default())?;
        // Commentary may repeat the answer, so the messages must not be joined.
        let answer = self.output("message").rfind(|message| message["phase"] == "final_answer");
        let answer = answer.or(self.output("message").next_back());
        let reasoning = self.output("reasoning").flat_map(|item| {
            let parts = items(&item["content"]).iter().chain(items(&item["summary"]));
            parts.map(|part| string(&part["text"]))
        });
        Ok(Reply {
            text: answer.map(|message| joined(message, "text")).unwrap_or_default(),
            finish,
            replay: Some(self.replay()),
            model_id: label(&response["model"]),
            spend: Spend::of(response.get("usage").cloned(), normalise),
            details: ReplyDetails {
                reasoning: Some(Vec::from_iter(reasoning).join("\n\n")),
                tool_calls: self.output("function_call").map(call_in).collect(),
                stop_reason,
                service_tier: label(&response["service_tier"]),
                ..ReplyDetails::default()
            },
        })
    }
}

fn call_in(item: &Value) -> ToolCall {
    ToolCall {
        id: string(&item["call_id"]).to_owned(),
        name: string(&item["name"]).to_owned(),
        arguments: arguments_text(&item["arguments"]),
        signed: label(&item["id"]).map(|id| ("id".to_owned(), id.into())).into_iter().collect(),
    }
}

fn joined(message: &Value, field: &str) -> String {
    items(&message["content"]).iter().map(|part| string(&part[field])).collect()
}

fn normalise(usage: &Value) -> Option<Usage> {
    Some(Usage {
        input_tokens: usage["input_tokens"].as_u64()?,
        cached_tokens: count(&usage["input_tokens_details"]["cached_tokens"]),
        cache_write_tokens: count(&usage["input_tokens_details"]["cache_write_tokens"]),
        output_tokens: usage["output_tokens"].as_u64()?,
        reasoning_tokens: count(&usage["output_tokens_details"]["reasoning_tokens"]),
    })
}
