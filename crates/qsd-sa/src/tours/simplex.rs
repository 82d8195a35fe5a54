//! Euclidean projection on the probability simplex, by Michelot's method (1986).
//!
//! The projection is `max(v − t, 0)` for the unique threshold `t` at which it sums to 1. Each pass
//! computes `t` from the entries above the previous threshold. A few passes suffice, with no sort.

/// Replaces `values` by the nearest probability vector.
pub(super) fn project_on_simplex(values: &mut [f64]) {
    // Subtracting the maximum prevents the 1 from being rounded away beside large values.
    let max_value = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    for value in values.iter_mut() {
        *value -= max_value;
    }
    let mut threshold = -1.0;
    let mut previous_active_count = usize::MAX;
    loop {
        let mut active_sum = 0.0;
        let mut active_count = 0;
        for &value in values.iter() {
            let is_active = value > threshold;
            active_sum += if is_active { value } else { 0.0 };
            active_count += usize::from(is_active);
        }
        if active_count >= previous_active_count {
            break;
        }
        threshold = (active_sum - 1.0) / active_count as f64;
        previous_active_count = active_count;
    }
    for value in values {
        *value = (*value - threshold).max(0.0);
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn projection_satisfies_optimality_conditions() {
        let mut random = qsd_core::stream(5, 0);
        for _ in 0..2000 {
            let scale = 10f64.powf(random.random_range(-3.0..3.0));
            let point: Vec<f64> = (0..random.random_range(1..40))
                .map(|_| scale * random.random_range(-1.0..1.0))
                .collect();
            let mut projection = point.clone();
            project_on_simplex(&mut projection);
            assert!((projection.iter().sum::<f64>() - 1.0).abs() < 1e-13);

            // Every positive entry is shifted by the Lagrange multiplier, and no other exceeded it.
            let active_index = projection.iter().position(|&value| value > 0.0).unwrap();
            let multiplier = point[active_index] - projection[active_index];
            for (&original, &projected) in point.iter().zip(&projection) {
                let residual = (original - projected - multiplier) / scale.max(1.0);
                assert!(projected >= 0.0);
                assert!(residual < 1e-14);
                assert!(projected == 0.0 || residual > -1e-14);
            }
        }
    }
}
