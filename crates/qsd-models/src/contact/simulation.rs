//! Simulation of the contact process in constant time for each event, by rejection sampling.
//!
//! The degrees in a bucket differ by less than a factor of two. An infected site attempts
//! infections as if it had its bucket's largest degree, and an attempt along an edge that does not
//! exist, or on an infected site, is rejected. A state takes four bytes and one bit for each site.

use std::convert::Infallible;

use qsd_core::rand::{Rng, RngExt};
use qsd_core::{Fate, Process, Random, Time};

use super::graph::DegreeBucket;
use super::model::{Contact, VARIABLE_NAME};

const WORD_BITS: usize = u64::BITS as usize;
/// A state has one `u32` and one flag for each site.
const STATE_BITS_PER_SITE: usize = u32::BITS as usize + 1;
/// A state has one `u64` count and one extra `u32` for each bucket.
const STATE_BYTES_PER_BUCKET: usize = size_of::<u64>() + size_of::<u32>();

/// The infected sites of a simulated contact process.
#[derive(Clone, Debug)]
pub struct ContactState {
    /// One bit for each site.
    flags: Vec<u64>,
    /// The infected sites of each bucket, from [`DegreeBucket::offset`].
    infected_sites: Vec<u32>,
    /// The number of infected sites in each bucket.
    bucket_counts: Vec<u64>,
    infected_count: u64,
    /// The sum of [`DegreeBucket::max_degree`] over the infected sites.
    degree_sum: u64,
}

impl ContactState {
    /// Returns whether `site` is infected.
    pub fn is_infected(&self, site: usize) -> bool {
        self.flags[site / WORD_BITS] >> (site % WORD_BITS) & 1 == 1
    }

    /// Returns one bit for each site, from the least significant bit of the first word.
    pub fn as_words(&self) -> &[u64] {
        &self.flags
    }
}

/// A uniform integer, and the random bits that it did not use.
struct BoundedSample {
    value: u64,
    unused_bits: u64,
}

/// Maps `random_bits` to a uniform integer below `bound`, by one multiplication.
#[inline(always)]
fn sample_below(random_bits: u64, bound: u64) -> BoundedSample {
    let product = u128::from(random_bits) * u128::from(bound);
    BoundedSample { value: (product >> WORD_BITS) as u64, unused_bits: product as u64 }
}

/// Converts `count` through `i64`, which takes one instruction where `u64` takes several.
#[inline(always)]
fn convert_count(count: u64) -> f64 {
    count as i64 as f64
}

impl Contact {
    /// Returns the state with the sites for which `is_infected` holds, or `None` if there are none.
    pub(super) fn build_state(&self, is_infected: impl Fn(usize) -> bool) -> Option<ContactState> {
        let site_count = self.get_site_count();
        let buckets = &self.graph.buckets;
        let mut state = ContactState {
            flags: vec![0; site_count.div_ceil(WORD_BITS)],
            infected_sites: vec![0; site_count + buckets.len()],
            bucket_counts: vec![0; buckets.len()],
            infected_count: 0,
            degree_sum: 0,
        };
        for (bucket_index, bucket) in buckets.iter().enumerate() {
            for &site in &bucket.sites {
                if is_infected(site as usize) {
                    self.infect_site(&mut state, site as usize, bucket_index);
                }
            }
        }
        (state.infected_count > 0).then_some(state)
    }

    /// Infects `site` unless it is already infected, without a branch.
    #[inline(always)]
    fn infect_site(&self, state: &mut ContactState, site: usize, bucket_index: usize) {
        let bucket = &self.graph.buckets[bucket_index];
        let word = &mut state.flags[site / WORD_BITS];
        let increment = !*word >> (site % WORD_BITS) & 1;
        *word |= 1 << (site % WORD_BITS);
        let bucket_count = &mut state.bucket_counts[bucket_index];
        state.infected_sites[bucket.offset + *bucket_count as usize] = site as u32;
        *bucket_count += increment;
        state.infected_count += increment;
        state.degree_sum += increment * bucket.max_degree;
    }

