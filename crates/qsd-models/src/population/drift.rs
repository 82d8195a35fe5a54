//! Integration of the mean drift, to detect metastable sets outside a truncated or sampled region.
//!
//! The solution of a truncated chain can be stable under doubling of its caps and still be wrong,
//! if a longer-lived metastable set lies further out. Such a set is an attractor of the drift, and
//! captures a trajectory that starts beyond it.

use super::model::{MAX_VARIABLE_VALUE, Population};

/// The distances of the probes from a variable's `min`, as multiples of its truncated range.
const PROBE_DISTANCES: [f64; 7] = [1.5, 3.0, 8.0, 30.0, 300.0, 1e4, 1e6];
/// The largest initial value of a probe.
const MAX_PROBE_VALUE: f64 = MAX_VARIABLE_VALUE as f64 / 4.0;
/// With at most this many unbounded variables, every subset of them is probed.
const MAX_EXHAUSTIVE_VARIABLES: usize = 3;
/// The bulk of a distribution is within this many standard deviations, plus 1, of its mean.
const BULK_STANDARD_DEVIATIONS: f64 = 3.0;

/// The largest change of a variable in one step, relative to its distance from its `min` plus
/// [`STEP_SCALE_OFFSET`]. A narrower basin of attraction can be missed.
const MAX_RELATIVE_STEP: f64 = 0.01;
/// Keeps the step positive at a variable's `min`.
const STEP_SCALE_OFFSET: f64 = 10.0;
/// The drift is differentiated over the largest step divided by this.
const FINITE_DIFFERENCE_DIVISOR: f64 = 10.0;
/// A point is a fixed point if no variable changes by this fraction of its largest step.
const FIXED_POINT_TOLERANCE: f64 = 1e-6;
/// A trajectory that is still moving after this many steps is treated as a cycle.
const MAX_STEPS: usize = 20_000;
/// A trajectory diverges once a variable exceeds this.
const DIVERGENCE_THRESHOLD: f64 = 100.0 * MAX_VARIABLE_VALUE as f64;
/// Weights are clamped to this, so that an infinite weight does not make the drift NaN.
const MAX_WEIGHT: f64 = 1e300;

/// The long-run behaviour of trajectories of the mean drift.
#[derive(Clone, Debug, PartialEq)]
pub enum DriftOutcome {
    /// Every trajectory enters the target region or is absorbed.
    Returns,
    /// A trajectory reaches a fixed point or a cycle outside it, with these greatest values.
    ReachesAttractor(Vec<f64>),
    /// The variable with this index grows without bound.
    Diverges(usize),
}

impl Population {
    /// Integrates the drift from probes beyond `caps` in the `unbounded_variables`, until they are
    /// within `caps`. The other variables start at `center`, and at each end of their ranges.
    ///
    /// # Panics
    /// Panics unless `caps` and `center` have one entry for each variable.
    pub fn probe_drift(
        &self,
        caps: &[i32],
        unbounded_variables: &[usize],
        center: &[f64],
    ) -> DriftOutcome {
        let mut upper_bounds: Vec<f64> = caps.iter().copied().map(f64::from).collect();
        for &variable in unbounded_variables {
            upper_bounds[variable] = f64::INFINITY;
        }
        let is_within_caps = |point: &[f64]| {
            unbounded_variables.iter().all(|&variable| point[variable] <= f64::from(caps[variable]))
        };
        let mut integrator = DriftIntegrator::new(self, upper_bounds);
        let mut attractor_bounds: Option<Vec<f64>> = None;
        for probe in self.build_probes(caps, unbounded_variables, center) {
            match integrator.integrate_trajectory(probe, is_within_caps) {
                DriftOutcome::Returns => {}
                DriftOutcome::ReachesAttractor(point) => match &mut attractor_bounds {
                    Some(bounds) => update_max_values(bounds, &point),
                    None => attractor_bounds = Some(point),
                },
                divergence @ DriftOutcome::Diverges(_) => return divergence,
            }
        }
        attractor_bounds.map_or(DriftOutcome::Returns, DriftOutcome::ReachesAttractor)
    }

    /// Integrates the drift from the start state, until it is absorbed or `is_in_target` holds.
    pub fn follow_drift_from_start(&self, is_in_target: impl Fn(&[f64]) -> bool) -> DriftOutcome {
        let upper_bounds = self.build_widest_caps().into_iter().map(f64::from).collect();
        let start = self.start_state.iter().copied().map(f64::from).collect();
        DriftIntegrator::new(self, upper_bounds).integrate_trajectory(start, is_in_target)
    }

