//! The order of the states that a list of transitions names.

/// Returns the index in `labels` of each state. The order is numerical if every label is an
/// integer. Otherwise it is that of first occurrence in `sources`, followed by the states that are
/// no source.
pub fn compute_state_order<'a>(
    labels: impl ExactSizeIterator<Item = &'a str>,
    sources: impl Iterator<Item = usize>,
) -> Vec<usize> {
    let label_count = labels.len();
    let integer_values: Option<Vec<i64>> = labels.map(|label| label.parse().ok()).collect();
    if let Some(values) = integer_values {
        let mut order: Vec<usize> = (0..label_count).collect();
        order.sort_by_key(|&index| values[index]);
        return order;
    }
    let mut is_ordered = vec![false; label_count];
    sources
        .chain(0..label_count)
        .filter(|&index| !std::mem::replace(&mut is_ordered[index], true))
        .collect()
}
