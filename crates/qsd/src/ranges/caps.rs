//! How far each variable of a population is enumerated, and how many states that may give.

use qsd_core::Chain;
use qsd_load::{Bound, Listed, ModelDiagnostic, StateNames};
use qsd_models::{Enumeration, MAX_VARIABLE_VALUE, ModelError, ModelErrorKind, Population, States};

use crate::enumeration::{BlockingBound, EnumeratedModel, EnumerationPurpose, EnumerationRequest};
use crate::error::Error;
use crate::method::MethodName;

/// The state limit of a model that states all its bounds, and of one that does not.
const MAX_BOUNDED_STATES: usize = 50_000_000;
const MAX_UNBOUNDED_STATES: usize = 12_000_000;
/// Each growth of a range is a solve, so labeling an unbounded model has its limit divided by this.
const UNBOUNDED_LABELING_DIVISOR: usize = 8;
/// A model whose drift diverges is still accepted if it has at most this many reachable states.
const MAX_DIVERGENT_STATES: usize = 1_000_000;
/// If the box of ranges has more cells than this, `auto` has the lower state limit below: a model
/// that passes it nearly always passes the higher one too, after allocating gigabytes.
const HUGE_BOX_CELLS: f64 = 5e11;
const MAX_HUGE_BOX_STATES: usize = 4_000_000;
/// A bounded model with fewer cells than this always fits, so the free memory is not queried.
const MAX_UNCHECKED_CELLS: f64 = 1e5;
/// The approximate peak memory of enumeration.
const BYTES_PER_STATE: u64 = 250;
/// A cap that must include an attractor grows to this multiple of the attractor's distance.
const ATTRACTOR_MARGIN_FACTOR: f64 = 1.25;
/// Without caps, the unbounded variables share this many bits of a state's key, up to 30 each.
const UNCAPPED_KEY_BITS: usize = 100;
const MAX_UNCAPPED_VARIABLE_BITS: usize = 30;

pub(super) struct Caps<'a> {
    pub(super) population: &'a Population,
    /// Each variable's `max`, or its current cap.
    pub(super) values: Vec<i32>,
    unbounded_variables: Vec<usize>,
    max_states: usize,
    locate_error: &'a dyn Fn(ModelError) -> Error,
    request: &'a EnumerationRequest<'a>,
}

pub(super) fn create_listed(chain: Chain, states: States, start: usize) -> Listed {
    Listed { start: Some(start), ..Listed::new(chain, StateNames::from_variables(states)) }
}

/// Returns how far the first cap lies past the start. With many variables, small ranges multiply.
fn select_initial_margin(unbounded_count: usize) -> i32 {
    match unbounded_count {
        0..=2 => 32,
        3 => 12,
        _ => 4,
    }
}

fn compute_state_limit(request: &EnumerationRequest, is_bounded: bool, cell_count: f64) -> usize {
    let is_auto = request.options.method.get_name() == MethodName::Auto;
    let max_states = match request.purpose {
        EnumerationPurpose::Labeling { max_states } if is_bounded => max_states,
        EnumerationPurpose::Labeling { max_states } => max_states / UNBOUNDED_LABELING_DIVISOR,
        _ if is_auto && cell_count > HUGE_BOX_CELLS => MAX_HUGE_BOX_STATES,
        _ if is_bounded => MAX_BOUNDED_STATES,
        _ => MAX_UNBOUNDED_STATES,
    };
    if is_bounded && cell_count < MAX_UNCHECKED_CELLS {
        return max_states;
    }
    let available_bytes = request.context.get_available_bytes();
    (max_states as u64).min(available_bytes / BYTES_PER_STATE) as usize
}

