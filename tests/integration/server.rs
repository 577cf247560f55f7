//! An HTTP server on loopback that the test itself answers, one request at a time.

use serde_json::Value;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(900);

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

    pub fn next(&self) -> Request {
        self.next_within(PATIENCE).expect("no request came")
    }

    pub fn next_within(&self, patience: Duration) -> Option<Request> {
        let mut reader = BufReader::new(self.connections.recv_timeout(patience).ok()?);
        let mut head = String::new();
        while reader.read_line(&mut head).unwrap() > 2 {}
        let head = head.to_lowercase();
        let length =
            head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        reader.read_exact(&mut body).unwrap();
        let body =
            if body.is_empty() { Value::Null } else { serde_json::from_slice(&body).unwrap() };
        Some(Request { head, body, stream: reader.into_inner() })
    }
}

impl Request {
    /// `head` is the status, and any headers on lines after it.
    pub fn respond(mut self, head: &str, body: impl AsRef<[u8]>) {
        self.begin(head);
        self.send(body);
    }

    pub fn begin(&mut self, head: &str) {
        self.stream.set_nodelay(true).unwrap();
        self.send(format!("HTTP/1.1 {head}\r\nconnection: close\r\n\r\n"));
    }

    /// Returns whether the client is still there. Small pieces split lines and characters.
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> bool {
        let bytes = bytes.as_ref();
        bytes.chunks(7.max(bytes.len() / 500)).all(|piece| self.stream.write_all(piece).is_ok())
    }
}
