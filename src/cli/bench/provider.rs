//! A provider on loopback that answers at once: three commands, a submission, and done.

use anyhow::{Context, Result};
use serde_json::json;
use std::net::{Ipv4Addr, SocketAddr};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufStream};
use tokio::net::{TcpSocket, TcpStream};
use tokio_util::task::AbortOnDropHandle;

pub const TURNS: usize = 5;
/// Each reply is streamed in as many events.
const PIECES: usize = 50;
const MARK: &str = "an earlier turn";

pub struct MockProvider {
    pub address: SocketAddr,
    _server: AbortOnDropHandle<()>,
}

impl MockProvider {
    pub fn start() -> Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let listener = socket.listen(4096)?;
        let address = listener.local_addr()?;
        let server = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(serve(BufStream::new(stream)));
            }
        });
        Ok(Self { address, _server: AbortOnDropHandle::new(server) })
    }
}

async fn serve(mut stream: BufStream<TcpStream>) -> Result<()> {
    loop {
        let mut head = String::new();
        while stream.read_line(&mut head).await? > "\r\n".len() {}
        let length =
            head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut request = Vec::new();
        (&mut stream).take(length.context("no request")?).read_to_end(&mut request).await?;
        let body = reply(memchr::memmem::find_iter(&request, MARK).count() + 1);
        let head = format!(
            "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: {}\r\n\r\n",
            body.len()
        );
        stream.write_all((head + &body).as_bytes()).await?;
        stream.flush().await?;
    }
}

fn reply(turn: usize) -> String {
    let command =
        if turn == TURNS - 1 { "/harness/submit answer" } else { "objdump -d /task/crackme" };
    let text = if turn == TURNS {
        json!({"done": true})
    } else {
        json!({"command": command, "reason": MARK})
    };
    let piece =
        |text: &str| format!("data: {}\n\n", json!({"choices": [{"delta": {"content": text}}]}));
    let usage = json!({"prompt_tokens": 1000 * turn, "completion_tokens": PIECES});
    let end = json!({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage});
    format!(
        "{}{}data: {end}\n\ndata: [DONE]\n\n",
        piece(" ").repeat(PIECES - 1),
        piece(&text.to_string())
    )
}
