//! The limits on size that the pictures share.

/// The number of panels in a row of a figure.
pub(super) const COLUMN_COUNT: usize = 2;
/// The maximum number of bars in a panel.
pub(super) const MAX_BARS: usize = 30;
/// The maximum number of cells along a side of a heat map.
pub(super) const MAX_HEAT_MAP_CELLS: usize = 100;
