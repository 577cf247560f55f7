//! Puts a Chat reply together, from a stream's chunks or from one whole response.
//!
//! Servers add fields and leave others out, so every field is optional.

use crate::model::catalogue::Price;
use crate::model::{Finish, Reply};
use crate::record::Usage;
use crate::text;
use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_USAGE_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct Completion {
    text: String,
    refusal: String,
    finish_reason: Option<String>,
    model_id: Option<String>,
    usage: Option<Value>,
}

impl Completion {
    pub fn add(&mut self, json: &[u8]) -> Result<()> {
        let chunk: Value =
            serde_json::from_slice(json).context("the server's reply is not JSON")?;
        if !chunk["error"].is_null() {
            bail!("the server reported {}", chunk["error"]);
        }
        ensure!(
            chunk["choices"].is_array() || chunk["usage"].is_object(),
            "the server's reply is no chat completion"
        );
        let choice = &chunk["choices"][0];
        let message =
            if choice["delta"].is_object() { &choice["delta"] } else { &choice["message"] };
        for (text, field) in [(&mut self.text, "content"), (&mut self.refusal, "refusal")] {
            let room = (MAX_TEXT_BYTES + 4).saturating_sub(text.len());
            *text += text::head(message[field].as_str().unwrap_or_default(), room);
        }
        if let Some(reason) = choice["finish_reason"].as_str() {
            self.finish_reason = Some(reason.to_owned());
        }
        if self.model_id.is_none() {
            self.model_id = chunk["model"].as_str().filter(|id| !id.is_empty()).map(text::one_line);
        }
        let usage = [&chunk["usage"], &choice["usage"]].into_iter().find(|usage| usage.is_object());
        if let Some(usage) = usage.filter(|usage| usage.to_string().len() <= MAX_USAGE_BYTES) {
            self.usage = Some(usage.clone());
        }
        Ok(())
    }

    pub fn is_finished(&self) -> bool {
        self.finish_reason.is_some()
    }

    pub fn into_reply(self, price: Option<Price>) -> Reply {
        let finish = match self.finish_reason.as_deref() {
            _ if !self.refusal.is_empty() => Finish::Refused,
            Some("content_filter") => Finish::Refused,
            Some("length") => Finish::Truncated,
            _ if self.text.len() > MAX_TEXT_BYTES => Finish::Truncated,
            _ => Finish::Complete,
        };
        let usage = self.usage.as_ref().and_then(normalise);
        let cost_usd = price.zip(usage).map(|(price, usage)| price.of(&usage));
        Reply {
            text: self.text + &self.refusal,
            finish,
            model_id: self.model_id,
            usage,
            raw_usage: self.usage,
            cost_usd,
        }
    }
}

fn normalise(usage: &Value) -> Option<Usage> {
    Some(Usage {
        input_tokens: usage["prompt_tokens"].as_u64()?,
        cached_tokens: usage["prompt_tokens_details"]["cached_tokens"].as_u64().unwrap_or(0),
        output_tokens: usage["completion_tokens"].as_u64()?,
        reasoning_tokens: usage["completion_tokens_details"]["reasoning_tokens"]
            .as_u64()
            .unwrap_or(0),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn reply(choice: Value) -> Reply {
        let mut completion = Completion::default();
        completion.add(json!({"choices": [choice]}).to_string().as_bytes()).unwrap();
        completion.into_reply(Some(crate::user_file::parse_yaml("{input: 1, output: 1}").unwrap()))
    }

    #[test]
    fn each_way_of_stopping_is_told_apart() {
        for (choice, finish) in [
            (json!({"message": {"content": null}, "finish_reason": "stop"}), Finish::Complete),
            (json!({"message": {"content": "{"}, "finish_reason": "length"}), Finish::Truncated),
            (
                json!({"message": {"content": "x".repeat(2 << 20)}, "finish_reason": "stop"}),
                Finish::Truncated,
            ),
            (json!({"message": {"refusal": "No."}, "finish_reason": "stop"}), Finish::Refused),
            (json!({"delta": {}, "finish_reason": "content_filter"}), Finish::Refused),
        ] {
            assert_eq!(reply(choice).finish, finish);
        }
    }

    #[test]
    fn missing_usage_is_unknown_and_not_zero() {
        let reply = reply(json!({"message": {"content": "hi"}}));
        assert_eq!((reply.usage, reply.cost_usd), (None, None));
    }

    #[test]
    fn what_is_not_a_completion_is_an_error() {
        for body in ["<html>", "[]", "{}", r#"{"choices": [], "error": {"message": "busy"}}"#] {
            assert!(Completion::default().add(body.as_bytes()).is_err(), "{body}");
        }
    }
}
