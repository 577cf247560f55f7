//! OpenAI's Responses. The last event holds the whole response, so the deltas are not needed.

use super::{Assembly, Progress, check_for_error, count, items, string, unfinished};
use crate::model::{CallError, Conversation, Finish, Reply};
use crate::results::record::{FaultKind, Spend, Usage};
use crate::util::digest;
use serde_json::{Value, json};

/// Reasoning items are not sent back: by default a model is not shown those of earlier turns.
pub fn request(conversation: &Conversation) -> Value {
    let mut input = vec![message("user", &conversation.task)];
    for turn in &conversation.turns {
        match &turn.replay {
            Some(messages) => input.extend_from_slice(items(messages)),
            None => input.push(message("assistant", turn.reply_text())),
        }
        input.push(message("user", &turn.observation));
    }
    let prefix = digest::of_parts([&conversation.system, &conversation.task]);
    json!({"instructions": conversation.system, "input": input, "prompt_cache_key": prefix[..32]})
}

fn message(role: &str, content: &str) -> Value {
    json!({"type": "message", "role": role, "content": content})
}

#[derive(Default)]
pub struct Response(Value);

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
        self.0 = response.clone();
        Ok(())
    }

    fn reply(self: Box<Self>) -> Result<Reply, CallError> {
        let response = self.0;
        let messages = Vec::from_iter(
            items(&response["output"]).iter().filter(|item| item["type"] == "message"),
        );
        let refusal = String::from_iter(messages.iter().map(|message| joined(message, "refusal")));
        let finish = match (
            string(&response["status"]),
            string(&response["incomplete_details"]["reason"]),
        ) {
            _ if !refusal.is_empty() => Finish::Refused(refusal),
            ("completed", _) => Finish::Complete,
            ("incomplete", reason @ "content_filter") => Finish::Refused(reason.to_owned()),
            ("incomplete", _) => Finish::Truncated,
            ("failed", _) => {
                return Err(CallError::new(
                    FaultKind::Server,
                    "the response failed, with no cause",
                ));
            }
            _ => return Err(unfinished()),
        };
        // Commentary may repeat the answer, so the messages must not be joined.
        let answer = messages.iter().rfind(|message| message["phase"] == "final_answer");
        let text = answer.or(messages.last()).map(|message| joined(message, "text"));
        let replay = messages.iter().filter_map(|item| {
            let text = Some(joined(item, "text")).filter(|text| !text.trim().is_empty())?;
            let mut message = message("assistant", &text);
            if let phase @ ("commentary" | "final_answer") = string(&item["phase"]) {
                message["phase"] = phase.into();
            }
            Some(message)
        });
        Ok(Reply {
            text: text.unwrap_or_default(),
            finish,
            replay: Some(replay.collect()),
            model_id: response["model"].as_str().map(str::to_owned),
            spend: Spend::of(response.get("usage").cloned(), normalise),
        })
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
