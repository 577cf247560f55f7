//! Tells what kind of fault a provider reports: by the body first, and then by the status.
//!
//! The status alone misleads. An exhausted quota comes as 429, and a rate limit can come within a 200.

use crate::results::record::FaultKind;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;
use std::time::Duration;

const POLICY_CODES: [&str; 7] = [
    "cyber_policy",
    "bio_policy",
    "refusal",
    "misalignment_policy_violation",
    "content_policy_violation",
    "content_filter",
    "responsibleaipolicyviolation",
];
const POLICY_PHRASES: [&str; 1] = ["content filtering"];
/// Bedrock has the code `invalid_prompt` for a malformed request too, so that needs one of these.
const FLAGGED_WORDS: [&str; 4] = ["flagged", "polic", "safety", "violat"];
const QUOTA_CODES: [&str; 8] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "billing_error",
    "enforced_spend_limit_reached",
    "exceeded_current_quota_error",
];
/// Not the word "quota", which Gemini uses for a short wait.
const QUOTA_PHRASES: [&str; 4] = [
    "credits are depleted",
    "credit balance is too low",
    "specified api usage limits",
    // One request is above the account's limit for a minute. Compacting would handicap the model.
    "request too large for",
];
const CONTEXT_CODES: [&str; 3] =
    ["context_length_exceeded", "request_too_large", "exceed_context_size_error"];
const CONTEXT_PHRASES: [&str; 10] = [
    "longer than the model's context length",
    "input tokens exceed the configured limit",
    "input is too long",
    "maximum prompt length",
    "exceeds the context window",
    "prompt is too long",
    "exceed context limit",
    "exceeded model token limit",
    "maximum context length",
    "exceeds the maximum number of tokens allowed",
];
const BUSY_CODES: [&str; 8] = [
    "rate_limit_exceeded",
    "too_many_requests",
    "slow_down",
    "server_is_overloaded",
    "rate_limit_error",
    "overloaded_error",
    "rate_limit_reached_error",
    "engine_overloaded_error",
];
const SERVER_CODES: [&str; 3] = ["server_error", "api_error", "timeout_error"];
const ACCESS_CODES: [&str; 5] = [
    "invalid_api_key",
    "model_not_found",
    "authentication_error",
    "permission_error",
    "not_found_error",
];

/// A try that gave no reply.
#[derive(Debug)]
pub struct CallError {
    pub kind: FaultKind,
    pub cause: String,
    pub retry_after: Option<Duration>,
    /// False if the provider says not to.
    pub may_retry: bool,
    /// The provider had accepted the call, so it may charge for tokens that it never reported.
    pub may_be_billed: bool,
}

impl CallError {
    /// A fault in a call that the provider had accepted.
    pub fn new(kind: FaultKind, cause: impl Into<String>) -> Self {
        Self { kind, cause: cause.into(), retry_after: None, may_retry: true, may_be_billed: true }
    }

    /// Whether the same request could succeed later.
    pub fn is_worth_a_retry(&self) -> bool {
        use FaultKind::{Broken, Busy, Server, Stalled};
        self.may_retry && matches!(self.kind, Busy | Server | Broken | Stalled)
    }

    /// No response came.
    pub(super) fn of_transport(error: reqwest::Error) -> Self {
        let may_be_billed = !error.is_connect();
        let error = Self { may_be_billed, ..broken(error) };
        let advice = if error.cause.contains("CaUsedAsEndEntity") {
            "the server's certificate is marked as an authority's. Make it again, adding \
             `-addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:HOST` to `openssl req -x509`"
        } else if error.cause.contains("UnknownIssuer") {
            "the server's certificate is not trusted. Name it, or its authority's, in SSL_CERT_FILE"
        } else if error.cause.contains("not valid for name") {
            "the server's certificate must have its host as a subjectAltName, DNS:HOST or IP:ADDRESS"
        } else {
            return error;
        };
        Self {
            kind: FaultKind::Configuration,
            cause: format!("{advice} ({})", error.cause),
            ..error
        }
    }

    /// An error within a successful response.
    pub(super) fn reported(error: &Value) -> Self {
        let status = error["code"].as_u64().and_then(|code| code.try_into().ok());
        let error = &upstream(error);
        Self::new(classify(error, status, false), describe(error))
    }

