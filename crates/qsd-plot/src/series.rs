//! Converts one [`Series`] to kuva's plots, after removing the points that cannot be seen.

use kuva::plot::{BandPlot, LinePlot, ScatterPlot};
use kuva::render::plots::Plot;

use crate::figure::Series;
use crate::text::escape_text;

/// Okabe and Ito's palette, whose colors are distinguishable with color blindness.
pub(crate) const PALETTE: [&str; 7] =
    ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#666666"];
const REFERENCE_COLOR: &str = "#000000";
/// A long curve is reduced to the minimum and the maximum in each of this many buckets.
const BUCKET_COUNT: usize = 1000;
/// A curve with at most this many points has a marker at each.
const MAX_MARKER_COUNT: usize = 40;
/// The length, in characters, to which a legend entry is truncated.
const MAX_LABEL_LENGTH: usize = 34;
/// Sizes in SVG pixels.
const LINE_WIDTH: f64 = 2.2;
const REFERENCE_LINE_WIDTH: f64 = 1.0;
const MARKER_SIZE: f64 = 3.0;
const BAND_OPACITY: f64 = 0.2;

impl Series {
    /// Returns a copy that has only finite points, and is downsampled if it is long.
    pub(crate) fn to_drawable(&self) -> Series {
        let finite_points = self.points.iter().filter(|(x, y)| x.is_finite() && y.is_finite());
        let mut points: Vec<(f64, f64)> = finite_points.copied().collect();
        if points.len() > 2 * BUCKET_COUNT {
            let buckets = points.chunks(points.len().div_ceil(BUCKET_COUNT));
            points = buckets.flat_map(find_extreme_points).collect();
        }
        let band = self.band.iter().filter(|(x, lower, upper)| (x + lower + upper).is_finite());
        Series {
            label: self.label.clone(),
            color_index: self.color_index,
            points,
            band: band.copied().collect(),
        }
    }

    fn get_color(&self) -> &'static str {
        self.color_index.map_or(REFERENCE_COLOR, |index| PALETTE[index % PALETTE.len()])
    }

    /// Returns the shaded band, if it has at least two points.
    pub(crate) fn build_band_plot(&self) -> Option<Plot> {
        if self.band.len() < 2 {
            return None;
        }
        let band = BandPlot::new(
            self.band.iter().map(|&(x, _, _)| x),
            self.band.iter().map(|&(_, lower, _)| lower),
            self.band.iter().map(|&(_, _, upper)| upper),
        );
        Some(Plot::Band(band.with_color(self.get_color()).with_opacity(BAND_OPACITY)))
    }

    /// Returns the line, followed by its markers if it has few points.
    pub(crate) fn build_line_plots(&self) -> Vec<Plot> {
        if self.points.is_empty() {
            return Vec::new();
        }
        let is_reference = self.color_index.is_none();
        let mut line = LinePlot::new()
            .with_data(self.points.iter().copied())
            .with_color(self.get_color())
            .with_stroke_width(LINE_WIDTH);
        if is_reference {
            line = line.with_dashed().with_stroke_width(REFERENCE_LINE_WIDTH);
        }
        if !self.label.is_empty() {
            line = line.with_legend(escape_text(&self.label, MAX_LABEL_LENGTH));
        }
        let mut plots = vec![Plot::Line(line)];
        if !is_reference && self.points.len() <= MAX_MARKER_COUNT {
            let markers = ScatterPlot::new()
                .with_data(self.points.iter().copied())
                .with_color(self.get_color())
                .with_size(MARKER_SIZE);
            plots.push(Plot::Scatter(markers));
        }
        plots
    }
}

/// Returns the first lowest and the last highest point of the non-empty `bucket`, in order of `x`.
fn find_extreme_points(bucket: &[(f64, f64)]) -> [(f64, f64); 2] {
    let mut lowest = bucket[0];
    let mut highest = bucket[0];
    for &(x, y) in bucket {
        if y < lowest.1 {
            lowest = (x, y);
        }
        if y >= highest.1 {
            highest = (x, y);
        }
    }
    if lowest.0 <= highest.0 { [lowest, highest] } else { [highest, lowest] }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn downsampling_keeps_spikes_and_removes_non_finite_points() {
        let mut points: Vec<(f64, f64)> = (0..100_000).map(|x| (f64::from(x), 0.0)).collect();
        points[12_345].1 = 7.0;
        points[54_321].1 = -3.0;
        points[500].1 = f64::NAN;
        let drawable = Series::new("", 0, points).to_drawable().points;
        assert!(drawable.len() <= 2 * BUCKET_COUNT);
        assert!(drawable.contains(&(12_345.0, 7.0)));
        assert!(drawable.contains(&(54_321.0, -3.0)));
        assert!(drawable.iter().all(|(_, y)| y.is_finite()));
        assert!(drawable.is_sorted_by_key(|&(x, _)| x));
    }
}
