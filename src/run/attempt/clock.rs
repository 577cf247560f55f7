//! The agent's clock. It runs on the host, and stands still while the harness keeps the agent waiting.

use std::time::Duration;
use tokio::time::Instant;

pub struct Clock {
    limit: Duration,
    /// The reading at `mark`.
    reading: Duration,
    /// When the clock last started or stopped.
    mark: Instant,
    running: bool,
    /// Where the last refund left it. All that happened in the refunded time happened then.
    floor: Duration,
}

impl Clock {
    /// A clock at zero, not yet running.
    pub fn new(limit: Duration) -> Self {
        Self {
            limit,
            reading: Duration::ZERO,
            mark: Instant::now(),
            running: false,
            floor: Duration::ZERO,
        }
    }

    pub fn limit(&self) -> Duration {
        self.limit
    }

    pub fn start(&mut self) {
        (self.reading, self.mark, self.running) = (self.elapsed(), Instant::now(), true);
    }

    pub fn stop(&mut self) {
        (self.reading, self.mark, self.running) = (self.elapsed(), Instant::now(), false);
    }

    pub fn refund(&mut self, time: Duration) {
        (self.reading, self.mark) = (self.elapsed().saturating_sub(time), Instant::now());
        self.floor = self.reading;
    }

    pub fn charge(&mut self, time: Duration) {
        self.reading += time;
    }

    pub fn elapsed(&self) -> Duration {
        self.reading + if self.running { self.mark.elapsed() } else { Duration::ZERO }
    }

    pub fn remaining(&self) -> Option<Duration> {
        self.limit.checked_sub(self.elapsed()).filter(|remaining| !remaining.is_zero())
    }

    /// What a stopped clock read at a moment of its last run.
    pub fn reading_at(&self, moment: Instant) -> Duration {
        self.reading.saturating_sub(self.mark.saturating_duration_since(moment)).max(self.floor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use tokio::time::advance;

    #[tokio::test(start_paused = true)]
    async fn only_running_time_counts() {
        let seconds = Duration::from_secs;
        let mut clock = Clock::new(seconds(10));
        advance(seconds(100)).await;
        clock.start();
        advance(seconds(3)).await;
        let moment = Instant::now();
        advance(seconds(1)).await;
        clock.stop();
        advance(seconds(100)).await;
        assert_eq!((clock.elapsed(), clock.reading_at(moment)), (seconds(4), seconds(3)));

        clock.start();
        advance(seconds(6)).await;
        assert_eq!(clock.remaining(), None);
        clock.refund(seconds(2));
        assert_eq!(clock.remaining(), Some(seconds(2)));
        clock.stop();
        assert_eq!(clock.reading_at(Instant::now() - seconds(1)), seconds(8));
    }
}
