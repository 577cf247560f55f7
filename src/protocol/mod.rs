//! What the layers must agree on: the messages between host and guest, the evidence of a VM's
//! isolation, and when a VM counts as starved. The guest compiles only the messages.

pub mod isolation;
mod messages;
pub mod starvation;

pub use messages::*;
