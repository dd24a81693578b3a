//! Timing that stands up to a busy machine.

use std::time::{Duration, Instant};

const ROUNDS: usize = 101;
const BATCH: Duration = Duration::from_millis(3);

/// The microseconds that one run of each job takes: the lower quartile of batches that take turns, so
/// that a slow spell hits every job alike, and a batch that was interrupted does not count.
pub(crate) fn side_by_side<const N: usize>(mut jobs: [&mut dyn FnMut(); N]) -> [f64; N] {
    let runs = jobs.each_mut().map(|job| {
        let start = Instant::now();
        (1_u32..).find(|_| (job(), start.elapsed() >= BATCH).1).unwrap_or(1)
    });
    let (mut samples, mut order) = ([(); N].map(|()| Vec::new()), Vec::from_iter(0..N));
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..ROUNDS {
        // A job finds the caches as the one before it left them.
        rng.shuffle(&mut order);
        for &job in &order {
            let start = Instant::now();
            (0..runs[job]).for_each(|_| jobs[job]());
            samples[job].push(start.elapsed().as_secs_f64() * 1e6 / f64::from(runs[job]));
        }
    }
    samples.map(|mut samples| *samples.select_nth_unstable_by(ROUNDS / 4, f64::total_cmp).1)
}
