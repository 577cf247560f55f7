//! Reads stdin.

use std::io::Read;
use tokio::sync::mpsc;

/// There must be only one, since it reads ahead.
pub struct StdinReader(mpsc::Receiver<Vec<u8>>);

impl StdinReader {
    /// A read cannot be cancelled, so it has a thread that the exit does not wait for, as it does
    /// for the runtime's.
    pub fn open() -> Self {
        let (sender, receiver) = mpsc::channel(1);
        std::thread::spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(count @ 1..) = std::io::stdin().read(&mut buffer)
                && sender.blocking_send(buffer[..count].to_vec()).is_ok()
            {}
        });
        Self(receiver)
    }

    /// `None` at the end. Safe to cancel.
    pub async fn next(&mut self) -> Option<Vec<u8>> {
        self.0.recv().await
    }
}
