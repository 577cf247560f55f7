//! The wire formats: what a request holds, and how a reply is put together.
//!
//! Servers add fields and leave others out, so replies are read as loose JSON.

mod chat;
mod messages;
mod responses;

use super::{CallError, Conversation, Finish, Reply, Turn};
use crate::results::record::FaultKind;
use crate::util::text;
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderValue};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_REPLAY_BYTES: usize = 4 << 20;
const MAX_USAGE_BYTES: usize = 16 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    OpenaiChat,
    OpenaiResponses,
    AnthropicMessages,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Progress {
    More,
    /// The model has finished, but the usage may still be on its way.
    Finished,
    Ended,
}

/// A reply that is arriving.
pub trait Assembly: Send {
    fn add_event(&mut self, event: &Value) -> Result<Progress, CallError>;
    /// Takes a response that was not streamed.
    fn add_whole(&mut self, response: &Value) -> Result<(), CallError>;
    /// Fails unless the model has finished.
    fn reply(self: Box<Self>) -> Result<Reply, CallError>;
}

impl Api {
    pub fn url(self, mut base: Url) -> Url {
        let prefix = base.path().trim_end_matches('/');
        base.set_path(&match self {
            Self::OpenaiChat => format!("{prefix}/chat/completions"),
            Self::OpenaiResponses => format!("{prefix}/responses"),
            // Anthropic's base has no /v1, but people add it out of habit.
            Self::AnthropicMessages => format!("{}/v1/messages", prefix.trim_end_matches("/v1")),
        });
        base
    }

    pub fn key_header(self) -> &'static str {
        if self == Self::AnthropicMessages { "x-api-key" } else { "authorization" }
    }

    pub fn headers(self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        if self == Self::AnthropicMessages {
            headers.insert("anthropic-version", HeaderValue::from_static(messages::VERSION));
        }
        headers
    }

    /// No sampling parameter is among them: reasoning models refuse those.
    pub fn default_parameters(self) -> Map<String, Value> {
        fields(match self {
            Self::OpenaiChat => json!({"stream_options": {"include_usage": true}}),
            Self::OpenaiResponses => json!({"store": false}),
            Self::AnthropicMessages => {
                json!({"max_tokens": 32000, "cache_control": {"type": "ephemeral"}})
            }
        })
    }

    /// The fields that carry the conversation.
    pub fn request(self, conversation: &Conversation) -> Map<String, Value> {
        fields(match self {
            Self::OpenaiChat => chat::request(conversation),
            Self::OpenaiResponses => responses::request(conversation),
            Self::AnthropicMessages => messages::request(conversation),
        })
    }

    pub fn assembly(self, resend_reasoning: bool) -> Box<dyn Assembly> {
        match self {
            Self::OpenaiChat => Box::new(chat::Completion::new(resend_reasoning)),
            Self::OpenaiResponses => Box::new(responses::Response::default()),
            Self::AnthropicMessages => Box::new(messages::Message::new(resend_reasoning)),
        }
    }
}

impl Turn {
    /// Some providers refuse every request that holds an empty message.
    fn reply_text(&self) -> &str {
        if self.reply.trim().is_empty() { "(no reply)" } else { &self.reply }
    }
}

impl Reply {
    /// Limits what is stored and sent back. Only a whole reply is sent back in its own form.
    pub(super) fn bound(&mut self) {
        if self.text.len() > MAX_TEXT_BYTES {
            self.text = text::head(&self.text, MAX_TEXT_BYTES).to_owned();
            if self.finish == Finish::Complete {
                self.finish = Finish::Truncated;
            }
        }
        let is_whole = self.finish == Finish::Complete && !self.text.trim().is_empty();
        self.replay.take_if(|replay| !is_whole || replay.to_string().len() > MAX_REPLAY_BYTES);
        self.spend.raw_usage.take_if(|usage| usage.to_string().len() > MAX_USAGE_BYTES);
        self.model_id = self.model_id.take().filter(|id| !id.is_empty()).map(text::one_line);
    }
}

fn fields(object: Value) -> Map<String, Value> {
    if let Value::Object(fields) = object { fields } else { Map::new() }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

fn check_for_error(value: &Value) -> Result<(), CallError> {
    match &value["error"] {
        Value::Null => Ok(()),
        error => Err(CallError::reported(error)),
    }
}

fn unfinished() -> CallError {
    CallError::new(FaultKind::Broken, "the reply ended before the model had finished")
}

#[cfg(test)]
mod tests;
