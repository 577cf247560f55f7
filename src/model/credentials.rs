//! A model's secrets: where they come from, how they are sent, and how they are kept out of records.

use super::entry::Entry;
use super::failure::CallError;
use super::variables::Variables;
use crate::results::record::FaultKind;
use crate::util::text;
use anyhow::{Context, Result, ensure};
use regex::Regex;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use std::process::Stdio;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncReadExt};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_COMMAND_OUTPUT_BYTES: u64 = 16 << 10;
/// A shorter key is a dummy for a local server, and could be any word of a reply.
const MIN_SECRET_BYTES: usize = 12;
/// In an error, hiding too much does no harm.
const MIN_QUOTED_KEY_BYTES: usize = 4;

pub struct Credentials {
    key_header: HeaderName,
    /// Prints a key whenever a fresh one is needed.
    command: Option<String>,
    /// It stays locked while the command runs, so that many runs renew a key once.
    headers: tokio::sync::Mutex<HeaderMap>,
    /// All that have been used.
    secrets: Mutex<Vec<String>>,
}

impl Credentials {
    pub fn new(entry: &Entry, variables: &Variables, usual_header: &str) -> Result<Self> {
        let mut credentials = Self {
            key_header: entry.api_key_header.as_deref().unwrap_or(usual_header).parse()?,
            command: entry.api_key_command.clone(),
            headers: tokio::sync::Mutex::default(),
            secrets: Mutex::default(),
        };
        let mut headers = HeaderMap::new();
        for (header, variable) in &entry.headers_env {
            let value = variables.get(variable);
            let value = value.with_context(|| format!("it needs a header; export {variable}"))?;
            let sensitive = sensitive(value)
                .with_context(|| format!("{variable} holds characters that no header has"))?;
            headers.insert(header.parse::<HeaderName>()?, sensitive);
            // An error may quote the key without the scheme before it.
            credentials.secrets().extend(value.split(' ').next_back().map(str::to_owned));
        }
        if let Some(key) = entry.key(variables)? {
            credentials.put_key(&key, &mut headers)?;
        }
        *credentials.headers.get_mut() = headers;
        Ok(credentials)
    }

    pub async fn headers(&self) -> Result<HeaderMap, CallError> {
        let mut headers = self.headers.lock().await;
        if !headers.contains_key(&self.key_header) {
            self.fetch_key(&mut headers).await?;
        }
        Ok(headers.clone())
    }

    /// Returns whether there is now another key than the one in the `refused` headers.
    pub async fn renew(&self, refused: &HeaderMap) -> Result<bool, CallError> {
        let mut headers = self.headers.lock().await;
        if *headers == *refused {
            self.fetch_key(&mut headers).await?;
        }
        Ok(*headers != *refused)
    }

    pub fn redact_reply(&self, text: &mut String) {
        self.hide(text, MIN_SECRET_BYTES);
    }

    /// Providers' errors quote keys, whole or in part, and the ids of accounts.
    pub fn redact_error(&self, cause: &str) -> String {
        static IDENTIFIER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\b(sk-|ak-|org-|proj[-_])[A-Za-z0-9_*-]{6,}")
                .expect("the pattern is valid")
        });
        let mut cause = cause.to_owned();
        self.hide(&mut cause, MIN_QUOTED_KEY_BYTES);
        text::one_line(&*IDENTIFIER.replace_all(&cause, "$1[hidden]"))
    }

    fn hide(&self, text: &mut String, min_bytes: usize) {
        for secret in self.secrets().iter().filter(|secret| secret.len() >= min_bytes) {
            *text = text.replace(secret, "[key]");
        }
    }

    fn secrets(&self) -> MutexGuard<'_, Vec<String>> {
        self.secrets.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn put_key(&self, key: &str, headers: &mut HeaderMap) -> Result<()> {
        self.secrets().push(key.to_owned());
        let scheme = if self.key_header == AUTHORIZATION { "Bearer " } else { "" };
        headers.insert(&self.key_header, sensitive(&format!("{scheme}{key}"))?);
        Ok(())
    }

    /// Does nothing without a command.
    async fn fetch_key(&self, headers: &mut HeaderMap) -> Result<(), CallError> {
        let Some(command) = &self.command else { return Ok(()) };
        let fetched = run_for_key(command).await.and_then(|key| self.put_key(&key, headers));
        fetched.map_err(|error| CallError {
            may_be_billed: false,
            ..CallError::new(FaultKind::Configuration, format!("api_key_command: {error:#}"))
        })
    }
}

fn sensitive(value: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::try_from(value)?;
    value.set_sensitive(true);
    Ok(value)
}

/// No error quotes what the command printed on its standard output.
async fn run_for_key(command: &str) -> Result<String> {
    let mut shell = tokio::process::Command::new("/bin/sh");
    shell.args(["-c", command]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // In a group of its own, so that the Ctrl-C which lets live runs finish does not end it.
    let mut child = shell.process_group(0).kill_on_drop(true).spawn()?;
    let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).context("no pipes")?;
    let ended = async { tokio::try_join!(read_some(stdout), read_some(stderr), child.wait()) };
    let (printed, mut message, status) = tokio::time::timeout(COMMAND_TIMEOUT, ended)
        .await
        .with_context(|| format!("it did not end in {} s", COMMAND_TIMEOUT.as_secs()))??;
    for word in printed.split_whitespace().filter(|word| word.len() >= MIN_QUOTED_KEY_BYTES) {
        message = message.replace(word, "[key]");
    }
    ensure!(status.success(), "it ended with {status}: {}", text::last_lines(message, 5));
    let key = printed.trim();
    ensure!(
        (1..MAX_COMMAND_OUTPUT_BYTES as usize).contains(&key.len())
            && key.bytes().all(|byte| byte.is_ascii_graphic()),
        "it must print one key of less than {MAX_COMMAND_OUTPUT_BYTES} bytes, and nothing else"
    );
    Ok(key.to_owned())
}

async fn read_some(pipe: impl AsyncRead + Unpin) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    pipe.take(MAX_COMMAND_OUTPUT_BYTES).read_to_end(&mut bytes).await?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
