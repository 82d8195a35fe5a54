//! The definition of a contact process: its graph, rates, start state and state labels.

use qsd_core::BitString;

use super::graph::Graph;
use crate::error::{ParameterError, validate_parameter};

/// The name of the process's only variable, the number of infected sites.
pub(super) const VARIABLE_NAME: &str = "infected";
/// The rates must be below this, so that their sum over any graph is finite.
const MAX_RATE: f64 = 1e200;

/// The rates of a [`Contact`] process.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ContactRates {
    /// The rate at which an infected site infects each susceptible neighbour.
    pub infection: f64,
    /// The rate at which an infected site recovers.
    pub recovery: f64,
}

impl ContactRates {
    fn validate_ranges(self) -> Result<(), ParameterError> {
        let ContactRates { infection, recovery } = self;
        let is_infection_valid = (0.0..MAX_RATE).contains(&infection);
        let is_recovery_valid = recovery > 0.0 && recovery < MAX_RATE;
        validate_parameter(
            is_infection_valid,
            "infection",
            "at least 0 and below 1e200",
            infection,
        )?;
        validate_parameter(is_recovery_valid, "recovery", "positive and below 1e200", recovery)
    }
}

/// The contact process on a graph, which is absorbed when no site is infected.
///
/// As a [`Process`](qsd_core::Process) it starts by default with every site infected, and its
/// variable is `infected`. As [`Arrivals`](qsd_core::Arrivals) it has one bit for each site, and so
/// at most [`BitString::MAX_LENGTH`] sites.
#[derive(Clone, Debug, PartialEq)]
pub struct Contact {
    pub(super) graph: Graph,
    pub(super) rates: ContactRates,
    /// Whether each site is infected in the start state; `None` if all are.
    start_flags: Option<Vec<bool>>,
}

impl Contact {
    /// Creates the process on the sites `0..site_count` with undirected `edges`. Self-loops and
    /// duplicate edges, in either direction, are ignored.
    ///
    /// # Errors
    /// Returns an error if `site_count` is 0 or above [`MAX_SITES`](crate::MAX_SITES), if an edge
    /// has a site outside that range, or if [`with_rates`](Self::with_rates) rejects the rates.
    pub fn new(
        site_count: usize,
        edges: impl Iterator<Item = (usize, usize)> + Clone,
        infection: f64,
        recovery: f64,
    ) -> Result<Contact, ParameterError> {
        let graph = Graph::new(site_count, edges)?;
        let rates = ContactRates { infection, recovery };
        rates.validate_ranges()?;
        Ok(Contact { graph, rates, start_flags: None })
    }

    /// Creates the process on a periodic lattice with `side_lengths`. One side gives a ring.
    ///
    /// # Errors
    /// Returns the errors of [`new`](Self::new).
    pub fn from_lattice(
        side_lengths: &[usize],
        infection: f64,
        recovery: f64,
    ) -> Result<Contact, ParameterError> {
        let multiply_lengths =
            |lengths: &[usize]| lengths.iter().copied().fold(1, usize::saturating_mul);
        let site_count = multiply_lengths(side_lengths);
        let edges = side_lengths.iter().enumerate().flat_map(|(axis, &length)| {
            let stride = multiply_lengths(&side_lengths[..axis]);
            (0..site_count).map(move |site| {
                let is_on_boundary = site / stride % length + 1 == length;
                let wraparound = if is_on_boundary { length * stride } else { 0 };
                (site, site + stride - wraparound)
            })
        });
        Contact::new(site_count, edges, infection, recovery)
    }

    /// Returns the infection and recovery rates.
    pub fn get_rates(&self) -> ContactRates {
        self.rates
    }

    /// Returns the process on the same graph with other `rates`.
    ///
    /// # Errors
    /// Returns an error unless the infection rate is at least 0, the recovery rate is positive,
    /// and both are below `1e200`.
    pub fn with_rates(self, rates: ContactRates) -> Result<Contact, ParameterError> {
        rates.validate_ranges()?;
        Ok(Contact { rates, ..self })
    }

    /// Returns the process with the start state `label`, or `None` unless the label has a 0 or a 1
    /// for each site and at least one 1.
    pub fn with_start_label(self, label: &str) -> Option<Contact> {
        let start_flags = Contact::parse_label(label, self.get_site_count())?;
        start_flags.contains(&true).then_some(Contact { start_flags: Some(start_flags), ..self })
    }

    /// Returns the process with exactly `sites` infected in the start state.
    ///
    /// # Panics
    /// Panics if `sites` is empty or contains an index that is not a site.
    pub fn with_infected_sites(self, sites: &[u32]) -> Contact {
        assert!(!sites.is_empty(), "sites must not be empty");
        let mut start_flags = vec![false; self.get_site_count()];
        for &site in sites {
            start_flags[site as usize] = true;
        }
        Contact { start_flags: start_flags.contains(&false).then_some(start_flags), ..self }
    }

    pub(super) fn is_initially_infected(&self, site: usize) -> bool {
        self.start_flags.as_ref().is_none_or(|flags| flags[site])
    }

    /// Returns whether each site is infected in `label`, or `None` unless the label has a 0 or a 1
    /// for each of `site_count` sites.
    pub fn parse_label(label: &str, site_count: usize) -> Option<Vec<bool>> {
        let parse_flag = |character: char| character.to_digit(2).map(|digit| digit == 1);
        let flags: Vec<bool> = label.trim().chars().map(parse_flag).collect::<Option<_>>()?;
        (flags.len() == site_count).then_some(flags)
    }

    /// Returns the label of `state`, which has one bit for each of `site_count` sites.
    pub fn format_label(state: &BitString, site_count: usize) -> String {
        (0..site_count).map(|site| if state.get_bit(site) { '1' } else { '0' }).collect()
    }

    /// Returns the number of sites.
    pub fn get_site_count(&self) -> usize {
        self.graph.get_site_count()
    }

    /// Returns the number of distinct undirected edges.
    pub fn get_edge_count(&self) -> usize {
        self.graph.get_edge_count()
    }

    /// Returns the shortest-path distance between each pair of sites, or the number of sites for a
    /// pair with no path.
    pub fn compute_distances(&self) -> Vec<Vec<u32>> {
        let site_count = self.get_site_count();
        let compute_row = |source: usize| {
            let mut distances = vec![site_count as u32; site_count];
            distances[source] = 0;
            self.graph.search_breadth_first(source, |site, neighbor| {
                let is_shorter = distances[site] + 1 < distances[neighbor];
                if is_shorter {
                    distances[neighbor] = distances[site] + 1;
                }
                is_shorter
            });
            distances
        };
        (0..site_count).map(compute_row).collect()
    }
}
