//! Selection of the longest-lived connected component of a contact process's graph.
//!
//! Components are absorbed independently, so the QSD is that of the component with the least decay
//! rate. A simulation of the whole graph would not observe the extinction of the others.

use qsd_core::{Chain, Time, Wide};

use super::model::{Contact, ContactRates};

/// The largest number of components that are simulated to separate their decay rates.
const MAX_SIMULATED_COMPONENTS: usize = 8;
/// The bounding chains of larger components are not solved, because of their cost.
const MAX_BOUNDED_SITES: usize = 100_000;

/// Two birth–death chains on the number of infected sites of a connected component.
#[derive(Clone, Debug)]
pub struct BoundingChains {
    /// A chain whose decay rate is at most the component's.
    pub longer_lived: Chain,
    /// A chain whose decay rate is at least the component's.
    pub shorter_lived: Chain,
}

/// The result of [`Contact::simulate_longest_lived_component`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ComponentSimulation<T> {
    /// The result of the selected simulation.
    pub result: T,
    /// How the component was selected. It is `None` if no selection was necessary, or if `result`
    /// is a simulation that did not converge and so ended the selection.
    pub selection: Option<ComponentSelection>,
}

/// The outcome of comparing the decay rates of several components.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ComponentSelection {
    /// The number of components with an infected site in the start state.
    pub component_count: usize,
    /// The number of sites of the selected component.
    pub site_count: usize,
    /// The number of components that may be the longest-lived, including the selected one.
    pub candidate_count: usize,
}

impl ComponentSelection {
    /// Returns whether a component other than the selected one may be the longest-lived.
    pub fn is_ambiguous(&self) -> bool {
        self.candidate_count > 1
    }
}

/// A component that may be the longest-lived.
struct Candidate<T> {
    sites: Vec<u32>,
    min_decay_rate: Wide,
    max_decay_rate: Wide,
    /// The result of its simulation, once it has been simulated.
    result: Option<T>,
}

impl<T> Candidate<T> {
    /// Narrows the decay rate's bounds to `interval`, clamped to the current bounds.
    fn narrow_bounds(&mut self, interval: [Wide; 2]) {
        let [lower, upper] =
            interval.map(|bound| bound.max(self.min_decay_rate).min(self.max_decay_rate));
        self.min_decay_rate = lower;
        self.max_decay_rate = upper;
    }
}

/// Removes the candidates whose decay rate certainly exceeds that of another.
fn remove_dominated_candidates<T>(candidates: &mut Vec<Candidate<T>>) {
    let upper_bounds = candidates.iter().map(|candidate| candidate.max_decay_rate);
    let least_upper_bound = upper_bounds.reduce(Wide::min).unwrap_or_default();
    candidates.retain(|candidate| candidate.min_decay_rate <= least_upper_bound);
}

impl Contact {
    /// Returns the sites of each connected component that has an infected site in the start state.
    pub fn find_infected_components(&self) -> Vec<Vec<u32>> {
        let mut is_visited = vec![false; self.get_site_count()];
        let mut components = Vec::new();
        for source in 0..self.get_site_count() {
            if is_visited[source] || !self.is_initially_infected(source) {
                continue;
            }
            is_visited[source] = true;
            let mark_neighbor = |_, neighbor| !std::mem::replace(&mut is_visited[neighbor], true);
            components.push(self.graph.search_breadth_first(source, mark_neighbor));
        }
        components
    }

    /// Returns the chains that bound the decay rate of the connected component with `sites`.
    ///
    /// # Panics
    /// Panics if `sites` is empty or contains an index that is not a site.
    pub fn build_bounding_chains(&self, sites: &[u32]) -> BoundingChains {
        let site_count = sites.len();
        let mut degrees: Vec<usize> =
            sites.iter().map(|&site| self.graph.get_neighbors(site as usize).len()).collect();
        degrees.sort_unstable_by_key(|&degree| std::cmp::Reverse(degree));
        let min_degree = degrees[site_count - 1];
        let mut degree_sums = vec![0; site_count + 1];
        for (index, degree) in degrees.into_iter().enumerate() {
            degree_sums[index + 1] = degree_sums[index] + degree;
        }
        let edge_count = degree_sums[site_count] / 2;
        let bound_max_cut =
            |count: usize| degree_sums[count].min(count * (site_count - count)).min(edge_count);
        let bound_min_cut = |count: usize| (count * (min_degree + 1).saturating_sub(count)).max(1);
        BoundingChains {
            longer_lived: build_birth_death_chain(self.rates, site_count, bound_max_cut),
            shorter_lived: build_birth_death_chain(self.rates, site_count, bound_min_cut),
        }
    }

