//! The options of policy gradient training, and their defaults for a network size.

/// Networks with at most this many bits get more updates, larger batches and a larger step size.
const MAX_SMALL_NETWORK_BITS: usize = 40;
/// The default `walker_weight` up to [`BASE_WALKER_WEIGHT_BITS`] bits.
const BASE_WALKER_WEIGHT: f64 = 0.005;
/// Above this bit count, the default `walker_weight` grows with the square root of the count.
const BASE_WALKER_WEIGHT_BITS: f64 = 20.0;
/// The default `walker_event_count` is the squared bit count divided by this.
const SQUARED_BITS_PER_WALKER_EVENT: f64 = 10.0;
/// The lower limit of the default `walker_event_count`.
const MIN_WALKER_EVENT_COUNT: f64 = 100.0;

/// The options of [`PolicyGradient`](crate::PolicyGradient).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PolicyGradientOptions {
    /// The number of updates, over which the step size decreases linearly to zero.
    pub update_count: u64,
    /// The number of samples per update, rounded up to a multiple of 8. There is one walker for
    /// every 8 samples.
    pub batch_size: usize,
    /// Adam's step size before warm-up and decay are applied.
    pub max_step_size: f64,
    /// The weight of the walkers' distribution in the target.
    pub walker_weight: f64,
    /// The approximate number of events that each walker simulates per update.
    pub walker_event_count: f64,
    /// The seed of the random streams.
    pub seed: u64,
}

impl PolicyGradientOptions {
    /// Returns the default options for a distribution on `bit_count` bits. Larger systems relax
    /// more slowly, so their walkers get a larger weight and more events.
    pub fn from_bit_count(bit_count: usize) -> PolicyGradientOptions {
        let is_small = bit_count <= MAX_SMALL_NETWORK_BITS;
        let relative_size = (bit_count as f64 / BASE_WALKER_WEIGHT_BITS).max(1.0);
        let event_count = bit_count.pow(2) as f64 / SQUARED_BITS_PER_WALKER_EVENT;
        PolicyGradientOptions {
            update_count: if is_small { 9000 } else { 5000 },
            batch_size: if is_small { 512 } else { 256 },
            max_step_size: if is_small { 0.015 } else { 0.01 },
            walker_weight: BASE_WALKER_WEIGHT * relative_size.sqrt(),
            walker_event_count: event_count.max(MIN_WALKER_EVENT_COUNT),
            seed: qsd_core::DEFAULT_SEED,
        }
    }

    /// Returns the options with the smallest `update_count` that uses `sample_count` samples.
    ///
    /// # Panics
    /// Panics if `batch_size` is 0.
    pub fn with_sample_budget(self, sample_count: u64) -> PolicyGradientOptions {
        let update_count = sample_count.div_ceil(self.batch_size as u64);
        PolicyGradientOptions { update_count, ..self }
    }
}
