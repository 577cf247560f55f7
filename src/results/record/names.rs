//! The names within a results folder.

pub const MATRIX_FILE: &str = "matrix.json";
pub const MANIFEST_FILE: &str = "SHA256SUMS";
pub const RUNS_FILE: &str = "runs.jsonl";
/// It has a folder for each run, with that run's trace in it.
pub const RUNS_FOLDER: &str = "runs";
pub const TRACE_FILE: &str = "trace.jsonl";