    /// Returns the result of `simulate` on the longest-lived component that is infected in the
    /// start state.
    ///
    /// `bound_decay_rate` returns a lower and an upper bound on the decay rate of one of the
    /// [`BoundingChains`]. Up to eight of the components that those bounds do not exclude are
    /// simulated, and `get_decay_rate_bounds` returns the confidence interval of such a simulation,
    /// or `None` if it did not converge.
    ///
    /// # Errors
    /// Returns the first error of `bound_decay_rate` or `simulate`.
    pub fn simulate_longest_lived_component<T, E>(
        &self,
        mut bound_decay_rate: impl FnMut(&Chain) -> Result<[Wide; 2], E>,
        mut simulate: impl FnMut(&Contact) -> Result<T, E>,
        get_decay_rate_bounds: impl Fn(&T) -> Option<[Wide; 2]>,
    ) -> Result<ComponentSimulation<T>, E> {
        let components = self.find_infected_components();
        let component_count = components.len();
        if component_count == 1 || self.rates.infection == 0.0 {
            return Ok(ComponentSimulation { result: simulate(self)?, selection: None });
        }
        let mut candidates = components
            .into_iter()
            .map(|sites| self.create_candidate(sites, &mut bound_decay_rate))
            .collect::<Result<Vec<_>, E>>()?;
        candidates.sort_by(|first, second| {
            first.min_decay_rate.log10().total_cmp(&second.min_decay_rate.log10())
        });
        remove_dominated_candidates(&mut candidates);

        let mut simulate_sites = |sites: &[u32]| simulate(&self.clone().with_infected_sites(sites));
        for _ in 0..MAX_SIMULATED_COMPONENTS {
            let next_candidate = candidates.iter_mut().find(|candidate| candidate.result.is_none());
            let Some(candidate) = next_candidate else {
                break;
            };
            let result = simulate_sites(&candidate.sites)?;
            let Some(interval) = get_decay_rate_bounds(&result) else {
                return Ok(ComponentSimulation { result, selection: None });
            };
            candidate.narrow_bounds(interval);
            candidate.result = Some(result);
            remove_dominated_candidates(&mut candidates);
        }

        let candidate_count = candidates.len();
        let Candidate { sites, result, .. } = candidates.swap_remove(0);
        let result = match result {
            Some(result) => result,
            None => simulate_sites(&sites)?,
        };
        let selection =
            ComponentSelection { component_count, site_count: sites.len(), candidate_count };
        Ok(ComponentSimulation { result, selection: Some(selection) })
    }

    fn create_candidate<T, E>(
        &self,
        sites: Vec<u32>,
        mut bound_decay_rate: impl FnMut(&Chain) -> Result<[Wide; 2], E>,
    ) -> Result<Candidate<T>, E> {
        if sites.len() > MAX_BOUNDED_SITES {
            let max_decay_rate = self.rates.recovery.into();
            return Ok(Candidate {
                sites,
                min_decay_rate: Wide::ZERO,
                max_decay_rate,
                result: None,
            });
        }
        let chains = self.build_bounding_chains(&sites);
        let [min_decay_rate, _] = bound_decay_rate(&chains.longer_lived)?;
        let [_, max_decay_rate] = bound_decay_rate(&chains.shorter_lived)?;
        Ok(Candidate { sites, min_decay_rate, max_decay_rate, result: None })
    }
}

/// Returns the chain on the number of infected sites among `site_count`, where
/// `get_cut_size(count)` is the number of edges that leave a set of `count ≤ site_count / 2` sites.
fn build_birth_death_chain(
    rates: ContactRates,
    site_count: usize,
    get_cut_size: impl Fn(usize) -> usize,
) -> Chain {
    let transitions = (1..site_count).flat_map(|count| {
        let infection_rate = rates.infection * get_cut_size(count.min(site_count - count)) as f64;
        let recovery_rate = rates.recovery * (count + 1) as f64;
        [(count - 1, count, infection_rate), (count, count - 1, recovery_rate)]
    });
    let mut exits = vec![0.0; site_count];
    exits[0] = rates.recovery;
    Chain::from_moves(Time::Continuous, transitions, exits).expect("the rates were validated")
}