    /// Returns whether the drift from the start state is absorbed, or reaches the bulk of a
    /// distribution in which the variables have `means` and `variances`.
    pub fn is_drift_returning(&self, means: &[f64], variances: &[f64]) -> bool {
        let is_in_bulk = |point: &[f64]| {
            point.iter().zip(means).zip(variances).all(|((value, mean), variance)| {
                (value - mean).abs() <= BULK_STANDARD_DEVIATIONS * variance.sqrt() + 1.0
            })
        };
        self.follow_drift_from_start(is_in_bulk) == DriftOutcome::Returns
    }

    /// Returns whether the drift diverges or has an attractor beyond the region that a simulation
    /// visited, in the variables without a `max`. If so, the simulation may have missed the QSD.
    ///
    /// # Panics
    /// Panics unless each argument has one entry for each variable.
    pub fn has_distant_attractor(
        &self,
        means: &[f64],
        variances: &[f64],
        max_observed_values: &[i32],
    ) -> bool {
        let unbounded_variables: Vec<usize> = (0..self.variable_names.len())
            .filter(|&variable| self.max_values[variable].is_none())
            .collect();
        let mut caps = self.build_widest_caps();
        for &variable in &unbounded_variables {
            let cap = f64::from(max_observed_values[variable]) + variances[variable].sqrt() + 1.0;
            caps[variable] = cap.min(f64::from(MAX_VARIABLE_VALUE)) as i32;
        }
        !unbounded_variables.is_empty()
            && self.probe_drift(&caps, &unbounded_variables, means) != DriftOutcome::Returns
    }

    /// Returns the initial points of [`probe_drift`](Self::probe_drift), nearest first.
    fn build_probes(
        &self,
        caps: &[i32],
        unbounded_variables: &[usize],
        center: &[f64],
    ) -> Vec<Vec<f64>> {
        let mut base_points = vec![center.to_vec()];
        let has_other_variables =
            unbounded_variables.len() < caps.len() || unbounded_variables.len() > 1;
        if has_other_variables {
            let low_values = self.min_values.iter().zip(caps).map(|(min, &cap)| cap.min(min + 1));
            base_points.push(caps.iter().copied().map(f64::from).collect());
            base_points.push(low_values.map(f64::from).collect());
        }
        let subsets = select_probed_subsets(unbounded_variables);
        let mut probes = Vec::new();
        for distance in PROBE_DISTANCES {
            for subset in &subsets {
                for mut probe in base_points.iter().cloned() {
                    for &variable in subset {
                        let min = f64::from(self.min_values[variable]);
                        let range = f64::from(caps[variable]) - min;
                        probe[variable] = (min + distance * range).min(MAX_PROBE_VALUE);
                    }
                    probes.push(probe);
                }
            }
        }
        probes
    }
}

/// Returns every non-empty subset of a few `variables`, and otherwise each alone and all together.
fn select_probed_subsets(variables: &[usize]) -> Vec<Vec<usize>> {
    if variables.len() > MAX_EXHAUSTIVE_VARIABLES {
        let singletons = variables.iter().map(|&variable| vec![variable]);
        return singletons.chain([variables.to_vec()]).collect();
    }
    let select_subset = |mask: usize| {
        let indices = (0..variables.len()).filter(|index| mask >> index & 1 == 1);
        indices.map(|index| variables[index]).collect()
    };
    (1..1 << variables.len()).map(select_subset).collect()
}

fn update_max_values(max_values: &mut [f64], point: &[f64]) {
    for (max_value, &value) in max_values.iter_mut().zip(point) {
        *max_value = max_value.max(value);
    }
}

/// The linearisation of one variable's drift in that variable.
#[derive(Clone, Copy, Default)]
struct LocalDrift {
    /// The drift, or zero if a bound blocks it.
    velocity: f64,
    /// The negated derivative of the drift, or zero if that is negative.
    restoring_rate: f64,
    max_step: f64,
}

/// An adaptive Euler integrator. It is implicit in each variable's own restoring rate, so that a
/// stiff variable does not limit the step of the others.
struct DriftIntegrator<'a> {
    model: &'a Population,
    upper_bounds: Vec<f64>,
    weight_registers: Vec<f64>,
    condition_registers: Vec<f64>,
    local_drifts: Vec<LocalDrift>,
}

