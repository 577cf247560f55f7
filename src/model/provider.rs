//! A model behind an HTTP API. The wire format says what the bytes mean; this moves them.

use super::credentials::Credentials;
use super::entry::Entry;
use super::failure::{self, CallError};
use super::price::Price;
use super::variables::Variables;
use super::wire::Api;
use super::{Conversation, Finish, Model, Pulse, Reply, stream};
use crate::results::record::{FaultKind, ModelSetup, ReplyFormat, Spend};
use crate::util::{http, text};
use anyhow::{Context, Result};
use async_trait::async_trait;
use reqwest::header::HeaderMap;
use reqwest::{Response, Url, redirect};
use serde_json::{Map, Value, json};
use std::net::IpAddr;

const MAX_ERROR_BYTES: usize = 1 << 20;

pub struct Provider {
    api: Api,
    url: Url,
    model: String,
    parameters: Map<String, Value>,
    resend_reasoning: bool,
    price: Option<Price>,
    reports_cost: bool,
    credentials: Credentials,
    client: reqwest::Client,
}

impl Provider {
    pub fn new(entry: &Entry, variables: &Variables, price: Option<Price>) -> Result<Self> {
        let api = entry.api.context("it needs an `api`, or a provider")?;
        let model =
            entry.model.clone().filter(|id| !id.is_empty()).context("it needs a `model`")?;
        let url = api.url(entry.base_url(variables)?);
        let mut headers = api.headers();
        headers.extend(HeaderMap::try_from(&entry.headers)?);
        let mut parameters = api.default_parameters();
        if entry.reply_format == Some(ReplyFormat::Tools) {
            parameters.extend(api.tool_parameters());
        }
        parameters.extend(entry.parameters.clone());
        Ok(Self {
            api,
            model,
            parameters,
            resend_reasoning: entry.resends_reasoning(),
            price,
            reports_cost: entry.reports_cost == Some(true),
            credentials: Credentials::new(entry, variables, api.key_header())?,
            client: client(&url, headers)?,
            url,
        })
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
        let response = self.send(&body).await?;
        let retry_after = failure::retry_after(response.headers());
        let mut assembly = self.api.assembly(self.resend_reasoning);
        let read = stream::read(response, &mut *assembly, pulse).await;
        // Once the model has finished, its reply stands, whatever becomes of the stream.
        let reply = assembly.reply();
        reply.map_err(|unfinished| CallError { retry_after, ..read.err().unwrap_or(unfinished) })
    }

    /// Any status but success is an error.
    async fn send(&self, body: &Map<String, Value>) -> Result<Response, CallError> {
        let secrets = self.credentials.headers().await?;
        let request = self.client.post(self.url.clone()).headers(secrets.clone()).json(body);
        let response = request.send().await.map_err(CallError::of_transport)?;
        let status = response.status().as_u16();
        if response.status().is_success() {
            return Ok(response);
        }
        let headers = response.headers().clone();
        let body = http::body(response, MAX_ERROR_BYTES).await.unwrap_or_default();
        let mut error = CallError::of_response(status, &headers, &body);
        let is_unauthorised = error.kind == FaultKind::Configuration && matches!(status, 401 | 403);
        if is_unauthorised && self.credentials.renew(&secrets).await? {
            error.kind = FaultKind::Broken;
            error.may_retry = true;
        }
        Err(error)
    }

    fn add_cost(&self, spend: &mut Spend) {
        if let Some((price, usage)) = self.price.zip(spend.usage) {
            spend.cost_usd = Some(price.billed(&usage));
            spend.undiscounted_cost_usd = Some(price.undiscounted(&usage));
        }
        if let Some(usage) = spend.raw_usage.as_ref().filter(|_| self.reports_cost) {
            let dollars = |value: &Value| value.as_f64().filter(|it| (0.0..=1e6).contains(it));
            // With the user's own key for the model's host, OpenRouter charges only its fee.
            let upstream = dollars(&usage["cost_details"]["upstream_inference_cost"]);
            let upstream = upstream.filter(|_| usage["is_byok"] == true).unwrap_or(0.0);
            spend.cost_usd = dollars(&usage["cost"]).map(|cost| cost + upstream).or(spend.cost_usd);
        }
    }
}

#[async_trait]
impl Model for Provider {
    async fn reply(&self, conversation: &Conversation, pulse: &Pulse) -> Result<Reply, CallError> {
        let mut reply = self.call(conversation, pulse).await.map_err(|error| CallError {
            cause: self.credentials.redact_error(&error.cause),
            ..error
        })?;
        reply.tidy(self.resend_reasoning);
        reply.texts().for_each(|text| self.credentials.redact_reply(text));
        if let Finish::Refused(grounds) = &mut reply.finish {
            *grounds = self.credentials.redact_error(grounds);
        }
        self.add_cost(&mut reply.spend);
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
