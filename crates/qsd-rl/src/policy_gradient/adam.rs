//! The Adam optimiser, in single precision.

/// The decay rate `β₁` of the running mean of the gradient.
const FIRST_MOMENT_DECAY: f32 = 0.9;
/// The decay rate `β₂` of the running mean of the squared gradient.
const SECOND_MOMENT_DECAY: f32 = 0.99;
/// Added at each update, so that the first moment of a zero gradient does not become subnormal.
const FIRST_MOMENT_OFFSET: f32 = 1e-30;
/// Added at each update, so that the second moment of a zero gradient is a valid divisor.
const SECOND_MOMENT_OFFSET: f32 = 1e-16;

/// The running moments of each component of the gradient.
pub(super) struct Adam {
    first_moments: Vec<f32>,
    second_moments: Vec<f32>,
}

impl Adam {
    /// Creates an optimiser for `parameter_count` parameters, with zero moments.
    pub(super) fn new(parameter_count: usize) -> Adam {
        Adam {
            first_moments: vec![0.0; parameter_count],
            second_moments: vec![0.0; parameter_count],
        }
    }

    /// Adds `gradient` to the moments, and overwrites it with the ascent step of `iteration`,
    /// which starts at 1.
    #[inline(always)]
    pub(super) fn convert_to_update(
        &mut self,
        gradient: &mut [f32],
        step_size: f32,
        iteration: u64,
    ) {
        let first_bias_correction = 1.0 - FIRST_MOMENT_DECAY.powf(iteration as f32);
        let second_bias_correction = 1.0 - SECOND_MOMENT_DECAY.powf(iteration as f32);
        let corrected_step_size = step_size * second_bias_correction.sqrt() / first_bias_correction;
        let moments = self.first_moments.iter_mut().zip(&mut self.second_moments);
        for (component, (first_moment, second_moment)) in gradient.iter_mut().zip(moments) {
            *first_moment = FIRST_MOMENT_DECAY * *first_moment
                + (1.0 - FIRST_MOMENT_DECAY) * *component
                + FIRST_MOMENT_OFFSET;
            *second_moment = SECOND_MOMENT_DECAY * *second_moment
                + (1.0 - SECOND_MOMENT_DECAY) * *component * *component
                + SECOND_MOMENT_OFFSET;
            *component = corrected_step_size * *first_moment / second_moment.sqrt();
        }
    }
}
