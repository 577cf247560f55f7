//! Results in other tools' formats. None of them holds a seed or an oracle.

mod atif;
mod croissant;
mod inspect;
mod transcript;

pub use atif::write as atif;
pub use croissant::write as croissant;
pub use inspect::write as inspect;
