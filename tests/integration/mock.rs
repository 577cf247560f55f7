//! Every provider at once, on loopback. The test answers each call; the SDKs check both sides.

use crate::processes::eventually;
use crate::sdk;
use crate::server::{Request, Server};
use crate::streams::{Api, Stop, ToolCall};
use crate::support::{Printed, Workspace};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use std::os::fd::AsRawFd;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

pub const KEY: &str = "sk-not-a-real-key";
pub const STREAM: &str = "200 OK\r\ncontent-type: text/event-stream";
pub const DONE: &str = r#"{"done": true}"#;

/// The harness, and the provider that it calls.
pub struct Mock {
    server: Server,
    pub harness: Child,
    output: [std::fs::File; 2],
}

pub struct Call {
    pub api: Api,
    pub request: Request,
}

impl Mock {
    /// Points some providers at a new server, and starts `command`.
    pub fn start(command: &mut Command) -> Self {
        Self::start_with(Server::start(), command)
    }

    pub fn start_with(server: Server, command: &mut Command) -> Self {
        let versioned = format!("{}/v1", server.url);
        command.env("OPENAI_BASE_URL", &versioned).env("MOONSHOT_API_BASE", &versioned);
        command.env("ANTHROPIC_BASE_URL", &server.url);
        command.env("OPENROUTER_API_BASE", &versioned);
        command.env("AWS_BEDROCK_ENDPOINT", &server.url).env("AWS_BEARER_TOKEN_BEDROCK", KEY);
        command.envs(
            ["OPENAI", "ANTHROPIC", "MOONSHOT", "OPENROUTER"]
                .map(|name| (format!("{name}_API_KEY"), KEY)),
        );
        // A server on this host must be reached directly, whatever proxy is set.
        command
            .env("http_proxy", "http://127.0.0.1:1")
            .env_remove("no_proxy")
            .env_remove("NO_PROXY");
        let output = [(); 2].map(|()| tempfile::tempfile().unwrap());
        command.stdout(output[0].try_clone().unwrap()).stderr(output[1].try_clone().unwrap());
        Self { server, harness: command.spawn().unwrap(), output }
    }

    /// Starts runs on S01 of the model `m`, which has these `fields`, and passes its check.
    pub fn run(workspace: &Workspace, fields: &str, flags: &str) -> Self {
        let mut mock = Self::unchecked(workspace, fields, flags);
        mock.next().say("OK");
        mock
    }

    /// The same, but its check is left to the test.
    pub fn unchecked(workspace: &Workspace, fields: &str, flags: &str) -> Self {
        workspace.write("models.yaml", format!("models:\n  m: {{model: m, {fields}}}\n"));
        let flags = format!("--models m --models-file models.yaml --tasks S01 {flags}");
        Self::start(&mut workspace.run(flags.trim()))
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.harness.id() as i32), signal).unwrap();
    }

    /// Until the harness has printed `text` on stderr.
    pub fn wait_for(&self, text: &str) {
        eventually(|| self.printed().stderr.contains(text).then_some(()));
    }

    /// `None` once the harness has ended.
    pub fn next_if_any(&mut self) -> Option<Call> {
        let request = loop {
            match self.server.next_within(Duration::from_millis(200)) {
                Some(request) => break request,
                None if self.harness.try_wait().unwrap().is_some() => return None,
                None => {}
            }
        };
        Some(Self::call_in(request))
    }

    pub fn call_in(request: Request) -> Call {
        let (api, key) = match request.head.split(' ').nth(1).unwrap() {
            "/v1/chat/completions" => (Api::Chat, "authorization: bearer"),
            "/v1/responses" => (Api::Responses, "authorization: bearer"),
            "/openai/v1/responses" => (Api::Responses, "api-key:"),
            "/anthropic/v1/messages" => (Api::Messages, "authorization: bearer"),
            "/v1/messages" => (Api::Messages, "x-api-key:"),
            path => panic!("no provider has {path}"),
        };
        assert!(request.head.contains(&format!("\n{key} {KEY}\r")), "{}", request.head);
        assert_eq!(request.head.contains("\nanthropic-version: "), api == Api::Messages);
        sdk::check(&json!({"api": format!("{api:?}"), "request": request.body})).unwrap();
        Call { api, request }
    }

    #[track_caller]
    pub fn next(&mut self) -> Call {
        match self.next_if_any() {
            Some(call) => call,
            None => panic!("the harness ended with no call:\n{}", self.printed().stderr),
        }
    }

    fn printed(&self) -> Printed {
        // Opened anew, since the harness writes at the position that these handles have.
        let read =
            |file: &std::fs::File| std::fs::read(format!("/proc/self/fd/{}", file.as_raw_fd()));
        let [stdout, stderr] = self
            .output
            .each_ref()
            .map(|file| String::from_utf8_lossy(&read(file).unwrap()).into_owned());
        Printed { stdout, stderr }
    }

    /// The harness must end so, with no further call.
    #[track_caller]
    pub fn exits(mut self, status: i32) -> Printed {
        assert!(self.next_if_any().is_none(), "there was one more call");
        let (found, printed) = (self.harness.wait().unwrap(), self.printed());
        assert_eq!(found.code(), Some(status), "{}{}", printed.stdout, printed.stderr);
        printed
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        let _ = self.harness.kill().and_then(|()| self.harness.wait());
    }
}

