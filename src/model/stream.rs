//! Reads a provider's response, and hands its events to the wire format.

use super::Pulse;
use super::failure::{CallError, broken};
use super::wire::{Assembly, Progress};
use anyhow::Context;
use futures_util::StreamExt;
use regex::{Captures, Regex};
use reqwest::Response;
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use serde_json::Value;
use sse_stream::SseByteStream;
use std::sync::LazyLock;
use std::time::Duration;
use tokio::time::{Instant, timeout_at};

/// A stream spends some 300 bytes on each token.
const MAX_RESPONSE_BYTES: usize = 64 << 20;
/// For the rest of a stream, once the model has finished.
const USAGE_PATIENCE: Duration = Duration::from_secs(3);

pub async fn read(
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
    let mut parser = EventParser::default();
    // Not every server streams when it is asked to.
    if !is_stream {
        let (mut chunks, mut body) = (std::pin::pin!(chunks), Vec::new());
        while let Some(chunk) = chunks.next().await {
            body.extend_from_slice(&chunk.map_err(broken)?);
        }
        return assembly.add_whole(&parser.parse(&String::from_utf8_lossy(&body))?);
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
            Some(data) => assembly.add_event(&parser.parse(data)?)?,
        };
    }
    Ok(())
}

/// Some servers cut text between the halves of a surrogate pair, and a half is not valid JSON.
#[derive(Default)]
struct EventParser {
    /// The escape that an earlier event's string ended with.
    first_half: String,
}

impl EventParser {
    fn parse(&mut self, event: &str) -> Result<Value, CallError> {
        let parsed = serde_json::from_str(event);
        let parsed = parsed.or_else(|_| serde_json::from_str(&self.join_halves(event)));
        parsed.context("the reply is not JSON; is the base URL right?").map_err(broken)
    }

    fn join_halves(&mut self, event: &str) -> String {
        static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
            let first = r"\\u[dD][89abAB][[:xdigit:]]{2}";
            let second = r"\\u[dD][c-fC-F][[:xdigit:]]{2}";
            let pattern = format!(r"{first}{second}|(?<first>{first})|(?<second>{second})|\\.");
            Regex::new(&pattern).expect("the pattern is valid")
        });
        let earlier = std::mem::take(&mut self.first_half);
        let replace = |found: &Captures<'_>| match (found.name("first"), found.name("second")) {
            (Some(half), _) if event[half.end()..].starts_with('"') => {
                self.first_half = half.as_str().to_owned();
                String::new()
            }
            (_, Some(half)) if event[..half.start()].ends_with('"') && !earlier.is_empty() => {
                format!("{earlier}{}", half.as_str())
            }
            (None, None) => found[0].to_owned(),
            _ => char::REPLACEMENT_CHARACTER.to_string(),
        };
        ESCAPE.replace_all(event, replace).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_emoji_that_is_split_over_two_events_is_whole_again() {
        let mut parser = EventParser::default();
        let events = [r#""a\ud83d""#, r#""\ude00b""#, r#""\ude00 \ud83d \\ud83d \ud83d\ude00""#];
        let texts = events.map(|event| parser.parse(event).unwrap());
        assert_eq!(texts, ["a", "😀b", "\u{fffd} \u{fffd} \\ud83d 😀"]);
    }
}
