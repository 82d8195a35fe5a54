//! One figure type, drawn as SVG or PNG.
//!
//! A logarithmic axis takes decimal logarithms, not values, so it can show `1e-800`. The drawing
//! library, kuva, appears nowhere in the public API.
//!
//! ```
//! use qsd_plot::{Axis, Content, Figure, Panel, Series};
//!
//! let line = Series::new("error", 0, vec![(0.0, -1.0), (4.0, -800.0)]);
//! let panel = Panel::new("Decay", Axis::log("step"), Axis::log("error"), Content::Lines(vec![line]));
//! let svg = Figure { title: String::new(), columns: 1, panels: vec![panel] }.draw().svg();
//! assert!(svg.contains("10⁻⁸⁰⁰"));
//! ```

mod drawing;
mod figure;
mod legend;
mod panel;
mod scale;
mod series;
mod text;

pub use drawing::Drawing;
pub use figure::{Axis, Content, Figure, Panel, Series};
