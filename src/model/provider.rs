//! A model behind an HTTP API. The wire format says what the bytes mean; this moves them.

use super::entry::Entry;
use super::failure::{self, CallError};
use super::price::Price;
use super::variables::Variables;
use super::wire::{Api, Assembly, Progress};
use super::{Conversation, Finish, Model, Pulse, Reply};
use crate::results::record::{FaultKind, ModelSetup};
use crate::util::{http, text};
use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use futures_util::StreamExt;
use regex::Regex;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Response, Url, redirect};
use serde_json::{Map, Value, json};
use sse_stream::SseByteStream;
use std::net::IpAddr;
use std::sync::LazyLock;
use std::time::Duration;
use tokio::time::{Instant, timeout_at};

/// A stream spends some 300 bytes on each token.
const MAX_RESPONSE_BYTES: usize = 64 << 20;
const MAX_ERROR_BYTES: usize = 1 << 20;
/// For the rest of a stream, once the model has finished.
const USAGE_PATIENCE: Duration = Duration::from_secs(3);
/// A shorter key is a dummy for a local server, and could be any word of a reply.
const MIN_SECRET_BYTES: usize = 12;
/// In an error, hiding too much does no harm.
const MIN_QUOTED_KEY_BYTES: usize = 4;

pub struct Provider {
    api: Api,
    url: Url,
    model: String,
    parameters: Map<String, Value>,
    resend_reasoning: bool,
    price: Option<Price>,
    key: Option<String>,
    client: reqwest::Client,
}

impl Provider {
    pub fn new(entry: &Entry, variables: &Variables, price: Option<Price>) -> Result<Self> {
        let api = entry.api.context("it needs an `api`, or a provider")?;
        let model =
            entry.model.clone().filter(|id| !id.is_empty()).context("it needs a `model`")?;
        let (url, key) = (api.url(entry.base_url(variables)?), entry.key(variables)?);
        let resend_reasoning = entry.resends_reasoning();
        ensure!(
            !(resend_reasoning && api == Api::OpenaiResponses),
            "resend_reasoning does not apply to openai-responses; remove it"
        );
        let mut headers = api.headers();
        if let Some(key) = &key {
            let name: HeaderName =
                entry.api_key_header.as_deref().unwrap_or(api.key_header()).parse()?;
            let scheme = if name == AUTHORIZATION { "Bearer " } else { "" };
            let mut value = HeaderValue::try_from(format!("{scheme}{key}"))?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        let parameters =
            api.default_parameters().into_iter().chain(entry.parameters.clone()).collect();
        let client = client(&url, headers)?;
        Ok(Self { api, url, model, parameters, resend_reasoning, price, key, client })
    }

    pub fn setup(&self) -> ModelSetup {
        let sent = self.parameters.clone().into_iter().filter(|(_, value)| !value.is_null());
        ModelSetup {
            api: Some(text::name_of(self.api)),
            requested_model: Some(self.model.clone()),
            request_parameters: Some(sent.collect()),
            resend_reasoning: Some(self.resend_reasoning),
            ..ModelSetup::default()
        }
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    pub fn max_output_tokens(&self) -> Option<u64> {
        let names = ["max_output_tokens", "max_completion_tokens", "max_tokens"];
        names.iter().find_map(|name| self.parameters.get(*name)?.as_u64())
    }

    async fn call(&self, conversation: &Conversation, pulse: &Pulse) -> Result<Reply, CallError> {
        let mut body = self.api.request(conversation);
        body.extend([("model".into(), json!(self.model)), ("stream".into(), json!(true))]);
        body.extend(self.parameters.clone());
        body.retain(|_, value| !value.is_null());
        let sent = self.client.post(self.url.clone()).json(&body).send().await;
        let response = sent
            .map_err(|error| CallError { may_be_billed: !error.is_connect(), ..broken(error) })?;
        let (status, headers) = (response.status(), response.headers().clone());
        if !status.is_success() {
            let body = http::body(response, MAX_ERROR_BYTES).await.unwrap_or_default();
            return Err(CallError::of_response(status.as_u16(), &headers, &body));
        }
        let mut assembly = self.api.assembly(self.resend_reasoning);
        let read = read(response, &mut *assembly, pulse).await;
        // Once the model has finished, its reply stands, whatever becomes of the stream.
        assembly.reply().map_err(|unfinished| CallError {
            retry_after: failure::retry_after(&headers),
            ..read.err().unwrap_or(unfinished)
        })
    }

    fn hide_key(&self, text: &mut String, min_key_bytes: usize) {
        if let Some(key) = self.key.as_ref().filter(|key| key.len() >= min_key_bytes) {
            *text = text.replace(key, "[key]");
        }
    }

    /// Providers' errors quote keys, whole or in part, and the ids of accounts.
    fn redact(&self, cause: &mut String) {
        static IDENTIFIER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\b(sk-|ak-|org-|proj[-_])[A-Za-z0-9_*-]{6,}")
                .expect("the pattern is valid")
        });
        self.hide_key(cause, MIN_QUOTED_KEY_BYTES);
        *cause = text::one_line(&*IDENTIFIER.replace_all(cause, "$1[hidden]"));
    }
}

