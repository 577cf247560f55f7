//! Relays one output stream. The middle of a flood is dropped here, so it never crosses the wire.

use super::descriptor::Descriptor;
use super::outbox::Reporter;
use crate::protocol::{ProcessEvent, Stream};
use std::collections::VecDeque;
use tokio::io::AsyncReadExt;
use tokio_util::sync::CancellationToken;

const CHUNK_BYTES: usize = 64 << 10;
/// The most that a pipe can hold. Anything past it was written after the exit.
const MAX_PIPE_BYTES: usize = 1 << 20;

/// Ends when the process does, though its background processes may keep the stream open.
pub async fn relay(
    stream: Stream,
    mut source: Descriptor,
    limit: Option<u32>,
    exited: &CancellationToken,
    reporter: &Reporter,
) {
    let mut clipper = Clipper::new(limit);
    let mut buffer = vec![0; CHUNK_BYTES];
    let mut read_after_exit = 0;
    while read_after_exit < MAX_PIPE_BYTES {
        let read = match exited.run_until_cancelled(source.read(&mut buffer)).await {
            Some(read) => read,
            None => source.read_waiting(&mut buffer).inspect(|count| read_after_exit += count),
        };
        let Ok(count @ 1..) = read else { break };
        let head = clipper.pass(&buffer[..count]);
        if !head.is_empty() {
            reporter.send(ProcessEvent::Output(stream, head.to_vec())).await;
        }
        // A flood is always ready, and would keep init from the host's request to kill it.
        tokio::task::yield_now().await;
    }
    if clipper.skipped > 0 {
        reporter.send(ProcessEvent::Skipped(stream, clipper.skipped)).await;
    }
    for chunk in clipper.tail.make_contiguous().chunks(CHUNK_BYTES) {
        reporter.send(ProcessEvent::Output(stream, chunk.to_vec())).await;
    }
    // Closing the stream would kill a background process with SIGPIPE at its next write.
    tokio::spawn(async move { while let Ok(1..) = source.read(&mut buffer).await {} });
}

/// Lets the head of a stream through, holds its tail back, and counts what falls between.
struct Clipper {
    head_room: usize,
    tail_size: usize,
    tail: VecDeque<u8>,
    skipped: u64,
}

impl Clipper {
    fn new(limit: Option<u32>) -> Self {
        let limit = limit.map_or(usize::MAX, |limit| limit as usize);
        Self {
            head_room: limit.div_ceil(2),
            tail_size: limit / 2,
            tail: VecDeque::new(),
            skipped: 0,
        }
    }

    /// Returns the part of `bytes` that belongs to the head.
    fn pass<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        let (head, rest) = bytes.split_at(bytes.len().min(self.head_room));
        self.head_room -= head.len();
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(self.tail_size);
        self.tail.drain(..excess);
        self.skipped += excess as u64;
        head
    }
}

#[cfg(test)]
mod tests {
    use super::Clipper;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::util::seeded::properties())]
        #[test]
        fn every_byte_is_kept_or_counted(chunks: Vec<Vec<u8>>, limit in 0..3000u32) {
            let mut clipper = Clipper::new(Some(limit));
            let head: Vec<u8> = chunks.iter().flat_map(|chunk| clipper.pass(chunk).to_vec()).collect();
            let (whole, tail) = (chunks.concat(), Vec::from(clipper.tail));
            prop_assert!(whole.starts_with(&head) && whole.ends_with(&tail));
            prop_assert_eq!(head.len() + tail.len(), whole.len().min(limit as usize));
            prop_assert_eq!(clipper.skipped as usize, whole.len() - head.len() - tail.len());
        }
    }
}
