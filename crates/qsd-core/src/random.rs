//! Reproducible random streams.

/// The seed of every stochastic method, unless one is given.
pub const DEFAULT_SEED: u64 = 1;

/// The random number generator of every method.
pub type Random = rand_pcg::Pcg64Mcg;

/// Returns the generator of run `run_index` under `seed`.
///
/// Each run has its own stream, so results do not depend on the assignment of runs to threads.
pub fn stream(seed: u64, run_index: u64) -> Random {
    let high_word = mix_bits(mix_bits(seed) ^ run_index);
    let low_word = mix_bits(high_word ^ seed);
    Random::new(u128::from(high_word) << 64 | u128::from(low_word))
}

/// Returns the SplitMix64 output for the state `value`, which decorrelates consecutive seeds.
fn mix_bits(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}