impl<'a> DriftIntegrator<'a> {
    fn new(model: &'a Population, upper_bounds: Vec<f64>) -> DriftIntegrator<'a> {
        DriftIntegrator {
            model,
            upper_bounds,
            weight_registers: model.weight_program.create_registers(),
            condition_registers: model.absorbing_condition.create_registers(),
            local_drifts: vec![LocalDrift::default(); model.variable_names.len()],
        }
    }

    fn integrate_trajectory(
        &mut self,
        mut point: Vec<f64>,
        is_in_target: impl Fn(&[f64]) -> bool,
    ) -> DriftOutcome {
        // The greatest values in the second half of the trajectory, which bound a cycle.
        let mut max_values = vec![f64::MIN; point.len()];
        for step in 0..MAX_STEPS {
            if is_in_target(&point) || self.is_absorbed(&point) {
                return DriftOutcome::Returns;
            }
            for variable in 0..point.len() {
                self.local_drifts[variable] = self.linearize_drift(&mut point, variable);
            }
            let has_changed = self.apply_step(&mut point);
            if let Some(variable) = point.iter().position(|&value| value > DIVERGENCE_THRESHOLD) {
                return DriftOutcome::Diverges(variable);
            }
            if !has_changed {
                return DriftOutcome::ReachesAttractor(point);
            }
            if step >= MAX_STEPS / 2 {
                update_max_values(&mut max_values, &point);
            }
        }
        DriftOutcome::ReachesAttractor(max_values)
    }

    fn is_absorbed(&mut self, point: &[f64]) -> bool {
        let state = point.iter().map(|value| value.round());
        self.model.absorbing_condition.compute_value(&mut self.condition_registers, state) != 0.0
    }

    /// Returns the expected change of `variable` in unit time at `point`.
    fn compute_drift(&mut self, point: &[f64], variable: usize) -> f64 {
        let registers = &mut self.weight_registers;
        self.model.weight_program.evaluate_registers(registers, point.iter().copied());
        let terms = self.model.transitions.iter().map(|transition| {
            // A weight such as `I * (N - I)` is negative at unreachable points.
            let weight = registers[transition.weight_register];
            let weight = if weight > 0.0 { weight.min(MAX_WEIGHT) } else { 0.0 };
            f64::from(transition.change[variable]) * weight
        });
        terms.sum()
    }

    /// Linearises the drift of `variable` by a finite difference. `point` is restored afterwards.
    fn linearize_drift(&mut self, point: &mut [f64], variable: usize) -> LocalDrift {
        let value = point[variable];
        let min = f64::from(self.model.min_values[variable]);
        let drift = self.compute_drift(point, variable);
        let max_step = MAX_RELATIVE_STEP * (value - min + STEP_SCALE_OFFSET);
        let is_blocked =
            if drift < 0.0 { value <= min } else { value >= self.upper_bounds[variable] };

        let perturbation = (max_step / FINITE_DIFFERENCE_DIVISOR).copysign(drift);
        point[variable] += perturbation;
        let perturbed_drift = self.compute_drift(point, variable);
        point[variable] = value;
        LocalDrift {
            velocity: if is_blocked { 0.0 } else { drift },
            restoring_rate: ((drift - perturbed_drift) / perturbation).max(0.0),
            max_step,
        }
    }

    /// Advances `point` by the longest time step within every variable's largest step. Returns
    /// `false` at a fixed point.
    fn apply_step(&self, point: &mut [f64]) -> bool {
        let inverse_time_step = self
            .local_drifts
            .iter()
            .map(|drift| drift.velocity.abs() / drift.max_step - drift.restoring_rate)
            .fold(0.0, f64::max);
        let mut has_changed = false;
        for (variable, drift) in self.local_drifts.iter().enumerate() {
            let change = if drift.velocity == 0.0 {
                0.0
            } else {
                drift.velocity / (inverse_time_step + drift.restoring_rate)
            };
            let min = f64::from(self.model.min_values[variable]);
            point[variable] = (point[variable] + change).clamp(min, self.upper_bounds[variable]);
            has_changed |= change.abs() > FIXED_POINT_TOLERANCE * drift.max_step;
        }
        has_changed
    }
}
