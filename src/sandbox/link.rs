//! The host's end of the protocol: frames with deadlines, and submissions set aside.

use super::Submitted;
use crate::protocol::{Codec, Event, Request, VERSION};
use crate::sandbox::vm::Channel;
use futures_util::{SinkExt, StreamExt};
use std::io::{self, ErrorKind};
use std::time::Duration;
use tokio::net::UnixStream;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::codec::Framed;
use tokio_util::sync::CancellationToken;

/// How long a guest may take over anything but running a command.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// How long the first try at a connection that may have been lost is given. Each later one gets twice that.
const FIRST_TRY_TIME: Duration = Duration::from_secs(1);
const RETRY_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Debug, thiserror::Error)]
pub enum Broken {
    #[error("the guest stopped answering")]
    Silent,
    #[error("the guest went away")]
    Closed,
    #[error("the guest broke the protocol: {0}")]
    Violation(String),
}

impl Broken {
    pub fn out_of_turn() -> Self {
        Self::Violation("a message out of turn".to_owned())
    }
}

impl From<io::Error> for Broken {
    fn from(error: io::Error) -> Self {
        if error.kind() == ErrorKind::InvalidData {
            Self::Violation(error.to_string())
        } else {
            Self::Closed
        }
    }
}

pub struct Link {
    frames: Framed<UnixStream, Codec<Event>>,
    /// How many more the guest may send. It bounds the memory that they take.
    pub submissions_allowed: u32,
    pub submissions: Vec<Submitted>,
    console_flooded: CancellationToken,
}

impl Link {
    /// Tries `first` and then new connections, for ever.
    pub async fn connect(
        channel: &Channel,
        mut first: Option<UnixStream>,
        console_flooded: CancellationToken,
    ) -> anyhow::Result<Self> {
        let mut patience =
            if channel.loses_early_connections() { FIRST_TRY_TIME } else { Duration::MAX };
        loop {
            let nonce = getrandom::u64()?;
            let greet = async {
                let stream = match first.take() {
                    Some(stream) => stream,
                    None => channel.connect().await.map_err(|_| Broken::Closed)?,
                };
                Self::greet(stream, nonce, console_flooded.clone()).await
            };
            match timeout(patience, greet).await {
                Ok(Ok(link)) => return Ok(link),
                Ok(Err(Broken::Violation(cause))) => anyhow::bail!(cause),
                Ok(Err(Broken::Closed | Broken::Silent)) => {
                    tokio::time::sleep(RETRY_INTERVAL).await
                }
                Err(_) => patience = patience.saturating_mul(2),
            }
        }
    }

    /// A connection counts as open only once the guest has echoed a nonce.
    pub async fn greet(
        stream: UnixStream,
        nonce: u64,
        console_flooded: CancellationToken,
    ) -> Result<Self, Broken> {
        let mut frames = Framed::new(stream, Codec::default());
        frames.send(Request::Hello { version: VERSION, nonce }).await?;
        loop {
            match frames.next().await.ok_or(Broken::Closed)?? {
                Event::Welcome { version, .. } if version != VERSION => {
                    return Err(Broken::Violation(format!(
                        "crackmebench-init speaks version {version}, not {VERSION}; install both programs again"
                    )));
                }
                Event::Welcome { nonce: echoed, .. } if echoed == nonce => break,
                _ => {}
            }
        }
        Ok(Self { frames, submissions_allowed: 0, submissions: Vec::new(), console_flooded })
    }

    pub async fn send(&mut self, request: Request) -> Result<(), Broken> {
        Ok(timeout(PATIENCE, self.frames.send(request)).await.map_err(|_| Broken::Silent)??)
    }

    /// The next event other than a submission. Safe to cancel.
    pub async fn receive(&mut self, deadline: Instant) -> Result<Event, Broken> {
        loop {
            if let Some(event) = self.receive_one(deadline).await? {
                return Ok(event);
            }
        }
    }

    /// `None` for a submission, which is set aside. Safe to cancel.
    pub async fn receive_one(&mut self, deadline: Instant) -> Result<Option<Event>, Broken> {
        // A timeout alone never fires while frames keep coming.
        if Instant::now() >= deadline {
            return Err(Broken::Silent);
        }
        let frame = self.console_flooded.run_until_cancelled(self.frames.next());
        let frame = timeout_at(deadline, frame).await.map_err(|_| Broken::Silent)?;
        let frame = frame.ok_or_else(|| Broken::Violation("it flooded its console".to_owned()))?;
        match frame.ok_or(Broken::Closed)?? {
            Event::Submitted(bytes) => {
                let too_many = || Broken::Violation("more submissions than allowed".to_owned());
                self.submissions_allowed =
                    self.submissions_allowed.checked_sub(1).ok_or_else(too_many)?;
                self.submissions.push(Submitted { bytes, received: Instant::now() });
                Ok(None)
            }
            event => Ok(Some(event)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use tokio::io::AsyncWriteExt;

    type Guest = Framed<UnixStream, Codec<Request>>;

    async fn greeted_by(events: Vec<Event>) -> (Result<Link, Broken>, Guest) {
        let (host, guest) = UnixStream::pair().unwrap();
        let mut guest = Guest::new(guest, Codec::default());
        for event in events {
            guest.send(event).await.unwrap();
        }
        let link = Link::greet(host, 7, CancellationToken::new()).await;
        (link.map(|link| Link { submissions_allowed: 1, ..link }), guest)
    }

    fn welcome(nonce: u64) -> Event {
        Event::Welcome { version: VERSION, nonce }
    }

    #[tokio::test]
    async fn what_comes_before_the_nonce_is_ignored() {
        let stale = vec![
            Event::Submitted(vec![1]),
            welcome(6),
            Event::Done,
            welcome(7),
            Event::File(vec![2]),
        ];
        let (link, _guest) = greeted_by(stale).await;
        let mut link = link.unwrap();
        assert!(
            matches!(link.receive(Instant::now() + PATIENCE).await, Ok(Event::File(bytes)) if bytes == [2])
        );
        assert!(link.submissions.is_empty());
    }

    #[tokio::test]
    async fn an_init_of_another_version_is_named() {
        let (link, _guest) =
            greeted_by(vec![Event::Welcome { version: VERSION + 1, nonce: 7 }]).await;
        assert!(link.err().unwrap().to_string().contains("install both programs again"));
    }

    #[tokio::test]
    async fn a_submission_past_the_limit_breaks_the_link() {
        let (link, _guest) =
            greeted_by(vec![welcome(7), Event::Submitted(vec![]), Event::Submitted(vec![])]).await;
        assert!(matches!(
            link.unwrap().receive(Instant::now() + PATIENCE).await,
            Err(Broken::Violation(_))
        ));
    }

    #[tokio::test]
    async fn a_frame_of_nonsense_is_a_violation() {
        let (link, guest) = greeted_by(vec![welcome(7)]).await;
        guest.into_inner().write_all(&[0, 0, 0, 1, 99]).await.unwrap();
        assert!(matches!(
            link.unwrap().receive(Instant::now() + PATIENCE).await,
            Err(Broken::Violation(_))
        ));
    }

    #[tokio::test]
    async fn a_deadline_holds_though_frames_are_waiting() {
        let (link, _guest) = greeted_by(vec![welcome(7), Event::Done]).await;
        assert!(matches!(link.unwrap().receive(Instant::now()).await, Err(Broken::Silent)));
    }
}
