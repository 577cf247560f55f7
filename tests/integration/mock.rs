//! An HTTP server on loopback that the test itself answers, one request at a time.

use crate::support::Workspace;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(600);
pub const KEY: &str = "sk-not-a-real-key";

pub struct Server {
    pub url: String,
    connections: Receiver<TcpStream>,
}

pub struct Request {
    /// The request line and the headers, in lower case.
    pub head: String,
    pub body: Value,
    stream: TcpStream,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, (sender, connections)) =
            (format!("http://{}", listener.local_addr().unwrap()), channel());
        std::thread::spawn(move || {
            listener.incoming().flatten().try_for_each(|stream| sender.send(stream))
        });
        Self { url, connections }
    }

    /// Starts a run of the model `mock`, which this server is to play, on S01.
    pub fn start_run(&self, workspace: &Workspace, flags: &str) -> std::process::Child {
        let price = "{input: 5, cached_input: 0.5, output: 30}";
        let entry = format!(
            "api: openai-chat, base_url: '{}/v1', model: m, api_key_env: MOCK_KEY, price: {price}",
            self.url
        );
        workspace.write("models.yaml", format!("models:\n  mock: {{{entry}}}\n"));
        let mut run =
            workspace.run(&format!("--models mock --models-file models.yaml --tasks S01 {flags}"));
        let piped = std::process::Stdio::piped;
        // A server on this host must be reached directly, whatever proxy is set.
        run.env("http_proxy", "http://127.0.0.1:1").env_remove("no_proxy").env_remove("NO_PROXY");
        run.env("MOCK_KEY", KEY).stdout(piped()).stderr(piped()).spawn().unwrap()
    }

    pub fn next(&self) -> Request {
        let mut reader =
            BufReader::new(self.connections.recv_timeout(PATIENCE).expect("no request came"));
        let mut head = String::new();
        while reader.read_line(&mut head).unwrap() > 2 {}
        let head = head.to_lowercase();
        let length =
            head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        reader.read_exact(&mut body).unwrap();
        let body =
            if body.is_empty() { Value::Null } else { serde_json::from_slice(&body).unwrap() };
        Request { head, body, stream: reader.into_inner() }
    }
}

impl Request {
    /// `head` is the status, and any headers on lines after it.
    pub fn respond(mut self, head: &str, body: impl AsRef<[u8]>) {
        write!(self.stream, "HTTP/1.1 {head}\r\nconnection: close\r\n\r\n").unwrap();
        self.stream.set_nodelay(true).unwrap();
        // Small pieces split lines and characters.
        for piece in body.as_ref().chunks(7) {
            // The client may hang up once it has what it needs.
            let _ = self.stream.write_all(piece);
        }
    }

    /// Streams `text` as a chat completion of 100 tokens in, 40 of them cached, and 10 out.
    pub fn stream(self, text: &str) {
        let deltas =
            text.chars().map(|c| json!({"model": "m-1", "choices": [{"delta": {"content": c}}]}));
        let usage = json!({
            "prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 40},
            "completion_tokens": 10, "completion_tokens_details": {"reasoning_tokens": 4},
        });
        let ending = [
            json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}),
            json!({"choices": [], "usage": usage}),
        ];
        let events: String =
            deltas.chain(ending).map(|chunk| format!("data: {chunk}\r\n\r\n")).collect();
        self.respond(
            "200 OK\r\ncontent-type: text/event-stream",
            format!(": hello\n\n{events}data: [DONE]\n\n"),
        );
    }

    pub fn messages(&self) -> Vec<(&str, &str)> {
        let messages = self.body["messages"].as_array().unwrap().iter();
        messages
            .map(|message| {
                (message["role"].as_str().unwrap(), message["content"].as_str().unwrap())
            })
            .collect()
    }
}
