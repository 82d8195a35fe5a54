//! Aggregation over metastable sets (Takahashi 1975).
//!
//! The aggregated chain has one state for each metastable set. It is small, so elimination solves
//! it accurately, and its QSD gives the probability that each set must have.

use std::borrow::Cow;

use qsd_core::{Chain, CommunicatingClasses, Time, Wide};

use super::balance::BalanceEquations;
use super::basins::Basins;
use crate::class::{ClassSolution, IrreducibleClass};
use crate::options::Options;
use crate::result::OperationCounts;

/// The largest number of metastable sets that are aggregated.
const MAX_SETS: usize = 3000;
/// A rate between two sets must exceed this, or underflow may have affected it.
const MIN_AGGREGATED_RATE: f64 = 1e-290;
/// The QSD of the aggregated chain must have a smaller relative error than this.
const MAX_AGGREGATED_ERROR: f64 = 1e-10;
/// The smallest factor by which one step scales a set, which keeps the unknowns in range.
const MIN_SCALE: f64 = 1e-50;
/// The largest such factor.
const MAX_SCALE: f64 = 1e50;

/// A transition between two metastable sets.
#[derive(Clone, Copy, Debug)]
struct Crossing {
    source: u32,
    target: u32,
    weight: Wide,
}

/// A partition of the states of a class into metastable sets.
#[derive(Debug)]
pub(super) struct MetastablePartition {
    set_count: usize,
    /// The set of each state; empty if there is one set.
    set_indices: Vec<u32>,
    crossings: Vec<Crossing>,
}

impl MetastablePartition {
    /// Returns the metastable sets of `iterate`, or `None` if there are more than [`MAX_SETS`].
    pub(super) fn from_iterate(
        equations: &mut BalanceEquations,
        iterate: &[f64],
    ) -> Option<MetastablePartition> {
        let basins = Basins::from_iterate(equations, iterate);
        let roots: Vec<u32> = basins.iter_roots().collect();
        let set_count = roots.len();
        tracing::debug!(set_count, "metastable sets");
        if set_count > MAX_SETS {
            return None;
        }
        if set_count == 1 {
            return Some(MetastablePartition {
                set_count,
                set_indices: Vec::new(),
                crossings: Vec::new(),
            });
        }
        let find_set_index = |root: &u32| roots.partition_point(|other| other < root) as u32;
        let set_indices: Vec<u32> = basins.get_state_roots().iter().map(find_set_index).collect();
        let crossings = list_crossings(equations, &set_indices);
        Some(MetastablePartition { set_count, set_indices, crossings })
    }

    pub(super) fn get_set_count(&self) -> usize {
        self.set_count
    }

    /// Returns the factor by which each set of `iterate` must be scaled for the sets to be in
    /// balance, and adds the operations to `operation_counts`. Returns `None` if the aggregated
    /// chain cannot be solved accurately in the range of `f64`.
    pub(super) fn compute_balancing_scales(
        &self,
        equations: &BalanceEquations,
        iterate: &[f64],
        operation_counts: &mut OperationCounts,
    ) -> Option<Vec<f64>> {
        if self.set_count == 1 {
            return Some(vec![1.0]);
        }
        let (chain, set_masses) = self.build_aggregated_chain(equations, iterate)?;
        let solution = solve_aggregated_chain(&chain)?;
        *operation_counts += solution.operation_counts;
        let total_mass: Wide = set_masses.iter().copied().sum();
        let compute_scale = |(&probability, mass): (&Wide, Wide)| {
            (probability * total_mass / mass).to_f64().clamp(MIN_SCALE, MAX_SCALE)
        };
        Some(solution.left_vector.iter().zip(set_masses).map(compute_scale).collect())
    }

    /// Multiplies each entry of `iterate` by the entry of `scales` for its set.
    pub(super) fn apply_scales(&self, scales: &[f64], iterate: &mut [f64]) {
        for (value, &set_index) in iterate.iter_mut().zip(&self.set_indices) {
            *value *= scales[set_index as usize];
        }
    }

    /// Returns the chain between the sets, each weighted internally by `iterate`, and the mass of
    /// each set. Returns `None` if a rate is not finite.
    fn build_aggregated_chain(
        &self,
        equations: &BalanceEquations,
        iterate: &[f64],
    ) -> Option<(Chain, Vec<Wide>)> {
        let get_mass = |state: usize| Wide::from_parts(iterate[state], equations.exponents[state]);
        let mut set_masses = vec![Wide::ZERO; self.set_count];
        let mut absorption_fluxes = vec![Wide::ZERO; self.set_count];
        for (state, &set_index) in self.set_indices.iter().enumerate() {
            set_masses[set_index as usize] += get_mass(state);
            if equations.exits[state] > 0.0 {
                absorption_fluxes[set_index as usize] += get_mass(state) * equations.exits[state];
            }
        }
        let mut transitions = Vec::with_capacity(self.crossings.len());
        for &Crossing { source, target, weight } in &self.crossings {
            let source_set = self.set_indices[source as usize] as usize;
            let target_set = self.set_indices[target as usize] as usize;
            let rate = get_mass(source as usize) * weight / set_masses[source_set];
            transitions.push((source_set, target_set, rate.to_f64()));
        }
        let fluxes_and_masses = absorption_fluxes.iter().zip(&set_masses);
        let exits = fluxes_and_masses.map(|(&flux, &mass)| (flux / mass).to_f64()).collect();
        let chain = Chain::from_moves(Time::Continuous, transitions, exits).ok()?;
        Some((chain, set_masses))
    }
}

/// Returns the transitions of `equations` between states with different `set_indices`.
fn list_crossings(equations: &mut BalanceEquations, set_indices: &[u32]) -> Vec<Crossing> {
    let BalanceEquations { schedule, outflows, exponents, .. } = equations;
    let strip_crossings = schedule.fold_transitions(
        |_| Vec::new(),
        |crossings, source, target, coefficient| {
            if set_indices[source] != set_indices[target] {
                let exponent = exponents[target] - exponents[source];
                let weight = Wide::from_parts(*coefficient, exponent) * outflows[target];
                crossings.push(Crossing { source: source as u32, target: target as u32, weight });
            }
        },
    );
    strip_crossings.concat()
}

/// Solves `chain` by elimination. Returns `None` if underflow has removed or may have affected a
/// rate, or if the solution is inaccurate.
fn solve_aggregated_chain(chain: &Chain) -> Option<ClassSolution> {
    let transitions = chain.get_transitions();
    let is_irreducible = transitions.get_values().iter().all(|&rate| rate > MIN_AGGREGATED_RATE)
        && CommunicatingClasses::from_transitions(transitions).get_class_count() == 1;
    if !is_irreducible {
        return None;
    }
    let class = IrreducibleClass::new(Cow::Borrowed(transitions), chain.get_exits().into());
    let options = Options { tolerance: 0.0, ..Options::default() };
    let class_plan = class.create_plan(&options).ok()?;
    let solution = class.solve_by_elimination(&class_plan, &options);
    (solution.converged && solution.error < MAX_AGGREGATED_ERROR).then_some(solution)
}
