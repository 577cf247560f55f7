//! What is stored about runs, and all that is made from it. Nothing here starts a VM.

pub mod export;
pub mod record;
pub mod report;