    pub(super) fn of_response(status: u16, headers: &HeaderMap, body: &[u8]) -> Self {
        let text = || String::from_utf8_lossy(body).into();
        let body: Value = serde_json::from_slice(body).unwrap_or_else(|_| text());
        // Gemini wraps it in a list.
        let body = body.get(0).unwrap_or(&body);
        let error = &upstream(error_in(body));
        let retry_after = retry_after(headers);
        let kind = classify(error, Some(status), retry_after.is_some());
        let advice = headers.get("x-should-retry").map(|value| value.as_bytes());
        let kind = match kind {
            FaultKind::BadRequest | FaultKind::Configuration if advice == Some(b"true") => {
                FaultKind::Server
            }
            kind => kind,
        };
        let cause = format!("HTTP {status}: {}", describe(error));
        Self { kind, cause, retry_after, may_retry: advice != Some(b"false"), may_be_billed: false }
    }
}

pub(super) fn broken(error: impl Into<anyhow::Error>) -> CallError {
    CallError::new(FaultKind::Broken, format!("{:#}", error.into()))
}

fn error_in(body: &Value) -> &Value {
    body.get("error").filter(|error| !error.is_null()).unwrap_or(body)
}

/// OpenRouter passes on the error of the model's real host as text within its own.
fn upstream(error: &Value) -> Value {
    let is_refusal = error["metadata"]["error_type"] == "refusal";
    let Some(raw) = error["metadata"]["raw"].as_str().filter(|_| !is_refusal) else {
        return error.clone();
    };
    serde_json::from_str(raw).map_or_else(|_| raw.into(), |body| error_in(&body).clone())
}

fn codes(error: &Value) -> impl Iterator<Item = &str> {
    let places =
        ["/code", "/type", "/innererror/code", "/details/error_code", "/metadata/error_type"];
    places.into_iter().filter_map(|place| error.pointer(place)?.as_str())
}

fn describe(error: &Value) -> String {
    let Some(message) = error["message"].as_str().or(error.as_str()) else {
        return error.to_string();
    };
    match codes(error).find(|code| *code != "error") {
        Some(code) => format!("{code}: {message}"),
        None => message.to_owned(),
    }
}

fn classify(error: &Value, status: Option<u16>, asks_to_wait: bool) -> FaultKind {
    let message = describe(error).to_lowercase();
    let has = |known: &[&str]| codes(error).any(|code| known.contains(&&*code.to_lowercase()));
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    // OpenRouter answers 403 both for moderation and for permissions.
    let is_moderated = error["metadata"]["reasons"].is_array();
    let is_invalid_prompt = has(&["invalid_prompt"]);
    match status {
        _ if has(&POLICY_CODES) || says(&POLICY_PHRASES) || is_moderated => FaultKind::Policy,
        _ if is_invalid_prompt && says(&FLAGGED_WORDS) => FaultKind::Policy,
        _ if has(&QUOTA_CODES) || says(&QUOTA_PHRASES) => FaultKind::Quota,
        _ if has(&CONTEXT_CODES) || says(&CONTEXT_PHRASES) => FaultKind::ContextOverflow,
        _ if has(&BUSY_CODES) => FaultKind::Busy,
        Some(402) if asks_to_wait => FaultKind::Busy,
        Some(402) => FaultKind::Quota,
        Some(413) => FaultKind::ContextOverflow,
        Some(429 | 503 | 529) => FaultKind::Busy,
        Some(300..400 | 401 | 403 | 404 | 405 | 407) => FaultKind::Configuration,
        _ if has(&ACCESS_CODES) => FaultKind::Configuration,
        _ if has(&SERVER_CODES) => FaultKind::Server,
        Some(408 | 409) => FaultKind::Server,
        Some(400..500) => FaultKind::BadRequest,
        None if is_invalid_prompt || has(&["invalid_request_error"]) => FaultKind::BadRequest,
        _ => FaultKind::Server,
    }
}

