//! The search for how far to enumerate a population model's variables that have no `max`.
//!
//! A cap grows while the boundary states hold probability. It is accepted once a further growth
//! changes neither the decay rate nor any mean or variance, and the mean drift from far outside
//! leads back inside. A stable result alone proves nothing, since a longer-lived metastable set may
//! lie beyond.
//!
//! An analysis also follows the chain from its start, and a first outbreak can go far beyond the
//! QSD's support. There the caps then grow until that path stays inside.

mod caps;
mod limit;

use qsd_core::Wide;
use qsd_exact::Resolvent;
use qsd_load::Listed;
use qsd_models::{DriftOutcome, Enumeration, ModelError, Population};

use self::caps::{Caps, create_listed};
use self::limit::LimitDistribution;
use crate::enumeration::{EnumeratedModel, EnumerationPurpose, EnumerationRequest};
use crate::error::Error;
use crate::options::SolveOptions;
use crate::solvers::exact::build_exact_options;

/// The factor by which a range grows while its boundary holds probability.
const GROWTH_FACTOR: f64 = 1.6;
/// The factor by which it grows to confirm that the result no longer changes.
const CONFIRMATION_FACTOR: f64 = 1.15;
/// The factor by which it grows while the chain has no QSD, since an exit may lie beyond it.
const EXIT_SEARCH_FACTOR: f64 = 2.0;
/// That search ends at this many states.
const MAX_EXIT_SEARCH_STATES: usize = 20_000;
/// A boundary is negligible if its probability is below the tolerance divided by this.
const BOUNDARY_TOLERANCE_DIVISOR: f64 = 100.0;
/// A result whose error falls as the inverse square of the range has about three more changes of
/// the last size to come, so its error is at most this multiple of that change.
const REMAINING_CHANGE_FACTOR: f64 = 4.0;
/// The time in a target state is stable within this multiple of the tolerance, or this floor.
const TARGET_TOLERANCE_FACTOR: f64 = 10.0;
const MIN_TARGET_TOLERANCE: f64 = 1e-11;

pub(crate) struct RangeSearch<'a> {
    caps: Caps<'a>,
    request: &'a EnumerationRequest<'a>,
}

