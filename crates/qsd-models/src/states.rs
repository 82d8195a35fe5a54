//! States that consist of integer variables, and the marginal distributions of those variables.

use std::fmt::Write;
use std::slice::ChunksExact;

use ndarray::ArrayView1;
use qsd_core::Wide;

/// The bytes reserved for each variable of a label, enough for a short name and value.
const LABEL_BYTES_PER_VARIABLE: usize = 12;
/// A marginal is accumulated by direct indexing if its range is at most this times the state count.
const MAX_DENSE_RANGE_RATIO: usize = 2;

/// The value of each variable in each state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct States {
    variable_names: Vec<String>,
    /// A row-major matrix with one row for each state.
    values: Vec<i32>,
}

/// The distribution of one variable.
#[derive(Clone, Debug, PartialEq)]
pub struct Marginal {
    /// The values that occur in some state, in increasing order.
    pub values: Vec<i32>,
    /// The probability of each of `values`.
    pub probabilities: Vec<Wide>,
    /// The mean.
    pub mean: f64,
    /// The variance.
    pub variance: f64,
}

/// Returns a label such as `S=90,I=10`.
pub(crate) fn format_label(variable_names: &[String], values: &[i32]) -> String {
    let mut label = String::with_capacity(LABEL_BYTES_PER_VARIABLE * variable_names.len());
    for (name, value) in variable_names.iter().zip(values) {
        let separator = if label.is_empty() { "" } else { "," };
        write!(label, "{separator}{name}={value}").expect("writing to a string cannot fail");
    }
    label
}

/// Returns the values in `label`, which must assign each of `variable_names` once, in any order.
pub(crate) fn parse_label(variable_names: &[String], label: &str) -> Option<Vec<i32>> {
    let assignments: Vec<(&str, &str)> =
        label.split(',').map(|assignment| assignment.split_once('=')).collect::<Option<_>>()?;
    if assignments.len() != variable_names.len() {
        return None;
    }
    let parse_value = |variable_name: &String| {
        let (_, value) = assignments.iter().find(|(name, _)| name.trim() == variable_name)?;
        value.trim().parse().ok()
    };
    variable_names.iter().map(parse_value).collect()
}

impl States {
    /// Creates the states from `values`, a row-major matrix with one row for each state.
    ///
    /// # Panics
    /// Panics if `variable_names` is empty, or its length does not divide that of `values`.
    pub fn new(variable_names: Vec<String>, values: Vec<i32>) -> States {
        assert!(!variable_names.is_empty(), "variable_names must not be empty");
        assert!(
            values.len().is_multiple_of(variable_names.len()),
            "values must have a multiple of {} entries, got {}",
            variable_names.len(),
            values.len()
        );
        States { variable_names, values }
    }

    /// Returns the names of the variables.
    pub fn get_variable_names(&self) -> &[String] {
        &self.variable_names
    }

    /// Returns the number of states.
    pub fn get_state_count(&self) -> usize {
        self.values.len() / self.variable_names.len()
    }

    /// Appends a state.
    ///
    /// # Panics
    /// Panics unless `values` has one entry for each variable.
    pub fn push_state(&mut self, values: &[i32]) {
        assert_eq!(values.len(), self.variable_names.len(), "expected one value for each variable");
        self.values.extend(values);
    }

    /// Returns the value of each variable in `state`.
    #[inline]
    pub fn get_values(&self, state: usize) -> &[i32] {
        let variable_count = self.variable_names.len();
        &self.values[state * variable_count..][..variable_count]
    }

    /// Returns the values of each state in turn.
    #[inline]
    pub(crate) fn iter(&self) -> ChunksExact<'_, i32> {
        self.values.chunks_exact(self.variable_names.len())
    }

    /// Returns the label of `state`, such as `S=90,I=10`.
    pub fn label(&self, state: usize) -> String {
        format_label(&self.variable_names, self.get_values(state))
    }

    /// Returns the index of the state with `label`, whose variables may be in any order.
    pub fn find_by_label(&self, label: &str) -> Option<usize> {
        self.find_by_values(&parse_label(&self.variable_names, label)?)
    }

    /// Returns the index of the state with `values`.
    pub fn find_by_values(&self, values: &[i32]) -> Option<usize> {
        self.iter().position(|state_values| state_values == values)
    }

    /// Removes each state whose entry in `is_removed` is `true`.
    pub fn remove_states(&mut self, is_removed: &[bool]) {
        let variable_count = self.variable_names.len();
        let mut flags =
            is_removed.iter().flat_map(|&flag| std::iter::repeat_n(flag, variable_count));
        self.values.retain(|_| flags.next() == Some(false));
    }

    /// Returns the states with `indices`, in that order.
    pub fn select_states(&self, indices: &[u32]) -> States {
        let values = indices.iter().flat_map(|&state| self.get_values(state as usize));
        States { variable_names: self.variable_names.clone(), values: values.copied().collect() }
    }

    /// Returns the probability, under `distribution`, of the states that are also in `subset`.
    /// Both must be in lexicographic order, as those of an [`Enumeration`](crate::Enumeration) are.
    pub fn sum_subset_probability(&self, subset: &States, distribution: ArrayView1<Wide>) -> Wide {
        let mut members = subset.iter().peekable();
        let is_member = |&(values, _): &(&[i32], &Wide)| {
            while members.next_if(|&member| member < values).is_some() {}
            members.peek() == Some(&values)
        };
        self.iter().zip(distribution).filter(is_member).map(|(_, &probability)| probability).sum()
    }

    /// Returns the marginal of the variable with index `variable` under `distribution`.
    pub fn compute_marginal(&self, variable: usize, distribution: ArrayView1<Wide>) -> Marginal {
        let column = self.values.iter().skip(variable).step_by(self.variable_names.len()).copied();
        let min = column.clone().min().unwrap_or(0);
        let max = column.clone().max().unwrap_or(0);
        let is_dense = max.abs_diff(min) as usize <= MAX_DENSE_RANGE_RATIO * distribution.len();
        let mut values: Vec<i32> =
            if is_dense { (min..=max).collect() } else { column.clone().collect() };
        values.sort_unstable();
        values.dedup();
        // An entry stays `None` if no state has its value.
        let mut sums = vec![None::<Wide>; values.len()];
        for (value, &probability) in column.zip(distribution) {
            let index = if is_dense {
                value.abs_diff(min) as usize
            } else {
                values.partition_point(|&other| other < value)
            };
            *sums[index].get_or_insert(Wide::ZERO) += probability;
        }
        let entries = values.into_iter().zip(sums).filter_map(|(value, sum)| Some((value, sum?)));
        Marginal::from_probabilities(entries)
    }
}

impl Marginal {
    /// Creates a marginal from pairs of a value and its probability, in increasing order of value.
    pub fn from_probabilities(entries: impl Iterator<Item = (i32, Wide)>) -> Marginal {
        let (values, probabilities): (Vec<i32>, Vec<Wide>) = entries.unzip();
        let compute_expectation = |function: &dyn Fn(f64) -> f64| {
            let terms = values
                .iter()
                .zip(&probabilities)
                .map(|(&value, &probability)| probability * function(f64::from(value)));
            terms.sum::<Wide>().to_f64()
        };
        let mean = compute_expectation(&|value| value);
        let variance = compute_expectation(&|value| (value - mean).powi(2));
        Marginal { values, probabilities, mean, variance }
    }
}
