//! The end of what a program prints.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use tokio::io::{AsyncRead, AsyncReadExt};

/// The last 64 KiB that a program printed.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<VecDeque<u8>>>);

impl Log {
    const MAX_BYTES: usize = 64 << 10;

    /// Reads `source` to its end, and lets `observe` see each piece.
    pub async fn follow(&self, mut source: impl AsyncRead + Unpin, observe: impl Fn(&[u8])) {
        let mut buffer = vec![0; 8 << 10];
        while let Ok(count @ 1..) = source.read(&mut buffer).await {
            observe(&buffer[..count]);
            let mut bytes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            bytes.extend(&buffer[..count]);
            let excess = bytes.len().saturating_sub(Self::MAX_BYTES);
            bytes.drain(..excess);
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).iter().copied().collect()
    }
}
