//! The identification of metastable sets from the fluxes of an iterate.
//!
//! A metastable set's largest flux is far above every flux across its boundary. Joining each state
//! to its neighbor along its largest flux gives *basins*, none of which spans such a boundary. Two
//! basins are merged if a flux between them is close to the smaller of their largest fluxes,
//! because Gauss–Seidel iteration then balances them quickly. The remaining basins are the
//! metastable sets.

use std::cmp::Reverse;

use super::balance::BalanceEquations;
use super::schedule::StripSchedule;

/// The base-2 logarithm of a flux plus a constant, in fixed point. The fractional part is the
/// leading bits of the significand, which is monotonic and close enough to the logarithm.
type LogFlux = i64;

/// The number of fractional bits of a [`LogFlux`].
const FRACTION_BITS: u32 = 20;
/// The number of stored bits in the significand of an `f64`.
const SIGNIFICAND_BITS: u32 = f64::MANTISSA_DIGITS - 1;
/// Basins stay separate if the flux between them is more than a factor 2⁵ below their largest
/// fluxes.
const MIN_BARRIER: LogFlux = 5 << FRACTION_BITS;

/// The transition with the largest flux into or out of a state.
#[derive(Clone, Copy)]
struct MaxFlux {
    log_flux: LogFlux,
    /// The state at its other end.
    neighbor: u32,
}

impl MaxFlux {
    const NONE: MaxFlux = MaxFlux { log_flux: LogFlux::MIN, neighbor: 0 };

    #[inline(always)]
    fn record_flux(&mut self, log_flux: LogFlux, neighbor: usize) {
        let candidate = MaxFlux { log_flux, neighbor: neighbor as u32 };
        *self = std::hint::select_unpredictable(log_flux > self.log_flux, candidate, *self);
    }
}

/// A flux between two states, or between the representatives of two basins.
#[derive(Clone, Copy)]
struct FluxEdge {
    log_flux: LogFlux,
    source: u32,
    target: u32,
}

/// The largest fluxes that the transitions into one strip contribute.
struct StripFluxes {
    first_state: usize,
    /// One for each state of the strip.
    max_fluxes: Vec<MaxFlux>,
    /// The transitions from other strips, which are not yet recorded for their sources.
    external_edges: Vec<FluxEdge>,
}

/// Returns the largest flux of each state. `compute_log_flux` receives a transition's source,
/// target and coefficient.
fn find_max_fluxes(
    schedule: &mut StripSchedule,
    compute_log_flux: impl Fn(usize, usize, f64) -> LogFlux + Sync,
) -> Vec<MaxFlux> {
    let mut strips = schedule.fold_transitions(
        |states| StripFluxes {
            first_state: states.start,
            max_fluxes: vec![MaxFlux::NONE; states.len()],
            external_edges: Vec::new(),
        },
        |strip, source, target, coefficient| {
            let log_flux = compute_log_flux(source, target, *coefficient);
            strip.max_fluxes[target - strip.first_state].record_flux(log_flux, source);
            if let Some(max_flux) = strip.max_fluxes.get_mut(source.wrapping_sub(strip.first_state))
            {
                max_flux.record_flux(log_flux, target);
            } else {
                let edge = FluxEdge { log_flux, source: source as u32, target: target as u32 };
                strip.external_edges.push(edge);
            }
        },
    );
    strips.sort_by_key(|strip| strip.first_state);
    let mut max_fluxes: Vec<MaxFlux> =
        strips.iter().flat_map(|strip| &strip.max_fluxes).copied().collect();
    for strip in &strips {
        for edge in &strip.external_edges {
            max_fluxes[edge.source as usize].record_flux(edge.log_flux, edge.target as usize);
        }
    }
    max_fluxes
}

/// A union–find structure on the states, in which the root of a basin has its largest flux.
pub(super) struct Basins {
    parents: Vec<u32>,
    /// The largest flux of each state.
    max_log_fluxes: Vec<LogFlux>,
}

