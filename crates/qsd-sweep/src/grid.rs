//! The Cartesian product of the varied parameters, with its points in row-major order.

use crate::error::GridError;
use crate::parameter::VariedParameter;
use crate::range::check_point_count;

/// Every combination of some parameters' values. The first parameter changes most slowly.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    parameters: Vec<VariedParameter>,
}

impl Grid {
    /// Returns the grid of `parameters`.
    ///
    /// # Errors
    /// If there is no parameter, a name is repeated, a parameter has no values or one that is not
    /// finite, or there are more than [`MAX_POINT_COUNT`](crate::MAX_POINT_COUNT) points.
    pub fn new(parameters: Vec<VariedParameter>) -> Result<Grid, GridError> {
        if parameters.is_empty() {
            return Err(GridError::NoParameters);
        }
        for (index, parameter) in parameters.iter().enumerate() {
            let name = parameter.name.clone();
            if parameters[..index].iter().any(|earlier| earlier.name == name) {
                return Err(GridError::DuplicateParameter { name });
            }
            if parameter.values.is_empty() {
                return Err(GridError::NoValues { name });
            }
            if let Some(&value) = parameter.values.iter().find(|value| !value.is_finite()) {
                return Err(GridError::NonFiniteValue { name, value });
            }
        }
        check_point_count(
            parameters.iter().map(|parameter| parameter.values.len() as f64).product(),
        )?;
        Ok(Grid { parameters })
    }

    /// Returns the varied parameters.
    pub fn get_parameters(&self) -> &[VariedParameter] {
        &self.parameters
    }

    /// Returns the number of points, which is at least 1.
    pub fn get_point_count(&self) -> usize {
        count_combinations(&self.parameters)
    }

    /// Returns the difference between the indices of two points that differ only by one step of the
    /// parameter at `parameter_index`.
    pub fn get_stride(&self, parameter_index: usize) -> usize {
        count_combinations(&self.parameters[parameter_index + 1..])
    }

    /// Returns the value of the parameter at `parameter_index` at the point `point_index`.
    pub fn get_value(&self, point_index: usize, parameter_index: usize) -> f64 {
        let values = &self.parameters[parameter_index].values;
        values[point_index / self.get_stride(parameter_index) % values.len()]
    }

    /// Returns each parameter's name and value at the point `point_index`.
    pub fn iter_assignments(
        &self,
        point_index: usize,
    ) -> impl Iterator<Item = (&str, f64)> + Clone {
        self.parameters.iter().enumerate().map(move |(parameter_index, parameter)| {
            (parameter.name.as_str(), self.get_value(point_index, parameter_index))
        })
    }

    /// Returns the point `point_index` as text, such as `R0=1.5 N=100`.
    pub fn format_point(&self, point_index: usize) -> String {
        let assignments: Vec<String> = self
            .iter_assignments(point_index)
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        assignments.join(" ")
    }
}

fn count_combinations(parameters: &[VariedParameter]) -> usize {
    parameters.iter().map(|parameter| parameter.values.len()).product()
}

/// Returns up to `max_count` evenly spaced indices below `count`, including the first and the last.
pub fn select_spaced_indices(
    count: usize,
    max_count: usize,
) -> impl Iterator<Item = usize> + Clone {
    let selected_count = count.min(max_count);
    (0..selected_count).map(move |rank| rank * (count - 1) / (selected_count - 1).max(1))
}
