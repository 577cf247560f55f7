//! When a wait for a processor could have changed a result.

const SHARE: f64 = 0.05;
/// An idle host has waits of some milliseconds too.
const MIN_SECONDS: f64 = 0.1;

/// Of a wait within something that took `whole_seconds`.
pub fn matters(wait_seconds: f64, whole_seconds: f64) -> bool {
    wait_seconds >= MIN_SECONDS.max(whole_seconds * SHARE)
}
