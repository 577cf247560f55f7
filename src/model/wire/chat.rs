//! OpenAI's Chat Completions, as most model servers speak it.

use super::{Assembly, Progress, check_for_error, count, items, string, unfinished};
use crate::model::{CallError, Conversation, Finish, Reply};
use crate::results::record::{FaultKind, Spend, Usage};
use serde_json::{Value, json};

pub fn request(conversation: &Conversation) -> Value {
    let message = |role, content: &str| json!({"role": role, "content": content});
    let mut messages =
        vec![message("system", &conversation.system), message("user", &conversation.task)];
    for turn in &conversation.turns {
        let mut reply = message("assistant", turn.reply_text());
        if let Some(reasoning) = &turn.replay {
            reply["reasoning_content"] = reasoning.clone();
        }
        messages.extend([reply, message("user", &turn.observation)]);
    }
    json!({"messages": messages})
}

#[derive(Default)]
pub struct Completion {
    text: String,
    refusal: String,
    /// Absent unless it is to be sent back.
    reasoning: Option<String>,
    finish_reason: Option<String>,
    model_id: Option<String>,
    usage: Option<Value>,
}

impl Completion {
    pub fn new(resend_reasoning: bool) -> Self {
        Self { reasoning: resend_reasoning.then(String::new), ..Self::default() }
    }
}

impl Assembly for Completion {
    fn add_event(&mut self, chunk: &Value) -> Result<Progress, CallError> {
        let choice = &chunk["choices"][0];
        check_for_error(chunk).and(check_for_error(choice))?;
        let message =
            if choice["delta"].is_object() { &choice["delta"] } else { &choice["message"] };
        self.text += string(&message["content"]);
        self.text.extend(items(&message["content"]).iter().map(|part| string(&part["text"])));
        self.refusal += string(&message["refusal"]);
        if let Some(reasoning) = &mut self.reasoning {
            *reasoning += string(&message["reasoning_content"]);
        }
        match string(&choice["finish_reason"]) {
            "" => {}
            reason @ ("error" | "abort") => {
                return Err(CallError::new(
                    FaultKind::Server,
                    format!("the reply ended in an {reason}"),
                ));
            }
            reason => self.finish_reason = Some(reason.to_owned()),
        }
        if let Some(id) = chunk["model"].as_str().filter(|id| !id.is_empty()) {
            self.model_id = Some(id.to_owned());
        }
        let usage = [&chunk["usage"], &choice["usage"]].into_iter().find(|usage| usage.is_object());
        self.usage = usage.cloned().or(self.usage.take());
        Ok(if self.finish_reason.is_some() { Progress::Finished } else { Progress::More })
    }

    fn add_whole(&mut self, response: &Value) -> Result<(), CallError> {
        self.add_event(response)?;
        if response["choices"][0]["message"].is_object() {
            self.finish_reason.get_or_insert_default();
        }
        Ok(())
    }

    fn reply(self: Box<Self>) -> Result<Reply, CallError> {
        let finish = match self.finish_reason.as_deref() {
            _ if !self.refusal.is_empty() => Finish::Refused(self.refusal),
            None => return Err(unfinished()),
            // Gemini adds a category.
            Some(reason) if reason.starts_with("content_filter") || reason == "refusal" => {
                Finish::Refused(reason.to_owned())
            }
            Some("length") => Finish::Truncated,
            Some(_) => Finish::Complete,
        };
        Ok(Reply {
            text: without_thoughts(&self.text).to_owned(),
            finish,
            replay: self.reasoning.filter(|reasoning| !reasoning.is_empty()).map(Value::from),
            model_id: self.model_id,
            spend: Spend::of(self.usage, normalise),
        })
    }
}

/// Some servers leave reasoning in the text, where a command that was only considered could be
/// taken for the answer. The opening tag may have been part of the prompt.
fn without_thoughts(text: &str) -> &str {
    match text.split_once("</think>") {
        _ if serde_json::from_str::<Value>(text).is_ok() => text,
        Some((_, answer)) => answer.trim_start(),
        None if text.trim_start().starts_with("<think>") => "",
        None => text,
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
