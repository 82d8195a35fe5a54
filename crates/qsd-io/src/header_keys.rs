//! The normalised headers that edge lists and the tables of decision processes have in common.

/// The spellings of the header `from`, in order of precedence.
pub const FROM_HEADERS: &[&str] = &["from", "fromstate", "statefrom", "idstatefrom"];
/// The spellings of the header `to`, in order of precedence.
pub const TO_HEADERS: &[&str] = &["to", "tostate", "stateto", "idstateto"];

/// Concatenates `lists` of headers in a constant expression.
///
/// # Panics
/// If their total length is not `N`.
pub const fn concat_headers<const N: usize>(lists: &[&[&'static str]]) -> [&'static str; N] {
    let mut headers = [""; N];
    let mut header_count = 0;
    let mut remaining_lists = lists;
    while let [list, later_lists @ ..] = remaining_lists {
        let (_, unfilled) = headers.split_at_mut(header_count);
        let (destination, _) = unfilled.split_at_mut(list.len());
        destination.copy_from_slice(list);
        header_count += list.len();
        remaining_lists = later_lists;
    }
    assert!(header_count == N, "the total length of `lists` must be `N`");
    headers
}
