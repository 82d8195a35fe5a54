//! Selects the position at which a legend hides the least of the curves.

use kuva::plot::LegendPosition;

use crate::figure::Series;
use crate::scale::Scale;

/// Approximate sizes in SVG pixels: of a panel's plotting area, and of the parts of a legend.
const PLOT_WIDTH: f64 = 440.0;
const PLOT_HEIGHT: f64 = 280.0;
const CHARACTER_WIDTH: f64 = 7.0;
const ENTRY_HEIGHT: f64 = 18.0;
const HORIZONTAL_PADDING: f64 = 60.0;
const VERTICAL_PADDING: f64 = 30.0;
/// The points sampled on each segment, so that a curve with few points counts along its whole
/// length.
const SAMPLES_PER_SEGMENT: u32 = 8;

/// A possible position. Each alignment is from 0 (left, bottom) to 1 (right, top).
struct Candidate {
    position: LegendPosition,
    x_alignment: f64,
    y_alignment: f64,
}

/// The candidates, in order of preference.
const CANDIDATES: [Candidate; 6] = [
    Candidate { position: LegendPosition::InsideTopRight, x_alignment: 1.0, y_alignment: 1.0 },
    Candidate { position: LegendPosition::InsideBottomLeft, x_alignment: 0.0, y_alignment: 0.0 },
    Candidate { position: LegendPosition::InsideTopLeft, x_alignment: 0.0, y_alignment: 1.0 },
    Candidate { position: LegendPosition::InsideBottomRight, x_alignment: 1.0, y_alignment: 0.0 },
    Candidate { position: LegendPosition::InsideBottomCenter, x_alignment: 0.5, y_alignment: 0.0 },
    Candidate { position: LegendPosition::InsideTopCenter, x_alignment: 0.5, y_alignment: 1.0 },
];

/// Returns the first of the positions that hide the fewest points of `curves`.
pub(crate) fn select_legend_position(
    curves: &[Series],
    x_scale: Scale,
    y_scale: Scale,
) -> LegendPosition {
    let labels = curves.iter().map(|curve| &curve.label).filter(|label| !label.is_empty());
    let max_length = labels.clone().map(|label| label.chars().count()).max().unwrap_or(0);
    // The size of the legend, as a fraction of the plotting area.
    let width = (max_length as f64 * CHARACTER_WIDTH + HORIZONTAL_PADDING) / PLOT_WIDTH;
    let height = (labels.count() as f64 * ENTRY_HEIGHT + VERTICAL_PADDING) / PLOT_HEIGHT;

    let points = sample_normalized_points(curves, x_scale, y_scale);
    let count_hidden_points = |candidate: &Candidate| {
        let left = candidate.x_alignment * (1.0 - width);
        let bottom = candidate.y_alignment * (1.0 - height);
        let x_range = left..=left + width;
        let y_range = bottom..=bottom + height;
        points.iter().filter(|(x, y)| x_range.contains(x) && y_range.contains(y)).count()
    };
    CANDIDATES.into_iter().min_by_key(count_hidden_points).expect("there are candidates").position
}

/// Returns points along each segment of `curves`, with the plotting area as the unit square.
fn sample_normalized_points(curves: &[Series], x_scale: Scale, y_scale: Scale) -> Vec<(f64, f64)> {
    let mut points = Vec::new();
    for segment in curves.iter().flat_map(|curve| curve.points.windows(2)) {
        let (x_start, y_start) = segment[0];
        let (x_end, y_end) = segment[1];
        for index in 0..SAMPLES_PER_SEGMENT {
            let fraction = f64::from(index) / f64::from(SAMPLES_PER_SEGMENT);
            let x = x_start + fraction * (x_end - x_start);
            let y = y_start + fraction * (y_end - y_start);
            points.push((x_scale.normalize_value(x), y_scale.normalize_value(y)));
        }
    }
    points
}
