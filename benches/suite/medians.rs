//! For the benchmarks that Criterion's ten samples would keep busy for a quarter of an hour.

use std::time::Instant;

/// They alternate.
pub const RUNS: usize = 3;

pub fn is_asked_for(group: &str) -> bool {
    std::env::args().skip(1).filter(|it| it != "--bench").all(|filter| group.contains(&filter))
}

/// With the seconds that it took.
pub fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64())
}

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
