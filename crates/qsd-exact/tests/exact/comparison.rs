//! Error measures. Each checks the lengths of its arguments, so that a missing result fails a test.

use qsd_core::Wide;

/// Returns the pairs of entries of `actual` and `expected`, which must have equal, positive
/// lengths.
#[track_caller]
pub fn zip_exact<A, E>(
    actual: impl IntoIterator<Item = A>,
    expected: impl IntoIterator<Item = E>,
) -> Vec<(A, E)> {
    let actual = Vec::from_iter(actual);
    let expected = Vec::from_iter(expected);
    assert_eq!(actual.len(), expected.len(), "actual and expected have different lengths");
    assert!(!expected.is_empty(), "expected is empty");
    actual.into_iter().zip(expected).collect()
}

/// Returns the largest relative error of an entry of `actual`. It is infinite if an entry is NaN,
/// or is nonzero where `expected` is zero.
#[track_caller]
pub fn compute_max_relative_error<'a>(
    actual: impl IntoIterator<Item = &'a Wide>,
    expected: impl IntoIterator<Item = &'a Wide>,
) -> f64 {
    zip_exact(actual, expected)
        .into_iter()
        .map(|(actual, expected)| actual.relative_error(*expected))
        .map(|error| if error.is_nan() { f64::INFINITY } else { error })
        .fold(0.0, f64::max)
}

/// Returns the sum of the absolute differences between `actual` and `expected`.
#[track_caller]
pub fn compute_l1_distance(actual: &[Wide], expected: &[Wide]) -> f64 {
    let pairs = zip_exact(actual, expected).into_iter();
    pairs.map(|(&actual, &expected)| (actual - expected).abs()).sum::<Wide>().to_f64()
}
