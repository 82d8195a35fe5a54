//! Tests of extended-exponent arithmetic, with `f64` as the oracle.

use qsd_core::ndarray::{Array1, array};
use qsd_core::rand::RngExt;
use qsd_core::{Wide, stream};

#[test]
fn arithmetic_rounds_like_f64_at_every_scale() {
    let mut random = stream(1, 0);
    for _ in 0..20_000 {
        let mut sample_operand =
            || random.random_range(-1.0..1.0) * 10f64.powi(random.random_range(-90..90));
        let left = sample_operand();
        let right = sample_operand();
        let exponent = random.random_range(-5000..5000);
        let wide_left = Wide::from_parts(left, exponent);
        let wide_right = Wide::from_parts(right, exponent);
        assert_eq!(wide_left + wide_right, Wide::from_parts(left + right, exponent));
        assert_eq!(wide_left - wide_right, Wide::from_parts(left - right, exponent));
        assert_eq!(wide_left * wide_right, Wide::from_parts(left * right, 2 * exponent));
        assert_eq!((wide_left / wide_right).to_f64(), left / right);
        assert_eq!(wide_left < wide_right, left < right);
        assert_eq!(wide_left.to_scaled_f64(-exponent), left);
        assert_eq!(
            Wide::from_parts(left, 2 * exponent).abs().sqrt(),
            Wide::from_parts(left.abs().sqrt(), exponent)
        );
        assert_eq!(wide_left.get_binary_exponent(), left.abs().log2().floor() as i64 + exponent);
    }
}

#[test]
fn conversion_preserves_extreme_f64_values() {
    for value in [0.0, 5e-324, f64::MIN_POSITIVE, f64::MAX, -1e-310] {
        assert_eq!(Wide::from(value).to_f64(), value);
    }
    assert!(Wide::ZERO < Wide::from_parts(1.0, -100_000));
    assert_eq!(Wide::ZERO.log10(), f64::NEG_INFINITY);
    assert_eq!(Wide::ZERO.recip().to_f64(), f64::INFINITY);
}

#[test]
fn formatting_supports_values_outside_f64_range() {
    let small_value = Wide::from(1e-300) * Wide::from(1e-300);
    assert_eq!(format!("{:.3e}", small_value * 2.47e-231), "2.470e-831");
    assert_eq!(format!("{:.2e}", small_value * 9.9999), "1.00e-599");
    assert_eq!(format!("{:.1e}", (small_value * 4.0).recip()), "2.5e599");
    assert!(Wide::from_ln(small_value.ln()).relative_error(small_value) < 1e-12);
}

#[test]
fn array_sum_and_dot_match_scaled_integers() {
    let scale_down = |value: f64| Wide::from_parts(value, -3000);
    let vector: Array1<Wide> = (1..=20).map(|value| scale_down(f64::from(value))).collect();
    assert_eq!(vector.sum(), scale_down(210.0));
    assert_eq!(vector.dot(&vector), Wide::from_parts(2870.0, -6000));

    let matrix = array![[1.0, 2.0], [3.0, 4.0]].mapv(scale_down);
    assert_eq!(Array1::<Wide>::ones(2).dot(&matrix), array![4.0, 6.0].mapv(scale_down));
}
