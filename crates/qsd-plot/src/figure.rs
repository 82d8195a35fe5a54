//! The description of a figure, independent of how it is drawn.

/// Panels in a grid, lettered when there are several.
#[derive(Clone, Debug)]
pub struct Figure {
    /// The heading above all the panels; may be empty.
    pub title: String,
    /// The number of panels in a row.
    pub columns: usize,
    /// The panels, in row-major order.
    pub panels: Vec<Panel>,
}

/// One pair of axes.
#[derive(Clone, Debug)]
pub struct Panel {
    /// The heading.
    pub title: String,
    /// The horizontal axis.
    pub x: Axis,
    /// The vertical axis.
    pub y: Axis,
    /// The data.
    pub content: Content,
}

impl Panel {
    /// Returns a panel that shows `content` on the axes `x` and `y`.
    pub fn new(title: impl Into<String>, x: Axis, y: Axis, content: Content) -> Panel {
        Panel { title: title.into(), x, y, content }
    }
}

/// The label and scale of an axis.
#[derive(Clone, Debug)]
pub struct Axis {
    /// The name of the quantity.
    pub label: String,
    /// Whether the coordinates are decimal logarithms.
    pub is_log: bool,
    /// Coordinates that the range includes, in addition to the data.
    pub included_values: Vec<f64>,
    /// Unless this is empty, the value that is printed at each integer coordinate `0, 1, …`.
    pub tick_values: Vec<f64>,
}

impl Axis {
    /// Returns a linear axis.
    pub fn new(label: impl Into<String>) -> Axis {
        Axis {
            label: label.into(),
            is_log: false,
            included_values: Vec::new(),
            tick_values: Vec::new(),
        }
    }

    /// Returns an axis whose coordinates are decimal logarithms.
    pub fn log(label: impl Into<String>) -> Axis {
        Axis { is_log: true, ..Axis::new(label) }
    }

    /// Returns an axis whose coordinates `0, 1, …` are labelled with `values`, whatever their
    /// spacing.
    pub fn from_tick_values(
        label: impl Into<String>,
        values: impl IntoIterator<Item = f64>,
    ) -> Axis {
        Axis { tick_values: values.into_iter().collect(), ..Axis::new(label) }
    }

    /// Returns the axis with a range that includes `values`.
    pub fn with_included_values(self, values: impl IntoIterator<Item = f64>) -> Axis {
        Axis { included_values: values.into_iter().collect(), ..self }
    }
}

/// The data of a panel.
#[derive(Clone, Debug)]
pub enum Content {
    /// Curves, with a legend for those that have labels.
    Lines(Vec<Series>),
    /// Labelled horizontal bars, from the top down.
    Bars(Vec<(String, f64)>),
    /// Cells of equal size, in rows from the bottom up.
    HeatMap {
        /// The values. One that is not finite is drawn as the minimum.
        rows: Vec<Vec<f64>>,
        /// The coordinates of the outer edges, on the horizontal and then the vertical axis.
        extent: [(f64, f64); 2],
        /// Whether the values are decimal logarithms.
        is_log: bool,
    },
}

/// A curve. Points that are not finite are omitted, and a long curve is downsampled.
#[derive(Clone, Debug)]
pub struct Series {
    /// The entry in the legend; may be empty.
    pub label: String,
    /// An index into the palette, which wraps around; `None` is a dashed black reference line.
    pub color_index: Option<usize>,
    /// The `(x, y)` points, in order of `x`.
    pub points: Vec<(f64, f64)>,
    /// The `(x, lower, upper)` points of a shaded band.
    pub band: Vec<(f64, f64, f64)>,
}

impl Series {
    /// Returns a curve through `points` in the palette's color `color_index`, without a band.
    pub fn new(label: impl Into<String>, color_index: usize, points: Vec<(f64, f64)>) -> Series {
        Series { label: label.into(), color_index: Some(color_index), points, band: Vec::new() }
    }
}
