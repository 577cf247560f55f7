//! Intervals and tests that take a task, with all its seeds and repeats, as one cluster.
//!
//! With one run a task they are Wilson's interval and McNemar's exact test.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// Of a two-sided 95% interval.
const QUANTILE: f64 = 0.975;
/// A few tasks can all look alike by chance. So the variance is blended with the worst case, as if
/// that had been seen in this many more. Without it, coverage falls to 80% for high rates.
const UNSEEN_TASKS: f64 = 2.0;
/// Beyond this much arithmetic there are so many tasks that the normal curve is as good.
const MAX_EXACT_STEPS: u64 = 5_000_000;

/// One task's runs.
#[derive(Debug, Clone, Copy, Default)]
pub struct Cluster {
    pub passed: u64,
    pub runs: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Rate {
    pub passed: u64,
    pub runs: u64,
    pub low: f64,
    pub high: f64,
}

impl Rate {
    /// Wilson's interval, for as many independent runs as these are worth. `None` with no run.
    pub fn of(clusters: impl Iterator<Item = Cluster>) -> Option<Self> {
        let clusters = Vec::from_iter(clusters.filter(|cluster| cluster.runs > 0));
        let (passed, runs) =
            clusters.iter().fold((0, 0), |(passed, runs), it| (passed + it.passed, runs + it.runs));
        let share = (runs > 0).then(|| passed as f64 / runs as f64)?;
        let (size, z) = (
            effective_size(&clusters, share, runs as f64),
            Normal::standard().inverse_cdf(QUANTILE),
        );
        let centre = (share + z * z / (2.0 * size)) / (1.0 + z * z / size);
        let half = z / (1.0 + z * z / size)
            * (share * (1.0 - share) / size + (z / (2.0 * size)).powi(2)).sqrt();
        let (low, high) = ((centre - half).clamp(0.0, share), (centre + half).clamp(share, 1.0));
        Some(Self { passed, runs, low, high })
    }