pub(super) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let number = |name| header(name)?.parse::<f64>().ok();
    let until_date = || {
        let parser = jiff::fmt::rfc2822::DateTimeParser::new();
        let date = parser.parse_timestamp(header(RETRY_AFTER.as_str())?).ok()?;
        Some(date.duration_since(jiff::Timestamp::now()).as_secs_f64())
    };
    let seconds = number("retry-after-ms").map(|milliseconds| milliseconds / 1000.0);
    Duration::try_from_secs_f64(seconds.or(number(RETRY_AFTER.as_str())).or_else(until_date)?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use FaultKind::*;
    use serde_json::json;

    fn headers(lines: &[(&'static str, &str)]) -> HeaderMap {
        lines.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
    }

    fn kind(status: u16, error: Value) -> FaultKind {
        let body = json!({"error": error}).to_string();
        CallError::of_response(status, &HeaderMap::new(), body.as_bytes()).kind
    }

    #[test]
    fn the_body_decides_before_the_status() {
        let spend_limit = json!({"error_code": "enforced_spend_limit_reached"});
        for (status, error, expected) in [
            (400, json!({"code": "cyber_policy"}), Policy),
            (400, json!({"innererror": {"code": "ResponsibleAIPolicyViolation"}}), Policy),
            (400, json!({"type": "content_filter", "message": "high risk"}), Policy),
            (403, json!({"code": 403, "metadata": {"reasons": ["x"]}}), Policy),
            (403, json!({"code": 403, "metadata": {}}), Configuration),
            (400, json!({"message": "Output blocked by content filtering policy"}), Policy),
            (403, json!({"code": 403, "metadata": {"error_type": "refusal", "raw": "No"}}), Policy),
            (400, json!({"code": "invalid_prompt", "message": "It was flagged"}), Policy),
            (400, json!({"code": "invalid_prompt", "message": "Invalid 'input'"}), BadRequest),
            (429, json!({"message": "Your prepayment credits are depleted."}), Quota),
            (429, json!({"type": "insufficient_quota", "code": null}), Quota),
            (429, json!({"type": "rate_limit_error", "details": spend_limit}), Quota),
            (429, json!({"type": "exceeded_current_quota_error"}), Quota),
            (400, json!({"message": "You have reached your specified API usage limits."}), Quota),
            (402, json!({"code": 402}), Quota),
            (
                429,
                json!({"code": "rate_limit_exceeded", "message": "Request too large for m"}),
                Quota,
            ),
            (400, json!({"metadata": {"raw": r#"{"error": {"code": "cyber_policy"}}"#}}), Policy),
            (429, json!({"code": "rate_limit_exceeded"}), Busy),
            (429, json!({"code": 429, "message": "You exceeded your current quota"}), Busy),
            (529, json!({"type": "overloaded_error"}), Busy),
            (500, json!({}), Server),
            (408, json!("slow"), Server),
            (401, json!({"type": "invalid_request_error"}), Configuration),
            (404, json!({"code": "DeploymentNotFound"}), Configuration),
            (400, json!({"type": "invalid_request_error", "message": "Unknown field"}), BadRequest),
        ] {
            assert_eq!(kind(status, error.clone()), expected, "{error}");
        }
    }

    #[test]
    fn every_providers_overflow_is_known_in_a_stream_too() {
        for error in [
            json!({"code": "context_length_exceeded"}),
            json!({"message": "Your input exceeds the context window of this model."}),
            json!({"type": "invalid_request_error", "message": "Prompt is too long: 9 > 8"}),
            json!({"message": "input length and `max_tokens` exceed context limit"}),
            json!({"type": "request_too_large"}),
            json!({"message": "The input (9 tokens) is longer than the model's context length"}),
            json!({"message": "Input tokens exceed the configured limit of 8 tokens"}),
            json!({"message": "Input is too long for requested model."}),
            json!({"message": "This model's maximum prompt length is 8"}),
            json!({"message": "Your request exceeded model token limit: 8"}),
            json!({"code": 400, "message": "This model's maximum context length is 8"}),
            json!({"code": 400, "type": "exceed_context_size_error"}),
            json!({"message": "The count (9) exceeds the maximum number of tokens allowed"}),
            json!({"code": 400, "metadata": {"raw": "The maximum context length is 8"}}),
        ] {
            let kinds = [kind(400, error.clone()), CallError::reported(&error).kind];
            assert_eq!(kinds, [ContextOverflow; 2], "{error}");
        }
    }

    #[test]
    fn odd_bodies_and_headers_are_understood() {
        let of = |status, lines, body: &str| {
            let error = CallError::of_response(status, &headers(lines), body.as_bytes());
            (error.kind, error.cause)
        };
        assert_eq!(of(502, &[], "<html>"), (Server, "HTTP 502: <html>".into()));
        let listed = r#"[{"error": {"code": 400, "message": "Bad"}}]"#;
        assert_eq!(of(400, &[], listed), (BadRequest, "HTTP 400: Bad".into()));
        assert_eq!(of(402, &[("retry-after", "1")], "").0, Busy);
        let forbidden = CallError::of_response(500, &headers(&[("x-should-retry", "false")]), b"");
        assert!(forbidden.kind == Server && !forbidden.is_worth_a_retry());
        assert_eq!(of(400, &[("x-should-retry", "true")], "").0, Server);
    }

    #[test]
    fn a_wait_is_read_in_each_of_its_forms() {
        let wait = |lines| retry_after(&headers(lines)).map(|wait| wait.as_millis());
        assert_eq!(wait(&[("retry-after", "9"), ("retry-after-ms", "250")]), Some(250));
        assert_eq!(wait(&[("retry-after", "1.5")]), Some(1500));
        assert!(wait(&[("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT")]).unwrap() > 1 << 30);
        for nonsense in
            [&[("retry-after", "-1")], &[("retry-after", "NaN")], &[("retry-after", "x")]]
        {
            assert_eq!(wait(nonsense), None);
        }
    }
}
