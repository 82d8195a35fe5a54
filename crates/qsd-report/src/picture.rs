//! The picture of each kind of result.

mod analysis;
mod answer;
mod decision;
mod limits;
mod sweep;

use qsd::{Analysis, Answer, Decision, Sweep};
use qsd_plot::Figure;

use crate::report::Report;

/// A result that can be drawn.
pub trait Pictured: Report {
    /// Returns its picture, with `model_name` in the title.
    fn picture(&self, model_name: &str) -> Figure;
}

impl Pictured for Answer {
    fn picture(&self, model_name: &str) -> Figure {
        answer::build_figure(self, model_name)
    }
}

impl Pictured for Analysis {
    fn picture(&self, model_name: &str) -> Figure {
        analysis::build_figure(self, model_name)
    }
}

impl Pictured for Decision {
    fn picture(&self, model_name: &str) -> Figure {
        decision::build_figure(self, model_name)
    }
}

impl Pictured for Sweep {
    fn picture(&self, model_name: &str) -> Figure {
        sweep::build_figure(self, model_name)
    }
}
