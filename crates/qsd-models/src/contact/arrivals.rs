//! The incoming transitions of a contact process's state, encoded with one bit for each site.

use qsd_core::{Arrivals, BitString, OutgoingWeights};

use super::model::{Contact, ContactRates};
use super::simulation::ContactState;

/// An incoming transition, which changes one site.
#[derive(Clone, Copy, Default)]
struct SiteTransition {
    site: u8,
    /// The number of infected neighbours for an infection, and 0 for a recovery.
    infector_count: u8,
}

impl Arrivals for Contact {
    type Code = BitString;
    type Scratch = ();

    fn encode_state(&self, state: &ContactState) -> BitString {
        (0..self.get_site_count()).map(|site| state.is_infected(site)).collect()
    }

    fn decode_state(&self, code: &BitString) -> Option<ContactState> {
        self.build_state(|site| code.get_bit(site))
    }

    fn create_scratch(&self) {}

    #[inline]
    fn visit_incoming_transitions(
        &self,
        _: &mut (),
        code: &BitString,
        mut visit_transition: impl FnMut(&BitString, f64),
    ) -> Option<OutgoingWeights> {
        let ContactRates { infection, recovery } = self.rates;
        let mut flags = [0u8; BitString::MAX_LENGTH];
        let flags = &mut flags[..self.get_site_count()];
        // Internal iteration compiles the loop over words and bits to two plain loops.
        code.iter_differing_indices(&BitString::default()).for_each(|site| flags[site] = 1);

        // The transitions are collected without branches, before `visit_transition` adds its own.
        let mut transitions = [SiteTransition::default(); BitString::MAX_LENGTH];
        let mut transition_count = 0;
        let mut infected_count = 0;
        let mut boundary_edge_count = 0;
        for (site, &flag) in flags.iter().enumerate() {
            let neighbors = self.graph.get_neighbors(site);
            let infected_neighbor_count: u8 =
                neighbors.iter().map(|neighbor| flags[neighbor.get_site()]).sum();
            infected_count += u32::from(flag);
            boundary_edge_count += u32::from((1 - flag) * infected_neighbor_count);
            transitions[transition_count] =
                SiteTransition { site: site as u8, infector_count: flag * infected_neighbor_count };
            transition_count += usize::from((flag == 0) | (infected_neighbor_count > 0));
        }
        if infected_count == 0 {
            return None;
        }
        for &SiteTransition { site, infector_count } in &transitions[..transition_count] {
            let rate =
                f64::from(infector_count) * infection + f64::from(infector_count == 0) * recovery;
            visit_transition(&code.with_flipped_bit(site.into()), rate);
        }
        Some(OutgoingWeights {
            outflow: recovery * f64::from(infected_count)
                + infection * f64::from(boundary_edge_count),
            exit: if infected_count == 1 { recovery } else { 0.0 },
        })
    }
}
