//! Lays out the panels of a [`Figure`] in a grid, and renders them as SVG or PNG.

use std::io;

use kuva::PngBackend;
use kuva::backend::svg::SvgBackend;
use kuva::render::figure::Figure as KuvaFigure;
use kuva::render::render::Scene;

use crate::figure::{Content, Figure, Panel};
use crate::panel::{PanelPlots, build_panel_plots};
use crate::text::escape_text;

/// The sizes of a panel, in SVG pixels.
const SINGLE_PANEL_WIDTH: f64 = 720.0;
const GRID_PANEL_WIDTH: f64 = 540.0;
const MIN_PANEL_HEIGHT: f64 = 390.0;
/// The height of one bar, and of the rest of a bar chart, in SVG pixels.
const BAR_HEIGHT: f64 = 18.0;
const BAR_CHART_MARGIN: f64 = 110.0;
/// The title is truncated to a base length plus a length for each column, in characters.
const BASE_TITLE_LENGTH: usize = 30;
const TITLE_LENGTH_PER_COLUMN: usize = 40;
const TITLE_FONT_SIZE: u32 = 17;
/// PNG pixels per SVG pixel.
const PNG_SCALE: f32 = 2.0;
/// The letters that identify the panels. With more panels than these, none has a letter.
const PANEL_LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyz";

/// A figure that has been laid out.
pub struct Drawing(Scene);

impl Drawing {
    /// Returns the figure as SVG.
    pub fn svg(&self) -> String {
        SvgBackend.render_scene(&self.0)
    }

    /// Returns the figure as PNG, at twice the size of the SVG.
    ///
    /// # Errors
    /// If the image cannot be rasterized or encoded.
    pub fn to_png(&self) -> io::Result<Vec<u8>> {
        PngBackend::new().with_scale(PNG_SCALE).render_scene(&self.0).map_err(io::Error::other)
    }
}

impl Figure {
    /// Lays out the figure.
    pub fn draw(&self) -> Drawing {
        let mut all_plots = Vec::new();
        let mut layouts = Vec::new();
        for (index, panel) in self.panels.iter().enumerate() {
            let PanelPlots { plots, layout } =
                build_panel_plots(panel, &self.format_panel_title(index));
            all_plots.push(plots);
            layouts.push(layout);
        }
        let cell_count = self.panels.len().max(1);
        let column_count = self.columns.clamp(1, cell_count);
        let width = if cell_count == 1 { SINGLE_PANEL_WIDTH } else { GRID_PANEL_WIDTH };
        let height =
            self.panels.iter().map(compute_required_height).fold(MIN_PANEL_HEIGHT, f64::max);
        let mut figure = KuvaFigure::new(cell_count.div_ceil(column_count), column_count)
            .with_structure((0..cell_count).map(|cell| vec![cell]).collect())
            .with_cell_size(width, height)
            .with_plots(all_plots)
            .with_layouts(layouts);
        if !self.title.is_empty() {
            let max_length = BASE_TITLE_LENGTH + TITLE_LENGTH_PER_COLUMN * column_count;
            let title = escape_text(&self.title, max_length);
            figure = figure.with_title(title).with_title_size(TITLE_FONT_SIZE);
        }
        Drawing(figure.render())
    }

    /// Returns the title of panel `index`, after its letter if there are several panels.
    fn format_panel_title(&self, index: usize) -> String {
        let title = &self.panels[index].title;
        if (2..=PANEL_LETTERS.len()).contains(&self.panels.len()) {
            format!("({}) {title}", char::from(PANEL_LETTERS[index]))
        } else {
            title.clone()
        }
    }
}

/// Returns the height that the content of `panel` needs, in SVG pixels.
fn compute_required_height(panel: &Panel) -> f64 {
    match &panel.content {
        Content::Bars(bars) => BAR_CHART_MARGIN + BAR_HEIGHT * bars.len() as f64,
        _ => MIN_PANEL_HEIGHT,
    }
}