#[async_trait]
impl Model for Provider {
    async fn reply(&self, conversation: &Conversation, pulse: &Pulse) -> Result<Reply, CallError> {
        let mut reply = self.call(conversation, pulse).await.map_err(|mut error| {
            self.redact(&mut error.cause);
            error
        })?;
        reply.bound();
        [&mut reply.text]
            .into_iter()
            .chain(&mut reply.model_id)
            .for_each(|text| self.hide_key(text, MIN_SECRET_BYTES));
        if let Finish::Refused(grounds) = &mut reply.finish {
            self.redact(grounds);
        }
        if let Some((price, usage)) = self.price.zip(reply.spend.usage) {
            reply.spend.cost_usd = Some(price.billed(&usage));
            reply.spend.undiscounted_cost_usd = Some(price.undiscounted(&usage));
        }
        Ok(reply)
    }
}

fn client(url: &Url, headers: HeaderMap) -> Result<reqwest::Client> {
    // A redirect could carry the key and the prompt to another host.
    let client = http::client().default_headers(headers).redirect(redirect::Policy::none());
    let host = url.host_str().unwrap_or_default();
    let is_here = host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback());
    Ok(if is_here { client.no_proxy() } else { client }.build()?)
}

fn broken(error: impl Into<anyhow::Error>) -> CallError {
    CallError::new(FaultKind::Broken, format!("{:#}", error.into()))
}

async fn read(
    response: Response,
    assembly: &mut dyn Assembly,
    pulse: &Pulse,
) -> Result<(), CallError> {
    let content_type = response.headers().get(CONTENT_TYPE).map(HeaderValue::as_bytes);
    let is_stream = content_type.is_some_and(|value| value.starts_with(b"text/event-stream"));
    let mut received = 0;
    let chunks = response.bytes_stream().map(|chunk| {
        pulse.send_replace(());
        let chunk = chunk.map_err(std::io::Error::other)?;
        received += chunk.len();
        let too_long = || format!("the reply is larger than {MAX_RESPONSE_BYTES} bytes");
        (received <= MAX_RESPONSE_BYTES)
            .then_some(chunk)
            .ok_or_else(|| std::io::Error::other(too_long()))
    });
    let parse = |bytes: &[u8]| {
        let event = serde_json::from_slice::<Value>(bytes);
        event.context("the reply is not JSON; is the base URL right?").map_err(broken)
    };
    // Not every server streams when it is asked to.
    if !is_stream {
        let (mut chunks, mut body) = (std::pin::pin!(chunks), Vec::new());
        while let Some(chunk) = chunks.next().await {
            body.extend_from_slice(&chunk.map_err(broken)?);
        }
        return assembly.add_whole(&parse(&body)?);
    }
    let mut events = std::pin::pin!(SseByteStream::new(chunks));
    let (mut progress, mut deadline) = (Progress::More, None);
    while progress != Progress::Ended {
        if progress == Progress::Finished {
            deadline.get_or_insert_with(|| Instant::now() + USAGE_PATIENCE);
        }
        let event = match deadline {
            Some(deadline) => timeout_at(deadline, events.next()).await.map_err(broken)?,
            None => events.next().await,
        };
        let Some(event) = event else { break };
        progress = match event.map_err(broken)?.data.as_deref().map(str::trim) {
            None | Some("") => Progress::More,
            Some("[DONE]") => Progress::Ended,
            Some(data) => assembly.add_event(&parse(data.as_bytes())?)?,
        };
    }
    Ok(())
}