impl<'a> Caps<'a> {
    /// Returns caps a little past the start, and past the states that `request` names.
    pub(super) fn new(
        population: &'a Population,
        locate_error: &'a dyn Fn(ModelError) -> Error,
        request: &'a EnumerationRequest<'a>,
    ) -> Caps<'a> {
        let max_values = population.get_max_values();
        let variables = 0..max_values.len();
        let unbounded_variables: Vec<usize> =
            variables.clone().filter(|&index| max_values[index].is_none()).collect();
        let margin = select_initial_margin(unbounded_variables.len());
        let labels = request.absorbing_labels.iter().chain(request.get_targets());
        let named_states: Vec<Vec<i32>> =
            labels.filter_map(|label| population.parse_label(label)).collect();
        let select_initial_cap = |index: usize| {
            let named_values = named_states.iter().map(|values| values[index]);
            let largest = named_values.fold(population.get_start_state()[index], i32::max);
            largest.saturating_add(margin).min(MAX_VARIABLE_VALUE)
        };
        let values: Vec<i32> = variables
            .map(|index| max_values[index].unwrap_or_else(|| select_initial_cap(index)))
            .collect();
        let widths = values
            .iter()
            .zip(population.get_min_values())
            .map(|(&cap, &min)| f64::from(cap - min) + 1.0);
        let max_states =
            compute_state_limit(request, unbounded_variables.is_empty(), widths.product());
        Caps { population, values, unbounded_variables, max_states, locate_error, request }
    }

    /// Enumerates the states within the caps.
    pub(super) fn enumerate_states(&self) -> Result<Enumeration, Error> {
        let create_size_error = |kind: &ModelErrorKind| {
            let widest =
                self.unbounded_variables.iter().max_by_key(|&&variable| self.values[variable]);
            let cause = match widest {
                Some(&variable) => self
                    .create_unbounded_error(
                        variable,
                        "needs a range with too many states to enumerate",
                    )
                    .to_string(),
                None if self.max_states < MAX_HUGE_BOX_STATES => {
                    format!("{kind} in the memory that is available")
                }
                None => kind.to_string(),
            };
            Error::TooManyStates { cause }
        };
        let enumeration = self.enumerate_within_limit(self.max_states, create_size_error)?;
        tracing::info!(caps = ?self.values, states = enumeration.chain.states(), "enumerated");
        Ok(enumeration)
    }

    /// Returns the variables without a `max` whose cap blocked a transition.
    pub(super) fn find_capped_variables(&self, enumeration: &Enumeration) -> Vec<usize> {
        let is_capped = |&variable: &usize| !enumeration.capped_states[variable].is_empty();
        self.unbounded_variables.iter().copied().filter(is_capped).collect()
    }

    /// Enumerates a model in which the drift of `variable` diverges. That succeeds if a conservation
    /// law keeps the chain from the states where it does.
    pub(super) fn enumerate_without_caps(&mut self, variable: usize) -> Result<Enumeration, Error> {
        let bit_count =
            (UNCAPPED_KEY_BITS / self.unbounded_variables.len()).min(MAX_UNCAPPED_VARIABLE_BITS);
        for &index in &self.unbounded_variables {
            self.values[index] = self.values[index].max(MAX_VARIABLE_VALUE.min(1 << bit_count));
        }
        let cause = "grows without bound on average, so the model explodes or never settles";
        let create_error = || self.create_unbounded_error(variable, cause);
        let enumeration = self
            .enumerate_within_limit(self.max_states.min(MAX_DIVERGENT_STATES), |_| {
                create_error()
            })?;
        if self.find_capped_variables(&enumeration).is_empty() {
            Ok(enumeration)
        } else {
            Err(create_error())
        }
    }

    /// Refuses a model that is never absorbed within the caps, but might be within larger ones.
    pub(super) fn check_no_absorption_beyond(&self) -> Result<(), Error> {
        let cause = "decides absorption, which may lie beyond any range that was tried";
        match self
            .unbounded_variables
            .iter()
            .find(|&&variable| self.population.affects_absorption(variable))
        {
            Some(&variable) => Err(self.create_unbounded_error(variable, cause)),
            None => Ok(()),
        }
    }

    fn enumerate_within_limit(
        &self,
        max_states: usize,
        create_size_error: impl Fn(&ModelErrorKind) -> Error,
    ) -> Result<Enumeration, Error> {
        self.request.context.check_interrupt()?;
        let result = match self.request.context.cache {
            Some(cache) => cache.enumerate_population(self.population, &self.values, max_states),
            None => self.population.list(&self.values, max_states),
        };
        result.map_err(|error| match error.kind {
            ModelErrorKind::TooManyStates { .. } | ModelErrorKind::RangesTooWide => {
                create_size_error(&error.kind)
            }
            _ => (self.locate_error)(error),
        })
    }

    fn create_unbounded_error(&self, variable: usize, cause: &'static str) -> Error {
        Error::UnboundedVariable {
            variable: self.population.get_variable_names()[variable].clone(),
            cause,
        }
    }

    fn compute_distance_from_min(&self, variable: usize, value: impl Into<f64>) -> f64 {
        value.into() - f64::from(self.population.get_min_values()[variable])
    }

    pub(super) fn grow_by_factor(&mut self, variables: &[usize], factor: f64) -> Result<(), Error> {
        for &variable in variables {
            let cap = self.values[variable];
            if cap == MAX_VARIABLE_VALUE {
                return Err(self.create_unbounded_error(variable, "does not settle below 1e9"));
            }
            // The range must grow by a whole increment, or it would include no new state.
            let max_increment = f64::from(self.population.get_max_increment(variable));
            let growth =
                (self.compute_distance_from_min(variable, cap) * (factor - 1.0)).max(max_increment);
            self.values[variable] =
                ((f64::from(cap) + growth.ceil()) as i32).min(MAX_VARIABLE_VALUE);
        }
        Ok(())
    }

    /// Grows the caps of the `capped` variables to include an `attractor` of the mean drift.
    pub(super) fn grow_past(&mut self, capped: &[usize], attractor: &[f64]) -> Result<(), Error> {
        let is_exceeded =
            |&variable: &usize| attractor[variable] > f64::from(self.values[variable]);
        let exceeded: Vec<usize> = capped.iter().copied().filter(is_exceeded).collect();
        for &variable in if exceeded.is_empty() { capped } else { &exceeded } {
            let ratio = self.compute_distance_from_min(variable, attractor[variable])
                / self.compute_distance_from_min(variable, self.values[variable]);
            self.grow_by_factor(&[variable], ATTRACTOR_MARGIN_FACTOR * ratio.max(1.0))?;
        }
        Ok(())
    }

    /// Returns the accepted `enumeration`, with diagnostics on how far it goes.
    pub(super) fn build_enumerated_model(&self, enumeration: Enumeration) -> EnumeratedModel {
        let capped = self.find_capped_variables(&enumeration);
        let names = self.population.get_variable_names();
        let Enumeration {
            chain,
            states,
            start_index,
            capped_states,
            floored_states,
            absorbing_states,
            ..
        } = enumeration;
        let mut blocking_bounds = Vec::new();
        for (index, name) in names.iter().enumerate() {
            for (bound, blocked) in
                [(Bound::Max, &capped_states[index]), (Bound::Min, &floored_states[index])]
            {
                let is_stated = bound == Bound::Min || !capped.contains(&index);
                if is_stated && !blocked.is_empty() {
                    blocking_bounds.push(BlockingBound {
                        variable: name.clone(),
                        bound,
                        states: states.select_states(blocked),
                    });
                }
            }
        }
        let summary = ModelDiagnostic::PopulationEnumerated {
            state_count: chain.states(),
            start: states.label(start_index),
        };
        let mut listed = create_listed(chain, states, start_index);
        listed.diagnostics.push(summary);
        let is_truncated = !capped.is_empty();
        if is_truncated {
            let caps =
                capped.iter().map(|&index| (names[index].clone(), self.values[index])).collect();
            let is_from_start = self.request.is_for_analysis();
            listed.diagnostics.push(ModelDiagnostic::RangesCapped { caps, is_from_start });
        }
        EnumeratedModel {
            listed,
            blocking_bounds,
            is_truncated,
            solution: None,
            absorbing_states: Some(absorbing_states),
        }
    }
}
