//! Conversion of transition counts and times at risk to rates.

use hashbrown::HashMap;

use crate::entry::Entry;
use crate::error::ReadErrorKind;
use crate::excerpt::truncate_text;
use crate::labels::Labels;

/// Pooled exposures of one state may differ by this fraction, which allows for summation order.
const EXPOSURE_TOLERANCE: f64 = 1e-9;

/// Divides each count in `chunks` by its transition's total exposure. `exposures` has one element
/// for each row.
///
/// If rows are pooled, every transition from a state must have the same total exposure: a group
/// that omitted a transition with no events would otherwise inflate its rate.
pub(super) fn convert_counts_to_rates(
    chunks: &mut [Vec<Entry>],
    exposures: &[f64],
    labels: &Labels,
) -> Result<(), ReadErrorKind> {
    let mut transition_totals: HashMap<(u32, u32), f64> = HashMap::new();
    for (transition, exposure) in chunks.iter().flatten().zip(exposures) {
        *transition_totals.entry((transition.row, transition.column)).or_default() += exposure;
    }
    let is_pooled = transition_totals.len() < exposures.len();
    let mut source_totals: HashMap<u32, f64> = HashMap::new();
    for transition in chunks.iter_mut().flatten() {
        let Entry { row: source, column: target, value: count } = *transition;
        let total = transition_totals[&(source, target)];
        let first_total = *source_totals.entry(source).or_insert(total);
        let get_source_label = || truncate_text(&labels.get(source as usize));
        if is_pooled && (total - first_total).abs() > EXPOSURE_TOLERANCE * total {
            return Err(ReadErrorKind::InconsistentExposure {
                state: get_source_label(),
                first: first_total,
                second: total,
            });
        }
        if count > 0.0 && total == 0.0 {
            return Err(ReadErrorKind::ZeroExposure { state: get_source_label(), count });
        }
        transition.value = if source == target || count == 0.0 { 0.0 } else { count / total };
    }
    Ok(())
}
