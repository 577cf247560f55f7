//! The wire formats: what a request holds, and how a reply is put together.
//!
//! Servers add fields and leave others out, so replies are read as loose JSON.

mod chat;
mod messages;
mod responses;

use super::{CallError, Conversation, Reply};
use crate::results::record::FaultKind;
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderValue};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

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

    /// These ask for at most one tool call in a reply. None forces a call: thinking models refuse that.
    pub fn tool_parameters(self) -> Map<String, Value> {
        fields(match self {
            Self::OpenaiChat | Self::OpenaiResponses => json!({"parallel_tool_calls": false}),
            Self::AnthropicMessages => {
                json!({"tool_choice": {"type": "auto", "disable_parallel_tool_use": true}})
            }
        })
    }

    /// The fields that carry the conversation.
    pub fn request(self, conversation: &Conversation) -> Map<String, Value> {
        let mut request = fields(match self {
            Self::OpenaiChat => chat::request(conversation),
            Self::OpenaiResponses => responses::request(conversation),
            Self::AnthropicMessages => messages::request(conversation),
        });
        if conversation.tools.is_empty() {
            request.remove("tools");
        }
        request
    }

    pub fn assembly(self, resend_reasoning: bool) -> Box<dyn Assembly> {
        match self {
            Self::OpenaiChat => Box::new(chat::Completion::new(resend_reasoning)),
            Self::OpenaiResponses => Box::new(responses::Response::new(resend_reasoning)),
            Self::AnthropicMessages => Box::new(messages::Message::new(resend_reasoning)),
        }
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

fn label(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

/// Some servers give a call's arguments as an object where text is due.
fn arguments_text(arguments: &Value) -> String {
    match arguments {
        Value::Null | Value::String(_) => string(arguments).to_owned(),
        other => other.to_string(),
    }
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