    pub fn share(&self) -> f64 {
        self.passed as f64 / self.runs as f64
    }
}

/// From the cluster-robust variance, widened by Student's t since tasks are few. It is at least
/// what the runs would be worth if all those of a task agreed, and at most their number.
fn effective_size(clusters: &[Cluster], share: f64, runs: f64) -> f64 {
    let sum = |term: &dyn Fn(f64, f64) -> f64| {
        clusters.iter().map(|it| term(it.passed as f64, it.runs as f64)).sum::<f64>()
    };
    let (tasks, least) = (clusters.len() as f64, runs * runs / sum(&|_, runs| runs * runs));
    let Some(t) = StudentsT::new(0.0, 1.0, tasks - 1.0).ok().filter(|_| share > 0.0 && share < 1.0)
    else {
        return least;
    };
    let variance = sum(&|passed, runs| (passed - share * runs).powi(2)) / (runs * runs) * tasks
        / (tasks - 1.0);
    let widening = (t.inverse_cdf(QUANTILE) / Normal::standard().inverse_cdf(QUANTILE)).powi(2);
    let worst = share * (1.0 - share) / least;
    let blended = (tasks * variance * widening + UNSEEN_TASKS * worst) / (tasks + UNSEEN_TASKS);
    (share * (1.0 - share) / blended).min(runs).max(least)
}

/// Two-sided. Each of `leads` is how many more runs of one task the first model passed than the
/// second. If the two were alike, each could as well have had the other sign.
pub fn sign_flip_p_value(leads: &[i64]) -> f64 {
    let observed = leads.iter().sum::<i64>().unsigned_abs();
    let sizes =
        Vec::from_iter(leads.iter().map(|lead| lead.unsigned_abs()).filter(|size| *size > 0));
    let total: u64 = sizes.iter().sum();
    if total.saturating_mul(sizes.len() as u64) > MAX_EXACT_STEPS {
        let spread = sizes.iter().map(|size| (size * size) as f64).sum::<f64>().sqrt();
        return 2.0 * Normal::standard().sf(observed as f64 / spread);
    }
    // The chance of each sum of the leads that are positive.
    let mut chances = vec![0.0; total as usize + 1];
    chances[0] = 1.0;
    for size in sizes {
        for sum in (0..chances.len()).rev() {
            let with_it = sum.checked_sub(size as usize).map_or(0.0, |rest| chances[rest]);
            chances[sum] = (chances[sum] + with_it) / 2.0;
        }
    }
    let as_extreme =
        chances.iter().zip(0u64..).filter(|(_, sum)| (2 * sum).abs_diff(total) >= observed);
    as_extreme.map(|(chance, _)| chance).sum::<f64>().min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand_chacha::ChaCha8Rng;
    use rand_chacha::rand_core::{Rng, SeedableRng};
    use statrs::distribution::Beta;

    const TRIALS: usize = 2000;

    fn uniform(random: &mut ChaCha8Rng) -> f64 {
        (f64::from(random.next_u32()) + 0.5) / 2f64.powi(32)
    }

    /// A draw of tasks' chances around `mean`. The higher `correlation`, the more a task's runs agree.
    fn chances(mean: f64, correlation: f64) -> impl Fn(&mut ChaCha8Rng) -> f64 {
        let weight = 1.0 / correlation - 1.0;
        let beta = Beta::new(mean * weight, (1.0 - mean) * weight).unwrap();
        let quantiles = Vec::from_iter(
            (0..256).map(|index| beta.inverse_cdf((f64::from(index) + 0.5) / 256.0)),
        );
        move |random| quantiles[random.next_u32() as usize % 256]
    }

    fn play(random: &mut ChaCha8Rng, chance: f64, runs: u64) -> Cluster {
        Cluster { passed: (0..runs).filter(|_| uniform(random) < chance).count() as u64, runs }
    }

    #[test]
    fn intervals_cover_the_true_rate_however_much_a_tasks_runs_agree() {
        let (mut random, mut coverages) = (ChaCha8Rng::seed_from_u64(1), Vec::new());
        for (tasks, runs) in [(6, 5), (12, 3), (12, 30), (40, 10)] {
            for (mean, correlation) in
                [(0.5, 0.02), (0.5, 0.4), (0.5, 0.8), (0.85, 0.1), (0.85, 0.6)]
            {
                let chance = chances(mean, correlation);
                let mut covers = || {
                    let clusters = (0..tasks).map(|_| {
                        let chance = chance(&mut random);
                        play(&mut random, chance, runs)
                    });
                    Rate::of(clusters).is_some_and(|rate| (rate.low..=rate.high).contains(&mean))
                };
                let coverage = (0..TRIALS).filter(|_| covers()).count() as f64 / TRIALS as f64;
                println!(
                    "{tasks} tasks of {runs} runs, mean {mean}, correlation {correlation}: {coverage}"
                );
                coverages.push(coverage);
            }
        }
        // Where tasks are all alike it is wider than it need be, but not as a rule.
        coverages.sort_by(f64::total_cmp);
        assert!(coverages[0] >= 0.92 && coverages[coverages.len() / 2] < 0.99, "{coverages:?}");
    }

    #[test]
    fn models_that_are_alike_overall_are_told_apart_one_time_in_twenty_at_most() {
        let (mut random, chance) = (ChaCha8Rng::seed_from_u64(2), chances(0.5, 0.5));
        let mut passes = || {
            let chance = chance(&mut random);
            play(&mut random, chance, 20).passed as i64
        };
        let mut is_told_apart =
            || sign_flip_p_value(&[(); 12].map(|()| passes() - passes())) < 0.05;
        let share = (0..TRIALS).filter(|_| is_told_apart()).count() as f64 / TRIALS as f64;
        assert!((0.03..0.06).contains(&share), "{share}");
    }

    #[test]
    fn the_edges_give_numbers() {
        assert_eq!(Rate::of([Cluster::default()].into_iter()), None);
        let one_task = Rate::of([Cluster { passed: 50, runs: 100 }].into_iter()).unwrap();
        assert!(one_task.low < 0.06 && one_task.high > 0.94);
        assert_eq!([sign_flip_p_value(&[]), sign_flip_p_value(&[0, 2, -2])], [1.0; 2]);
        let many = [vec![1; 1600], vec![-1; 1490]].concat();
        assert!((sign_flip_p_value(&many) - 0.048).abs() < 0.002);
    }
}
