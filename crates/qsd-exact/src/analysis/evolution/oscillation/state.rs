//! The progress of an oscillation scan: the advanced vector, and the scales that have been tested.

use qsd_core::Wide;

use super::filter::{COARSE_FILTER, FINE_FILTER, Filter};

/// A scale above whose frequency no mode remains from `time` on.
#[derive(Clone, Copy, Debug)]
pub(super) struct ClearedScale {
    pub(super) scale: Wide,
    pub(super) time: Wide,
}

/// A scale that has been tested and is not yet cleared.
#[derive(Debug)]
pub(super) struct PendingScale {
    pub(super) scale: Wide,
    /// The filtered norm at the latest test, relative to the norm of the vector.
    pub(super) amplitude: f64,
    /// The number of Cayley steps so far at this scale.
    pub(super) step_count: usize,
    /// The further Cayley steps that the decay so far predicts.
    pub(super) remaining_steps: f64,
    /// The output of the filter at the latest test.
    pub(super) filtered: Vec<Wide>,
}

/// The progress of the scan for one initial distribution.
#[derive(Debug, Default)]
pub(super) struct ScanState {
    /// The initial distribution after the steps so far, up to normalization.
    pub(super) vector: Vec<Wide>,
    /// The time over which the chain damps every oscillating mode at least as much as the scan has.
    pub(super) elapsed_time: Wide,
    /// The scales that passed a test, in increasing order.
    pub(super) cleared_scales: Vec<ClearedScale>,
    /// The scales that are cleared without a test, because the vector is nearly an eigenvector.
    pub(super) implied_scales: Vec<ClearedScale>,
    pub(super) pending_scale: Option<PendingScale>,
    pub(super) uses_coarse_filter: bool,
    /// The largest scale to test next; zero before the kernel steps are complete.
    pub(super) next_scale: Wide,
    /// The vector's mean absorption time, once a scale has resolved it.
    pub(super) lifetime: Option<Wide>,
}

impl ScanState {
    pub(super) fn get_filter(&self) -> Filter {
        if self.uses_coarse_filter { COARSE_FILTER } else { FINE_FILTER }
    }

    /// Returns the latest scale that passed a test.
    pub(super) fn get_latest_scale(&self) -> Option<Wide> {
        self.cleared_scales.last().map(|cleared| cleared.scale)
    }

    /// Returns the largest scale that is cleared at `time`, or zero.
    pub(super) fn find_max_cleared_scale(&self, time: Wide) -> Wide {
        let scales = self.cleared_scales.iter().chain(&self.implied_scales);
        scales
            .filter(|cleared| cleared.time <= time)
            .map(|cleared| cleared.scale)
            .fold(Wide::ZERO, Wide::max)
    }

    /// Records that `scale` passed a test at the elapsed time.
    pub(super) fn record_cleared_scale(&mut self, scale: Wide) {
        self.cleared_scales.push(ClearedScale { scale, time: self.elapsed_time });
    }
}
