//! The parameters of the high-pass filter that tests a scale.

/// The largest product of a decay rate and a scale at which that mode counts as slow.
pub(super) const MAX_SLOW_DECAY: f64 = 0.5;

/// The parameters of the filter `(I − R)^m`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Filter {
    /// `m`, and the number of Cayley steps before a scale is first tested. Together they reduce
    /// every real mode to below `tolerance`, if scales differ by at most `max_scale_ratio`.
    pub(super) order: usize,
    pub(super) max_scale_ratio: f64,
    /// Whether each mode is divided by its frequency, as it is in the survival. Earlier scales have
    /// tested the much faster modes, whose remainder Cayley steps no longer damp.
    pub(super) is_integrating: bool,
    /// The largest filtered norm, relative to the surviving mass, at which a scale is cleared.
    pub(super) tolerance: f64,
    /// Cayley steps delay the frequencies above `1/γ`, so a scale whose first test leaves more than
    /// this amplitude is replaced by a smaller one.
    pub(super) max_pending_amplitude: f64,
}

/// The default filter.
pub(super) const FINE_FILTER: Filter = Filter {
    order: 12,
    max_scale_ratio: 8.0,
    is_integrating: false,
    tolerance: 1e-8,
    max_pending_amplitude: 1e-4,
};

/// The filter for the survival of a large chain. An oscillation changes the survival by its
/// amplitude times the probability of absorption within one radian of its cycle, which is small.
pub(super) const COARSE_FILTER: Filter = Filter {
    order: 7,
    max_scale_ratio: 12.0,
    is_integrating: true,
    tolerance: 1e-3,
    max_pending_amplitude: 3e-3,
};
