//! Tells a user's mistake from a fault of the host or a provider, for the exit status.

use std::fmt::Display;

/// Bad usage or input. The message names the thing, the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadInput(pub String);

/// Builds an [`anyhow::Error`] that holds a [`BadInput`].
macro_rules! bad_input {
    ($($message:tt)*) => {
        anyhow::Error::new($crate::util::error::BadInput(format!($($message)*)))
    };
}
pub(crate) use bad_input;

/// Blames the file or flag `subject` for a failure.
pub(crate) trait Blame<T> {
    fn blame(self, subject: impl Display) -> anyhow::Result<T>;
}

impl<T, E: Display> Blame<T> for Result<T, E> {
    fn blame(self, subject: impl Display) -> anyhow::Result<T> {
        self.map_err(|error| bad_input!("{subject}: {error:#}"))
    }
}
