//! Stepping in `f64`. It is several times faster than stepping in [`Wide`], and as accurate
//! relative to the surviving mass, but tiny probabilities underflow.

use qsd_core::Wide;

use super::operators::ChainOperators;

/// The smallest surviving fraction, since the last normalization, at which the steps are accurate.
const MIN_SURVIVAL: f64 = 1e-4;
/// In discrete time, the distribution is normalized after this many steps.
const NORMALIZATION_INTERVAL: usize = 16;

/// Returns the distribution after `duration` from `start`, or `None` if too little mass survives.
/// The entries for absorbing states are not meaningful.
pub(super) fn advance_by_plain_steps(
    operators: &ChainOperators,
    start: &[Wide],
    duration: Wide,
) -> Option<Vec<Wide>> {
    let stepper = operators.get_stepper();
    let step_counts = stepper.compute_step_counts(duration);
    let mut scale = operators.sum_surviving_mass(start);
    let mut masses: Vec<f64> = start.iter().map(|&mass| (mass / scale).to_f64()).collect();
    operators.clear_absorbing_states(&mut masses);
    let mut scratch_buffer = Vec::new();
    // The truncation of the Poisson weights is accurate only if the overall survival is large, so
    // continuous time does not normalize.
    let is_discrete = operators.is_discrete();
    for step_count in 1..=step_counts.min_count {
        stepper.apply_step(&mut masses, &mut scratch_buffer);
        if is_discrete && step_count % NORMALIZATION_INTERVAL == 0 {
            operators.clear_absorbing_states(&mut masses);
            let survival = sum_sufficient_mass(operators, &masses)?;
            for mass in &mut masses {
                *mass /= survival;
            }
            scale *= Wide::from(survival);
        }
    }
    let mut sums = vec![0.0; start.len()];
    for probability in step_counts.probabilities {
        for (sum, mass) in sums.iter_mut().zip(&masses) {
            *sum += probability * mass;
        }
        stepper.apply_step(&mut masses, &mut scratch_buffer);
    }
    sum_sufficient_mass(operators, &sums)?;
    Some(sums.into_iter().map(|mass| scale * mass).collect())
}

/// Returns the surviving mass of `masses` if it exceeds [`MIN_SURVIVAL`].
fn sum_sufficient_mass(operators: &ChainOperators, masses: &[f64]) -> Option<f64> {
    let survival = operators.sum_surviving_mass(masses);
    (survival > MIN_SURVIVAL).then_some(survival)
}

/// The survival probability after each step from one initial distribution.
#[derive(Default)]
pub(super) struct SteppedSurvival {
    /// The distribution after the latest step.
    distribution: Vec<f64>,
    /// The surviving mass after 0, 1, 2, … steps.
    survivals: Vec<f64>,
}

impl SteppedSurvival {
    /// Returns the number of step counts whose survival is cached.
    pub(super) fn get_cached_count(&self) -> usize {
        self.survivals.len()
    }

    /// Returns the survival probability at `time`. `start` must be the same in every call.
    pub(super) fn compute_survival(
        &mut self,
        operators: &ChainOperators,
        start: &[Wide],
        time: Wide,
    ) -> f64 {
        let stepper = operators.get_stepper();
        let step_counts = stepper.compute_step_counts(time);
        if self.survivals.is_empty() {
            self.distribution = start.iter().map(|mass| mass.to_f64()).collect();
            self.survivals.push(operators.sum_surviving_mass(&self.distribution));
        }
        let mut scratch_buffer = Vec::new();
        while self.survivals.len() <= step_counts.get_max_count() {
            stepper.apply_step(&mut self.distribution, &mut scratch_buffer);
            self.survivals.push(operators.sum_surviving_mass(&self.distribution));
        }
        let terms = self.survivals[step_counts.min_count..].iter().zip(step_counts.probabilities);
        terms.map(|(survival, probability)| survival * probability).sum()
    }
}
