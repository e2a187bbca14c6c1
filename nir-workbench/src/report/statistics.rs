//! Statistics of samples that are given as values with their counts.

use std::f64::consts::FRAC_PI_2;

use serde::Serialize;

/// Below this many values, no confidence interval is given.
const INTERVAL_VALUES: u64 = 4;

/// Where the values of a sample lie.
#[derive(Debug, PartialEq, Serialize)]
pub struct Statistics {
    /// The least.
    pub min: f64,
    /// The greatest.
    pub max: f64,
    /// The arithmetic mean.
    pub mean: f64,
    /// The middle value, or the mean of the middle two.
    pub median: f64,
    /// The 95% confidence interval of the mean, by Student's t.
    pub interval: Option<[f64; 2]>,
}

impl Statistics {
    /// `None` if there are no values.
    pub(super) fn of(sample: impl Iterator<Item = (f64, u64)>) -> Option<Statistics> {
        let mut sample: Vec<(f64, u64)> = sample.collect();
        sample.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (min, max) = (sample.first()?.0, sample.last()?.0);
        let size: u64 = sample.iter().map(|&(_, count)| count).sum();
        let sum = |term: &dyn Fn(f64) -> f64| sample.iter().map(|&(it, count)| term(it) * count as f64).sum::<f64>();
        let mean = sum(&|value| value) / size as f64;
        let nth = |index: u64| {
            let mut values = sample.iter().flat_map(|&(value, count)| std::iter::repeat_n(value, count as usize));
            values.nth(index as usize).unwrap_or(max)
        };
        let interval = (size >= INTERVAL_VALUES).then(|| {
            let variance = sum(&|value| (value - mean).powi(2)) / (size - 1) as f64;
            let radius = critical_t(size - 1) * (variance / size as f64).sqrt();
            [mean - radius, mean + radius]
        });
        Some(Statistics { min, max, mean, median: (nth((size - 1) / 2) + nth(size / 2)) / 2.0, interval })
    }
}

/// The `t` for which 95% of Student's distribution lies between `-t` and `t`.
fn critical_t(freedom: u64) -> f64 {
    let (mut low, mut high) = (0.0, FRAC_PI_2);
    for _ in 0..50 {
        let angle = (low + high) / 2.0;
        *(if central_share(angle, freedom) < 0.95 { &mut low } else { &mut high }) = angle;
    }
    low.tan() * (freedom as f64).sqrt()
}

/// The share within `±√freedom · tan(angle)`. For a whole `freedom` it is a finite series in the angle's cosine.
fn central_share(angle: f64, freedom: u64) -> f64 {
    let (sine, cosine) = angle.sin_cos();
    let is_odd = freedom % 2 == 1;
    let (mut term, mut series) = (if is_odd { cosine } else { 1.0 }, 0.0);
    for power in (freedom % 2..freedom - 1).step_by(2) {
        series += term;
        term *= cosine * cosine * (power + 1) as f64 / (power + 2) as f64;
    }
    if is_odd { (angle + sine * series) / FRAC_PI_2 } else { sine * series }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_are_those_of_the_tables() {
        for (freedom, t) in [(1, 12.706), (2, 4.303), (3, 3.182), (4, 2.776), (9, 2.262), (30, 2.042), (99999, 1.960)] {
            assert!((critical_t(freedom) - t).abs() < 0.0005, "{freedom}: {}", critical_t(freedom));
        }
    }

    #[test]
    fn counts_weigh_the_values() {
        let of = |sample: &[(f64, u64)]| Statistics::of(sample.iter().copied());
        assert_eq!(of(&[]), None);
        let odd = Statistics { min: 1.0, max: 7.0, mean: 3.0, median: 1.0, interval: None };
        assert_eq!(of(&[(7.0, 1), (1.0, 2)]), Some(odd));
        let even = of(&[(2.0, 1), (1.0, 2), (8.0, 1)]).unwrap();
        assert_eq!((even.mean, even.median), (3.0, 1.5));
        // The variance is 34 / 3, so the radius is 3.1824 * √(34 / 12).
        let [low, high] = even.interval.unwrap();
        assert!((low + 2.3569).abs() < 0.001 && (high - 8.3569).abs() < 0.001, "{low} {high}");
    }
}
