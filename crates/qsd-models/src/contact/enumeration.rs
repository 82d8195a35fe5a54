//! Enumeration of the states of a contact process, as bit masks of the infected sites.

use qsd_core::{Chain, SparseMatrixBuilder, Time};

use super::model::{Contact, ContactRates, VARIABLE_NAME};
use crate::states::States;

/// The largest number of sites `n` whose `2^n − 1` states can be enumerated.
pub const MAX_ENUMERATED_SITES: usize = 26;

/// Returns the indices of the set bits of `mask`, in increasing order.
fn iter_bits_ascending(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit_index = (mask != 0).then(|| mask.trailing_zeros())?;
        mask ^= 1 << bit_index;
        Some(bit_index as usize)
    })
}

/// Returns the indices of the set bits of `mask`, in decreasing order.
fn iter_bits_descending(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit_index = mask.checked_ilog2()?;
        mask ^= 1 << bit_index;
        Some(bit_index as usize)
    })
}

impl Contact {
    /// Returns the chain and the variable `infected` in each of its states, or `None` above
    /// [`MAX_ENUMERATED_SITES`]. Bit `j` of `state + 1` is set if site `j` is infected.
    pub fn enumerate_states(&self) -> Option<(Chain, States)> {
        let site_count = self.get_site_count();
        if site_count > MAX_ENUMERATED_SITES {
            return None;
        }
        let ContactRates { infection, recovery } = self.rates;
        let state_count = (1usize << site_count) - 1;
        let all_sites_mask = state_count as u32;
        let build_neighbor_mask = |site: usize| {
            self.graph.get_neighbors(site).iter().map(|neighbor| 1u32 << neighbor.get_site()).sum()
        };
        let neighbor_masks: Vec<u32> = (0..site_count).map(build_neighbor_mask).collect();
        let mut transitions =
            SparseMatrixBuilder::with_capacity(state_count, state_count * site_count);
        let mut exits = vec![0.0; state_count];
        for infected_mask in 1..=all_sites_mask {
            let state = infected_mask as usize - 1;
            // The order of the sites makes the targets increase.
            if infected_mask.is_power_of_two() {
                exits[state] = recovery;
            } else {
                for site in iter_bits_descending(infected_mask) {
                    transitions.push_entry(state - (1 << site), recovery);
                }
            }
            for site in iter_bits_ascending(!infected_mask & all_sites_mask) {
                let infected_neighbor_count = (infected_mask & neighbor_masks[site]).count_ones();
                let rate = infection * f64::from(infected_neighbor_count);
                if rate > 0.0 {
                    transitions.push_entry(state + (1 << site), rate);
                }
            }
            transitions.finish_row();
        }
        let chain = Chain::new(Time::Continuous, transitions.into_matrix(), exits)
            .expect("the rates were validated");
        Some((chain, Contact::build_enumerated_states(site_count)))
    }

    /// Returns the states of [`enumerate_states`](Self::enumerate_states) for `site_count` sites.
    pub fn build_enumerated_states(site_count: usize) -> States {
        let infected_counts =
            (1..1u32 << site_count).map(|infected_mask| infected_mask.count_ones() as i32);
        States::new(vec![VARIABLE_NAME.to_owned()], infected_counts.collect())
    }
}
