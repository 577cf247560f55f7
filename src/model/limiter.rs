//! Decides when a model may be called, for all runs together.

use super::{CallError, Policy};
use crate::results::record::FaultKind;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

/// Providers have asked for waits of a whole day.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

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

pub struct Limiter {
    backoff: Backoff,
    slots: Semaphore,
    /// Each run that the provider is keeping waiting holds a clone.
    delayed: Arc<()>,
    refusals: AtomicU32,
    max_refusals: u32,
    halt: OnceLock<String>,
}

impl Limiter {
    pub(super) fn new(policy: &Policy, backoff: Backoff) -> Self {
        let slots = policy.max_concurrent.map_or(Semaphore::MAX_PERMITS, |most| most.get().into());
        Self {
            backoff,
            slots: Semaphore::new(slots),
            delayed: Arc::default(),
            refusals: AtomicU32::new(0),
            max_refusals: policy.max_refusals,
            halt: OnceLock::new(),
        }
    }

    /// Waits until a call may start. Hold the slot until it ends. The error is why the model halted.
    pub async fn admit(&self) -> Result<SemaphorePermit<'_>, &str> {
        let slot = self.slots.acquire().await;
        while let Some(end) = self.backoff.end().filter(|_| slot.is_ok()) {
            tokio::time::sleep_until(end).await;
        }
        slot.ok().filter(|_| self.halted().is_none()).ok_or(self.halted().unwrap_or_default())
    }

    /// Keep the result for as long as a run is waiting for its turn, or trying a call again.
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

    /// Refusals that go on can suspend a whole organisation's access.
    pub fn count_refusal(&self, grounds: &str) {
        let refusals = self.refusals.fetch_add(1, Ordering::Relaxed) + 1;
        if refusals >= self.max_refusals {
            self.halt(format!(
                "{refusals} runs were refused (see max_refusals), the last with: {grounds}"
            ));
        }
    }

    /// No call of this model starts after this.
    pub fn halt(&self, cause: String) {
        self.halt.get_or_init(|| cause);
        self.slots.close();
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
        let policy =
            Policy { max_refusals: 2, max_concurrent: NonZeroU16::new(1), ..Policy::default() };
        Limiter::new(&policy, backoff.clone())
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
        assert!(second.admit().await.is_ok());
        assert_eq!(started.elapsed(), LONGEST_WAIT);
    }

    #[tokio::test]
    async fn a_call_waits_for_a_slot_until_refusals_halt_the_model() {
        let limiter = limiter(&Backoff::default());
        let _slot = limiter.admit().await.unwrap();
        let mut waiting = Box::pin(limiter.admit());
        limiter.count_refusal("no");
        assert!((&mut waiting).now_or_never().is_none());
        limiter.count_refusal("cyber_policy");
        assert!(waiting.await.unwrap_err().ends_with("cyber_policy"));
    }
}
