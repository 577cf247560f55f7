//! Results in other tools' formats. Only the review bundle holds seeds and oracles.

mod atif;
mod croissant;
mod inspect;
mod review;
mod transcript;

pub use atif::write as atif;
pub use croissant::write as croissant;
pub use inspect::write as inspect;
pub use review::write as review;