impl<'a> RangeSearch<'a> {
    pub(crate) fn new(
        population: &'a Population,
        locate_error: &'a dyn Fn(ModelError) -> Error,
        request: &'a EnumerationRequest<'a>,
    ) -> RangeSearch<'a> {
        RangeSearch { caps: Caps::new(population, locate_error, request), request }
    }

    pub(crate) fn enumerate_states(mut self) -> Result<EnumeratedModel, Error> {
        let (mut enumeration, mut limit) = self.cover_limit_distribution()?;
        if let Some(limit) = limit.take_if(|_| self.request.is_for_analysis()) {
            enumeration =
                self.cover_paths_from_start(enumeration, &limit.find_most_probable_state())?;
            enumeration = self.cover_targets(enumeration)?;
        }
        let solution = limit.and_then(LimitDistribution::into_exact_solution);
        Ok(EnumeratedModel { solution, ..self.caps.build_enumerated_model(enumeration) })
    }

    /// Returns an enumeration that holds the long-run distribution, with that distribution unless
    /// no cap was reached.
    fn cover_limit_distribution(
        &mut self,
    ) -> Result<(Enumeration, Option<LimitDistribution>), Error> {
        let population = self.caps.population;
        let tolerance = self.request.options.tolerance;
        let mut center: Vec<f64> =
            population.get_start_state().iter().copied().map(f64::from).collect();
        let mut previous_summary = None;
        loop {
            let enumeration = self.caps.enumerate_states()?;
            let capped = self.caps.find_capped_variables(&enumeration);
            if capped.is_empty() {
                return Ok((enumeration, None));
            }
            match population.probe_drift(&self.caps.values, &capped, &center) {
                DriftOutcome::Returns => {}
                DriftOutcome::Diverges(variable) => {
                    return Ok((self.caps.enumerate_without_caps(variable)?, None));
                }
                DriftOutcome::ReachesAttractor(attractor) => {
                    self.caps.grow_past(&capped, &attractor)?;
                    previous_summary = None;
                    continue;
                }
            }
            // Only a solve that may be the last needs the spectral gap.
            let may_be_last =
                previous_summary.is_some() && self.request.purpose == EnumerationPurpose::Solution;
            let gap = if may_be_last { self.request.options.gap } else { Some(false) };
            let Some(mut limit) =
                self.compute_limit(&enumeration, &SolveOptions { gap, ..*self.request.options })?
            else {
                self.caps.grow_by_factor(&capped, EXIT_SEARCH_FACTOR)?;
                continue;
            };
            let summary = limit.compute_summary(self.request.get_targets());
            let has_probable_boundary = |&variable: &usize| {
                let boundary =
                    enumeration.states.select_states(&enumeration.capped_states[variable]);
                limit.sum_probability(&boundary).to_f64() > tolerance / BOUNDARY_TOLERANCE_DIVISOR
            };
            let too_narrow: Vec<usize> =
                capped.iter().copied().filter(has_probable_boundary).collect();
            center = summary.collect_means();
            if !too_narrow.is_empty() {
                self.caps.grow_by_factor(&too_narrow, GROWTH_FACTOR)?;
                previous_summary = None;
            } else if let Some(previous) = &previous_summary
                && let Some(change) = summary.find_negligible_change(previous, tolerance)
                && population.probe_drift(&self.caps.values, &capped, &center)
                    == DriftOutcome::Returns
            {
                if change > tolerance {
                    limit.add_truncation_error(REMAINING_CHANGE_FACTOR * change);
                }
                return Ok((enumeration, Some(limit)));
            } else {
                self.caps.grow_by_factor(&capped, CONFIRMATION_FACTOR)?;
                previous_summary = Some(summary);
            }
        }
    }

    /// Returns the long-run distribution on `enumeration`; `None` if it has none, but a larger one
    /// may.
    fn compute_limit(
        &self,
        enumeration: &Enumeration,
        options: &SolveOptions,
    ) -> Result<Option<LimitDistribution>, Error> {
        let context = self.request.context;
        match LimitDistribution::from_qsd(self.build_listed(enumeration)?, options, context) {
            Err(
                error @ (Error::NoExit | Error::ClosedClass(_) | Error::BoundedAbsorptionTime(_)),
            ) => {
                if enumeration.chain.states() < MAX_EXIT_SEARCH_STATES {
                    return Ok(None);
                }
                if !self.request.is_for_analysis() {
                    return Err(error);
                }
                self.caps.check_no_absorption_beyond()?;
                LimitDistribution::from_stationary(
                    self.build_listed(enumeration)?,
                    options,
                    context,
                )
                .map(Some)
            }
            result => result.map(Some),
        }
    }

    /// Grows `enumeration` until the chain almost never meets its boundary before it is absorbed or
    /// reaches the state `mode`, after which the long-run distribution's own range is enough.
    fn cover_paths_from_start(
        &mut self,
        mut enumeration: Enumeration,
        mode: &[i32],
    ) -> Result<Enumeration, Error> {
        loop {
            let mut stopped = self.build_listed(&enumeration)?;
            stopped.chain.make_absorbing(enumeration.states.find_by_values(mode).as_slice());
            let times = self.compute_expected_times(&stopped)?;
            // The mean number of visits bounds the probability of any visit.
            let is_boundary_visited = |&variable: &usize| {
                let boundary =
                    enumeration.capped_states[variable].iter().map(|&state| state as usize);
                let visits: Wide =
                    boundary.map(|state| times[state] * stopped.chain.get_outflow(state)).sum();
                visits.to_f64() > self.request.options.tolerance
            };
            let mut too_narrow = self.caps.find_capped_variables(&enumeration);
            too_narrow.retain(is_boundary_visited);
            if too_narrow.is_empty() {
                return Ok(enumeration);
            }
            self.caps.grow_by_factor(&too_narrow, GROWTH_FACTOR)?;
            enumeration = self.caps.enumerate_states()?;
        }
    }

    /// Grows `enumeration` until that no longer changes the time spent in any target. The most
    /// probable path to a rare one may pass a boundary that is otherwise never met.
    fn cover_targets(&mut self, mut enumeration: Enumeration) -> Result<Enumeration, Error> {
        let targets = self.request.get_targets();
        let tolerance =
            (TARGET_TOLERANCE_FACTOR * self.request.options.tolerance).max(MIN_TARGET_TOLERANCE);
        let mut previous_times: Option<Vec<Wide>> = None;
        loop {
            let capped = self.caps.find_capped_variables(&enumeration);
            if targets.is_empty() || capped.is_empty() {
                return Ok(enumeration);
            }
            let times = self.compute_expected_times(&self.build_listed(&enumeration)?)?;
            let get_time = |label: &String| {
                enumeration.states.find_by_label(label).map_or(Wide::ZERO, |state| times[state])
            };
            let target_times: Vec<Wide> = targets.iter().map(get_time).collect();
            if let Some(previous_times) = previous_times
                && target_times
                    .iter()
                    .zip(previous_times)
                    .all(|(time, previous)| time.relative_error(previous) <= tolerance)
            {
                return Ok(enumeration);
            }
            self.caps.grow_by_factor(&capped, CONFIRMATION_FACTOR)?;
            enumeration = self.caps.enumerate_states()?;
            previous_times = Some(target_times);
        }
    }

    /// Returns the expected time in each state, from the start.
    fn compute_expected_times(&self, listed: &Listed) -> Result<Vec<Wide>, Error> {
        let start =
            (0..listed.chain.states()).map(|state| f64::from(Some(state) == listed.start).into());
        let options = build_exact_options(listed, self.request.options, self.request.context);
        Ok(Resolvent::new(&listed.chain, &options).solve_left(start.collect())?)
    }

    /// Returns `enumeration` with labels. An absorbing label outside it is left for a larger one.
    fn build_listed(&self, enumeration: &Enumeration) -> Result<Listed, Error> {
        let mut listed = create_listed(
            enumeration.chain.clone(),
            enumeration.states.clone(),
            enumeration.start_index,
        );
        let mut labels = self.request.absorbing_labels.to_vec();
        labels.retain(|label| enumeration.states.find_by_label(label).is_some());
        listed.make_absorbing(&labels)?;
        Ok(listed)
    }
}