impl Call {
    pub fn say(self, text: &str) {
        self.stop(text, Stop::Done);
    }

    pub fn stop(self, text: &str, stop: Stop) {
        let stream = self.api.stream(text, stop);
        let read = sdk::check(&json!({"api": format!("{:?}", self.api), "stream": stream}));
        assert_eq!(read.unwrap()["text"], text);
        self.request.respond(STREAM, stream);
    }

    /// Calls tools, each by its name and with the text of its arguments.
    pub fn use_tools(self, calls: &[(&str, &str)]) {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let number = |(name, arguments): &(&str, &str)| ToolCall {
            id: format!("id_{}", MADE.fetch_add(1, Ordering::Relaxed)),
            name: name.to_string(),
            arguments: arguments.to_string(),
        };
        let numbered = Vec::from_iter(calls.iter().map(number));
        let stream = self.api.stream_with_calls("", &numbered, Stop::Done);
        // Anthropic's SDK parses the arguments, so it cannot read broken ones.
        if calls.iter().all(|(_, arguments)| serde_json::from_str::<Value>(arguments).is_ok()) {
            let read = sdk::check(&json!({"api": format!("{:?}", self.api), "stream": stream}));
            assert_eq!(read.unwrap()["calls"], calls.len());
        }
        self.request.respond(STREAM, stream);
    }

    pub fn run_command(self, command: &str) {
        self.use_tools(&[("run_command", &json!({"command": command}).to_string())]);
    }

    /// Says `text` in a stream in which one piece has been replaced.
    pub fn say_but(self, text: &str, piece: &str, replacement: &str) {
        let stream = self.api.stream(text, Stop::Done);
        assert!(stream.contains(piece), "{stream}");
        self.request.respond(STREAM, stream.replace(piece, replacement));
    }

    /// The result of each tool call, in order.
    pub fn results(&self) -> Vec<&str> {
        let results: Vec<&Value> = match self.api {
            Api::Chat => self.messages("tool").iter().map(|it| &it["content"]).collect(),
            Api::Responses => self.history().iter().map(|item| &item["output"]).collect(),
            Api::Messages => {
                let blocks =
                    self.messages("user").into_iter().flat_map(|it| it["content"].as_array());
                blocks.flatten().map(|block| &block["content"]).collect()
            }
        };
        results.into_iter().filter_map(Value::as_str).collect()
    }

    pub fn history(&self) -> &[Value] {
        let body = &self.request.body;
        body.get("input").unwrap_or(&body["messages"]).as_array().unwrap()
    }

    pub fn fail(self, head: &str, error: Value) {
        self.request.respond(head, json!({"error": error}).to_string());
    }

    /// Shows signs of life for as long as `goes_on` and the client both do.
    pub fn keep_alive(&mut self, mut goes_on: impl FnMut() -> bool) {
        self.request.begin(STREAM);
        while goes_on() && self.request.send(": thinking\n\n") {
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    pub fn messages(&self, role: &str) -> Vec<&Value> {
        self.history().iter().filter(|message| message["role"] == role).collect()
    }

    /// The task's prompt, and then each observation.
    pub fn told(&self) -> Vec<&str> {
        self.messages("user").iter().filter_map(|message| message["content"].as_str()).collect()
    }
}