    /// Samples a bucket index in proportion to its infected count times `get_weight`. Those
    /// products must sum to `total_weight`.
    #[inline(always)]
    fn sample_bucket(
        &self,
        state: &ContactState,
        total_weight: u64,
        get_weight: impl Fn(&DegreeBucket) -> u64,
        random: &mut Random,
    ) -> usize {
        if self.graph.buckets.len() == 1 {
            return 0;
        }
        let threshold = sample_below(random.next_u64(), total_weight).value;
        let mut cumulative_weight = 0;
        let mut bucket_index = 0;
        for (bucket, count) in self.graph.buckets.iter().zip(&state.bucket_counts) {
            cumulative_weight += count * get_weight(bucket);
            bucket_index += usize::from(cumulative_weight <= threshold);
        }
        bucket_index
    }

    #[inline(always)]
    fn get_attempt_rate(&self, state: &ContactState) -> f64 {
        self.rates.infection * convert_count(state.degree_sum)
    }

    #[inline(always)]
    fn attempt_infection(&self, state: &mut ContactState, random: &mut Random) {
        let bucket_index =
            self.sample_bucket(state, state.degree_sum, |bucket| bucket.max_degree, random);
        let bucket = &self.graph.buckets[bucket_index];
        let sample = sample_below(random.next_u64(), state.bucket_counts[bucket_index]);
        let site = state.infected_sites[bucket.offset + sample.value as usize];
        let edge_index = sample_below(sample.unused_bits, bucket.max_degree).value as usize;
        if let Some(&target) = self.graph.get_neighbors(site as usize).get(edge_index) {
            self.infect_site(state, target.get_site(), target.get_bucket_index());
        }
    }

    #[inline(always)]
    fn recover_random_site(&self, state: &mut ContactState, random: &mut Random) {
        let bucket_index = self.sample_bucket(state, state.infected_count, |_| 1, random);
        let bucket = &self.graph.buckets[bucket_index];
        let count = state.bucket_counts[bucket_index];
        let index = bucket.offset + sample_below(random.next_u64(), count).value as usize;
        let site = state.infected_sites[index] as usize;
        state.infected_sites[index] = state.infected_sites[bucket.offset + count as usize - 1];
        state.flags[site / WORD_BITS] ^= 1 << (site % WORD_BITS);
        state.bucket_counts[bucket_index] -= 1;
        state.infected_count -= 1;
        state.degree_sum -= bucket.max_degree;
    }
}

impl Process for Contact {
    type State = ContactState;
    type Error = Infallible;

    fn time(&self) -> Time {
        Time::Continuous
    }

    fn variables(&self) -> Vec<String> {
        vec![VARIABLE_NAME.to_owned()]
    }

    fn start(&self, _: &mut Random) -> Result<ContactState, Infallible> {
        let state = self.build_state(|site| self.is_initially_infected(site));
        Ok(state.expect("the start state has an infected site"))
    }

    #[inline(always)]
    fn rate(&self, state: &ContactState) -> f64 {
        self.rates.recovery * convert_count(state.infected_count) + self.get_attempt_rate(state)
    }

    #[inline(always)]
    fn step(&self, state: &mut ContactState, random: &mut Random) -> Result<Fate, Infallible> {
        if random.random::<f64>() * self.rate(state) < self.get_attempt_rate(state) {
            self.attempt_infection(state, random);
            return Ok(Fate::Survives);
        }
        self.recover_random_site(state, random);
        Ok(if state.infected_count == 0 { Fate::Absorbed } else { Fate::Survives })
    }

    #[inline]
    fn observe(&self, state: &ContactState, values: &mut [f64]) {
        values[0] = state.infected_count as f64;
    }

    fn get_state_bytes(&self) -> usize {
        size_of::<ContactState>()
            + STATE_BITS_PER_SITE * self.get_site_count() / 8
            + STATE_BYTES_PER_BUCKET * self.graph.buckets.len()
    }
}
