//! Gives each combination of integer keys a place in a table, so that a lookup needs no hash and no comparison.

use multiversion::multiversion;

use super::keys::Keys;

/// The place of keys that lie outside the table.
const NOWHERE: u32 = u32::MAX;

pub(super) struct Grid {
    axes: Vec<Axis>,
    pub places: usize,
}

/// Values at even steps, as whole seconds are among times.
#[derive(Clone, Copy)]
struct Axis {
    lowest: i64,
    /// Of the step's odd part, modulo 2^64.
    inverse: u64,
    /// How often two divides the step.
    twos: u32,
    last_place: u64,
}

impl Grid {
    /// `None` if the table would not be worth its memory.
    pub fn of(keys: &Keys) -> Option<Self> {
        let axis = |values: &[i64]| Axis::of(|| keys.valid_rows().map(|row| values[row]));
        let axes: Vec<_> = keys.integers()?.into_iter().map(axis).collect::<Option<_>>()?;
        let places =
            axes.iter().try_fold(1_u64, |all, axis| all.checked_mul(axis.last_place.checked_add(1)?))?;
        let rows = keys.len() as u64;
        let most = (32 * rows + (1 << 16)).min((1 << 20).max(4 * rows)).min(NOWHERE.into());
        (places <= most).then_some(Self { axes, places: places as usize })
    }

    /// The lowest value, if there is one key, and a place is the distance from that.
    pub fn start(&self) -> Option<i64> {
        if let [Axis { lowest, inverse: 1, twos: 0, .. }] = self.axes[..] { Some(lowest) } else { None }
    }

    /// That of a row with a NULL means nothing.
    pub fn places_of(&self, keys: &Keys) -> Vec<u32> {
        let Some(columns) = keys.integers() else { return vec![NOWHERE; keys.len()] };
        let mut places = vec![0; keys.len()];
        self.axes.iter().zip(columns).for_each(|(&axis, values)| add_axis(&mut places, axis, values));
        places
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512bw+avx512dq", "x86_64+avx2"))]
fn add_axis(places: &mut [u32], axis: Axis, values: &[i64]) {
    let length = u64::from(axis.last_place as u32 + 1);
    for (place, &value) in places.iter_mut().zip(values) {
        *place = (u64::from(*place) * length + u64::from(axis.place(value))).min(NOWHERE.into()) as u32;
    }
}

impl Axis {
    fn of<I: Iterator<Item = i64>>(values: impl Fn() -> I) -> Option<Self> {
        let bounds = values().map(|value| (value, value));
        let (lowest, highest) = bounds.reduce(|(low, high), (value, _)| (low.min(value), high.max(value)))?;
        let mut step = highest.abs_diff(lowest).max(1);
        for value in values() {
            let mut rest = value.abs_diff(lowest) % step;
            while rest > 0 {
                (step, rest) = (rest, step % rest);
            }
            if step == 1 {
                break;
            }
        }
        let twos = step.trailing_zeros();
        let odd = step >> twos;
        // Newton's method doubles the right bits each time, and starts with three.
        let inverse = (0..5).fold(odd, |it, _| it.wrapping_mul(2_u64.wrapping_sub(odd.wrapping_mul(it))));
        Some(Self { lowest, inverse, twos, last_place: highest.abs_diff(lowest) / step })
    }

    /// This divides a multiple of the step exactly. Being one to one, it takes any other number past all of those.
    #[inline(always)]
    fn place(self, value: i64) -> u32 {
        let place =
            (value.wrapping_sub(self.lowest) as u64).wrapping_mul(self.inverse).rotate_right(self.twos);
        std::hint::select_unpredictable(place <= self.last_place, place as u32, NOWHERE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_values_at_the_steps_have_places() {
        for (lowest, step) in
            [(0_i64, 1_i64), (-70, 7), (5, 1_000_000), (i64::MIN, 3 << 60), (i64::MAX - 16, 4)]
        {
            let values = [3, 0, 4].map(|place| (i128::from(lowest) + place * i128::from(step)) as i64);
            let axis = Axis::of(|| values.into_iter()).unwrap();
            for (place, beside) in (-2..7_i128).flat_map(|place| (-3..=3).map(move |beside| (place, beside)))
            {
                let value = (i128::from(lowest) + place * i128::from(step) + beside) as i64;
                let expected =
                    (0..5).find(|&it| i128::from(lowest) + i128::from(it) * i128::from(step) == value.into());
                assert_eq!(axis.place(value), expected.unwrap_or(NOWHERE), "{value} at steps of {step}");
            }
        }
    }
}