impl Basins {
    /// Returns the metastable sets of `iterate`, with every state linked directly to its root.
    pub(super) fn from_iterate(equations: &mut BalanceEquations, iterate: &[f64]) -> Basins {
        let BalanceEquations { schedule, outflows, exponents, .. } = equations;
        let compute_log_flux = |source: usize, target: usize, coefficient: f64| {
            let scaled_flux = iterate[source] * coefficient * outflows[target];
            (scaled_flux.to_bits() >> (SIGNIFICAND_BITS - FRACTION_BITS)) as LogFlux
                + (exponents[target] << FRACTION_BITS)
        };
        let mut basins = Basins::from_max_fluxes(&find_max_fluxes(schedule, compute_log_flux));
        if basins.iter_roots().nth(1).is_some() {
            basins.merge_across_low_barriers(schedule, compute_log_flux);
        }
        basins
    }

    /// Returns the root of each basin, in increasing order.
    pub(super) fn iter_roots(&self) -> impl Iterator<Item = u32> {
        self.parents
            .iter()
            .zip(0..)
            .filter(|&(&parent, state)| parent == state)
            .map(|(_, state)| state)
    }

    /// Returns the root of each state's basin.
    pub(super) fn get_state_roots(&self) -> &[u32] {
        &self.parents
    }

    /// Returns the basins that result from joining each state to the neighbor in `max_fluxes`.
    fn from_max_fluxes(max_fluxes: &[MaxFlux]) -> Basins {
        let mut basins = Basins {
            parents: (0..max_fluxes.len() as u32).collect(),
            max_log_fluxes: max_fluxes.iter().map(|max_flux| max_flux.log_flux).collect(),
        };
        for (state, max_flux) in max_fluxes.iter().enumerate() {
            basins.merge_basins(state, max_flux.neighbor as usize);
        }
        basins.compress_paths();
        basins
    }

    /// Merges the basins that no barrier of [`MIN_BARRIER`] separates.
    fn merge_across_low_barriers(
        &mut self,
        schedule: &mut StripSchedule,
        compute_log_flux: impl Fn(usize, usize, f64) -> LogFlux + Sync,
    ) {
        let strip_edges = schedule.fold_transitions(
            |_| Vec::new(),
            |edges, source, target, coefficient| {
                let source_root = self.parents[source];
                let target_root = self.parents[target];
                if source_root != target_root {
                    let log_flux = compute_log_flux(source, target, *coefficient);
                    if self.is_low_barrier(log_flux, source_root as usize, target_root as usize) {
                        edges.push(FluxEdge { log_flux, source: source_root, target: target_root });
                    }
                }
            },
        );
        let mut edges = strip_edges.concat();
        drop(strip_edges);
        // The largest fluxes come first. Otherwise a set could extend over a barrier basin by
        // basin.
        edges.sort_unstable_by_key(|edge| Reverse(edge.log_flux));
        for edge in edges {
            let source_root = self.find_root(edge.source as usize);
            let target_root = self.find_root(edge.target as usize);
            if self.is_low_barrier(edge.log_flux, source_root, target_root) {
                self.merge_basins(source_root, target_root);
            }
        }
        self.compress_paths();
    }

    /// Returns whether `log_flux` between two basins is close to the smaller of their largest
    /// fluxes.
    #[inline]
    fn is_low_barrier(&self, log_flux: LogFlux, first_root: usize, second_root: usize) -> bool {
        log_flux + MIN_BARRIER
            >= self.max_log_fluxes[first_root].min(self.max_log_fluxes[second_root])
    }

    /// Returns the root of the basin of `state`, halving the path to it.
    fn find_root(&mut self, mut state: usize) -> usize {
        while self.parents[state] as usize != state {
            self.parents[state] = self.parents[self.parents[state] as usize];
            state = self.parents[state] as usize;
        }
        state
    }

    fn merge_basins(&mut self, first_state: usize, second_state: usize) {
        let first_root = self.find_root(first_state);
        let second_root = self.find_root(second_state);
        let get_rank = |root: usize| (self.max_log_fluxes[root], root);
        let (child, parent) = if get_rank(first_root) < get_rank(second_root) {
            (first_root, second_root)
        } else {
            (second_root, first_root)
        };
        self.parents[child] = parent as u32;
    }

    /// Links every state directly to its root.
    fn compress_paths(&mut self) {
        for state in 0..self.parents.len() {
            self.parents[state] = self.find_root(state) as u32;
        }
    }
}
