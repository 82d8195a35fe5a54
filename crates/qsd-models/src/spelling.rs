//! Suggestions for misspelled names.

/// Only this many characters of a name are compared, since the edit distance is quadratic.
const MAX_COMPARED_CHARACTERS: usize = 100;

/// Returns the candidate with the least case-insensitive edit distance from `name`, if that
/// distance is at most 1 or half the length of `name`.
pub fn find_nearest_name<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let name: String = name.to_lowercase().chars().take(MAX_COMPARED_CHARACTERS).collect();
    let max_distance = (name.chars().count() / 2).max(1);
    let (distance, nearest) = candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .min_by_key(|&(distance, _)| distance)?;
    (distance <= max_distance).then_some(nearest)
}
