//! Asynchronous reads and writes on a pipe, terminal, socket or serial port.
//!
//! Tokio's own pipe types take a short read to mean that nothing more is waiting. That is false
//! of serial ports and terminals, which hand over one buffer at a time.

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::socket::{SockFlag, accept4};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf, unix::AsyncFd};

/// Room is zeroed before each read, and a serial port gives 4 KiB at a time. Offering all the room of
/// a large frame would take time with the square of its size.
const MAX_READ_BYTES: usize = 16 << 10;

/// Clones share one descriptor, which closes with the last of them. One may read, and one write.
#[derive(Clone)]
pub struct Descriptor(Arc<AsyncFd<File>>);

impl Descriptor {
    pub fn new(descriptor: impl Into<OwnedFd>) -> io::Result<Self> {
        let file = File::from(descriptor.into());
        fcntl(&file, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        // SAFETY: the file owns its descriptor, and is never replaced or lent out mutably.
        Ok(Self(Arc::new(unsafe { AsyncFd::register(file) }?)))
    }

    /// Waits for a connection, if this is a listening socket.
    pub async fn accept(&self) -> io::Result<OwnedFd> {
        let accept = |listener: &File| Ok(accept4(listener, SockFlag::SOCK_CLOEXEC)?);
        self.0.async_io(Interest::READABLE, accept).await
    }

    /// Reads what is waiting now, whether or not the runtime has noticed it yet.
    pub fn read_waiting(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.get_ref().read(buffer)
    }
}

impl AsFd for Descriptor {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.get_ref().as_fd()
    }
}

impl AsyncRead for Descriptor {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        loop {
            let mut guard = ready!(self.0.poll_read_ready(context))?;
            let room = buffer.initialize_unfilled_to(buffer.remaining().min(MAX_READ_BYTES));
            if let Ok(count) = guard.try_io(|_| self.read_waiting(room)) {
                return Poll::Ready(count.map(|count| buffer.advance(count)));
            }
        }
    }
}

impl AsyncWrite for Descriptor {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        loop {
            let mut guard = ready!(self.0.poll_write_ready(context))?;
            let hung_up = guard.ready().is_write_closed();
            match guard.try_io(|file| file.get_ref().write(bytes)) {
                Ok(count) => return Poll::Ready(count),
                // A full terminal whose other end has gone would stay "ready" for ever.
                Err(_) if hung_up => return Poll::Ready(Err(io::ErrorKind::BrokenPipe.into())),
                Err(_) => {}
            }
        }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
