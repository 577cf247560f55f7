//! OpenAI's Chat Completions, as most model servers speak it.

mod completion;

use super::catalogue::Entry;
use super::{CallError, Conversation, Model, Reply};
use crate::{http, text};
use anyhow::{Result, bail};
use async_trait::async_trait;
use completion::Completion;
use futures_util::StreamExt;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Response, StatusCode, redirect};
use serde_json::{Value, json};
use sse_stream::SseByteStream;
use std::net::IpAddr;
use std::time::Duration;

/// A stream spends some 300 bytes on each token.
const MAX_RESPONSE_BYTES: usize = 64 << 20;
const MAX_ERROR_BYTES: usize = 1 << 20;

pub struct Chat {
    entry: Entry,
    key: Option<String>,
    client: reqwest::Client,
}

impl Chat {
    pub fn new(entry: Entry, key: Option<String>) -> Result<Self> {
        // A redirect could carry the key and the prompt to another host.
        let mut client = http::client().redirect(redirect::Policy::none());
        if is_on_this_host(&entry.base_url) {
            client = client.no_proxy();
        }
        Ok(Self { entry, key, client: client.build()? })
    }

    fn request_body(&self, conversation: &Conversation) -> Value {
        let message = |role, content: &str| json!({"role": role, "content": content});
        let mut messages =
            vec![message("system", &conversation.system), message("user", &conversation.task)];
        for turn in &conversation.turns {
            // Some servers refuse every request that holds an empty message.
            messages.push(message(
                "assistant",
                if turn.reply.trim().is_empty() { "(no reply)" } else { &turn.reply },
            ));
            messages.push(message("user", &turn.observation));
        }
        json!({"model": self.entry.model, "messages": messages, "stream": true, "stream_options": {"include_usage": true}})
    }

    async fn call(&self, conversation: &Conversation) -> Result<Completion, CallError> {
        let url = format!("{}/chat/completions", self.entry.base_url.trim_end_matches('/'));
        let mut request = self.client.post(url).json(&self.request_body(conversation));
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        let response = request.send().await.map_err(|error| {
            let may_be_billed = !error.is_connect();
            broken_off(&error.into(), may_be_billed)
        })?;
        if !response.status().is_success() {
            return Err(failure(response).await);
        }
        read_completion(response).await.map_err(|error| broken_off(&error, true))
    }

    /// Providers quote keys in their errors.
    fn without_key(&self, text: String) -> String {
        match &self.key {
            Some(key) => text.replace(key, "[key]"),
            None => text,
        }
    }
}

#[async_trait]
impl Model for Chat {
    async fn reply(&self, conversation: &Conversation) -> Result<Reply, CallError> {
        match self.call(conversation).await {
            Ok(completion) => Ok(completion.into_reply(self.entry.price)),
            Err(error) => {
                Err(CallError { cause: text::one_line(self.without_key(error.cause)), ..error })
            }
        }
    }
}

fn is_on_this_host(url: &str) -> bool {
    let url = reqwest::Url::parse(url).ok();
    let host = url.as_ref().and_then(|url| url.host_str()).unwrap_or_default();
    host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

async fn read_completion(response: Response) -> Result<Completion> {
    let mut completion = Completion::default();
    let content_type = response.headers().get(CONTENT_TYPE).map(|value| value.as_bytes());
    if content_type.is_some_and(|value| value.starts_with(b"text/event-stream")) {
        // Once the model has finished, its reply stands, whatever becomes of the stream.
        read_stream(response, &mut completion)
            .await
            .or_else(|error| completion.is_finished().then_some(()).ok_or(error))?;
    } else {
        // Not every server streams when it is asked to.
        completion.add(&http::body(response, MAX_RESPONSE_BYTES).await?)?;
    }
    Ok(completion)
}

async fn read_stream(response: Response, completion: &mut Completion) -> Result<()> {
    let mut received = 0;
    let chunks = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(std::io::Error::other)?;
        received += chunk.len();
        let too_long = || {
            std::io::Error::other(format!("the reply is larger than {MAX_RESPONSE_BYTES} bytes"))
        };
        (received <= MAX_RESPONSE_BYTES).then_some(chunk).ok_or_else(too_long)
    });
    let mut events = std::pin::pin!(SseByteStream::new(chunks));
    while let Some(event) = events.next().await {
        match event?.data.as_deref().map(str::trim) {
            Some("[DONE]") => return Ok(()),
            None | Some("") => {}
            Some(data) => completion.add(data.as_bytes())?,
        }
    }
    bail!("the stream ended early")
}

fn broken_off(error: &anyhow::Error, may_be_billed: bool) -> CallError {
    CallError { cause: format!("{error:#}"), is_transient: true, retry_after: None, may_be_billed }
}

async fn failure(response: Response) -> CallError {
    let status = response.status();
    let seconds = response
        .headers()
        .get(RETRY_AFTER)
        .and_then(|value| value.to_str().ok()?.trim().parse().ok());
    let retry_after = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let body = http::body(response, MAX_ERROR_BYTES).await.unwrap_or_default();
    let cause = format!("HTTP {status}: {}", String::from_utf8_lossy(&body));
    let passing =
        [StatusCode::REQUEST_TIMEOUT, StatusCode::CONFLICT, StatusCode::TOO_MANY_REQUESTS];
    let is_transient = status.is_server_error() || passing.contains(&status);
    CallError { cause, is_transient, retry_after, may_be_billed: false }
}
