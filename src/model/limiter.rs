//! Decides when a model may be called, for all runs together.

use super::{CallError, Policy};
use crate::results::record::FaultKind;
use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

/// Providers have asked for waits of a whole day.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const REFUSAL_STREAK: usize = 5;

/// Until when a provider wants no calls. All of its models share one.
#[derive(Clone, Default)]
pub struct Backoff(Arc<Mutex<Option<Instant>>>);

impl Backoff {
    fn end(&self) -> Option<Instant> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).filter(|end| *end > Instant::now())
    }

    fn extend(&self, wait: Duration) {
        let mut end = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *end = (*end).max(Some(Instant::now() + wait));
    }
}

/// The calls that may be in flight at once.
pub type Slots = Arc<Semaphore>;

pub struct Limiter {
    backoff: Backoff,
    slots: Slots,
    /// Each run that the provider is keeping waiting holds a clone.
    delayed: Arc<()>,
    started_runs: AtomicU32,
    /// By their numbers. Refused runs end first, so the order of ending would show false streaks.
    refused_runs: Mutex<BTreeSet<u32>>,
    max_refusals: Option<NonZeroU32>,
    halt: OnceLock<String>,
}

pub(super) fn slots(policy: &Policy) -> Slots {
    let most = policy.max_concurrent.map_or(Semaphore::MAX_PERMITS, |most| most.get().into());
    Arc::new(Semaphore::new(most))
}

impl Limiter {
    pub(super) fn new(policy: &Policy, backoff: Backoff, slots: Slots) -> Self {
        Self {
            backoff,
            slots,
            delayed: Arc::default(),
            started_runs: AtomicU32::new(0),
            refused_runs: Mutex::default(),
            max_refusals: policy.max_refusals,
            halt: OnceLock::new(),
        }
    }

    /// Waits until a call may start. Hold the slot until it ends.
    pub async fn admit(&self) -> SemaphorePermit<'_> {
        let slot = self.slots.acquire().await.expect("the semaphore is never closed");
        while let Some(end) = self.backoff.end() {
            tokio::time::sleep_until(end).await;
        }
        slot
    }

    /// Keep the result for as long as a run is waiting for its turn, or waiting out a rate limit.
    pub fn mark_delay(&self) -> Arc<()> {
        self.delayed.clone()
    }

    /// Whether another run would get on, and not just hold a VM that another model could use.
    pub fn has_room(&self) -> bool {
        self.halted().is_none()
            && self.backoff.end().is_none()
            && Arc::strong_count(&self.delayed) == 1
    }

    /// How long to wait after `retries` earlier retries. If the provider is busy, every run waits.
    pub fn back_off(&self, error: &CallError, retries: u8) -> Duration {
        let doubling = Duration::from_secs(1 << retries.min(6));
        // Keeps the runs that failed together from coming back together.
        let spread = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX) / 4.0;
        let wait = doubling.mul_f64(1.0 + spread).max(error.retry_after.unwrap_or_default());
        let wait = wait.min(LONGEST_WAIT);
        if error.kind == FaultKind::Busy {
            self.backoff.extend(wait);
        }
        wait
    }

    /// Counts a run that starts, and returns its number.
    pub fn count_run(&self) -> u32 {
        self.started_runs.fetch_add(1, Ordering::Relaxed)
    }

    /// Refusals that go on can suspend a whole organisation's access.
    pub fn count_refusal(&self, run: u32, grounds: &str) {
        let mut refused = self.refused_runs.lock().unwrap_or_else(PoisonError::into_inner);
        refused.insert(run);
        let count = refused.len();
        let before = (0..run).rev().take_while(|other| refused.contains(other)).count();
        let streak = before + (run..).take_while(|other| refused.contains(other)).count();
        let started = self.started_runs.load(Ordering::Relaxed) as usize;
        let is_too_many = match self.max_refusals {
            Some(most) => count >= most.get() as usize,
            None => streak >= REFUSAL_STREAK || (count >= REFUSAL_STREAK && 2 * count > started),
        };
        if is_too_many {
            self.halt(format!(
                "{count} runs were refused (see max_refusals), the last with: {grounds}"
            ));
        }
    }

    /// No run of this model starts after this. Live ones go on, since to cut them would favour
    /// the short runs, which are mostly passes.
    pub fn halt(&self, cause: String) {
        self.halt.get_or_init(|| cause);
    }

    pub fn halted(&self) -> Option<&str> {
        self.halt.get().map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures_util::FutureExt;
    use std::num::NonZeroU16;

    fn limiter(backoff: &Backoff) -> Limiter {
        let policy = Policy { max_concurrent: NonZeroU16::new(1), ..Policy::default() };
        Limiter::new(&policy, backoff.clone(), slots(&policy))
    }

    #[tokio::test(start_paused = true)]
    async fn a_busy_provider_holds_up_all_of_its_models_but_for_a_minute_at_most() {
        let (shared, started) = (Backoff::default(), Instant::now());
        let [first, second, elsewhere] = [&shared, &shared, &Backoff::default()].map(limiter);
        let error = |kind| CallError {
            retry_after: Some(Duration::from_secs(86_400)),
            ..CallError::new(kind, "")
        };
        first.back_off(&error(FaultKind::Broken), 0);
        assert!(second.admit().now_or_never().is_some());

        assert_eq!(first.back_off(&error(FaultKind::Busy), 0), LONGEST_WAIT);
        assert!(elsewhere.admit().now_or_never().is_some());
        drop(second.admit().await);
        assert_eq!(started.elapsed(), LONGEST_WAIT);
    }

    #[tokio::test]
    async fn a_call_waits_for_a_slot_and_gets_it_after_a_halt_too() {
        let limiter = limiter(&Backoff::default());
        let slot = limiter.admit().await;
        let mut waiting = Box::pin(limiter.admit());
        assert!((&mut waiting).now_or_never().is_none());
        limiter.halt("no".to_owned());
        drop(slot);
        assert!(waiting.now_or_never().is_some() && !limiter.has_room());
    }

    #[test]
    fn only_a_streak_or_a_high_rate_of_refusals_halts_unless_a_limit_is_set() {
        let halts = |limit: u32, started: u32, refused: &[u32]| {
            let policy = Policy { max_refusals: NonZeroU32::new(limit), ..Policy::default() };
            let limiter = Limiter::new(&policy, Backoff::default(), slots(&policy));
            (0..started).for_each(|_| _ = limiter.count_run());
            refused.iter().for_each(|run| limiter.count_refusal(*run, "no"));
            limiter.halted().is_some()
        };
        assert!(!halts(0, 18, &[0, 6, 12]));
        assert!(!halts(0, 100, &[3, 20, 21, 22, 23, 50, 77]));
        assert!(halts(0, 100, &[20, 24, 21, 23, 22]));
        assert!(halts(0, 9, &[0, 2, 4, 6, 8]));
        assert!(halts(3, 18, &[0, 6, 12]));
    }
}
