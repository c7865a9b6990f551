//! go-yaml's order of keys: runs of digits by their value, and other characters before letters.

use crate::resolve::Version;
use crate::{Map, Node, Text};

type Entry<'a> = (&'a Text, &'a Node);

pub(super) fn sorted(map: &Map, version: Version) -> Vec<Entry<'_>> {
    merge_sort(&map.iter().collect::<Vec<_>>(), version)
}

/// The order isn't transitive for every set of keys, and the standard sort may panic on such an order.
fn merge_sort<'a>(entries: &[Entry<'a>], version: Version) -> Vec<Entry<'a>> {
    if entries.is_sorted_by(|a, b| precedes(a.0, b.0, version)) {
        return entries.to_vec();
    }
    let (left, right) = entries.split_at(entries.len() / 2);
    let mut right = merge_sort(right, version).into_iter().peekable();
    let mut merged = Vec::with_capacity(entries.len());
    for entry in merge_sort(left, version) {
        merged.extend(std::iter::from_fn(|| right.next_if(|other| precedes(other.0, entry.0, version))));
        merged.push(entry);
    }
    merged.extend(right);
    merged
}

#[inline]
pub(super) fn precedes(a: &str, b: &str, version: Version) -> bool {
    let shared = a.floor_char_boundary(a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count());
    let prefix = &a[..shared];
    let a = &a[shared..];
    let b = &b[shared..];
    let (Some(first_a), Some(first_b)) = (a.chars().next(), b.chars().next()) else { return !b.is_empty() };
    match (first_a.is_alphabetic(), first_b.is_alphabetic()) {
        (true, true) => first_a < first_b,
        (false, false) => {
            // Zeros count once the number has had another digit.
            let digits_before = prefix.bytes().rev().take_while(u8::is_ascii_digit);
            let lead = i64::from((first_a == '0' || first_b == '0') && { digits_before }.any(|digit| digit != b'0'));
            (leading_number(a, lead), first_a) < (leading_number(b, lead), first_b)
        }
        (a_is_letter, _) if version == Version::V3 && prefix.ends_with(|c: char| c.is_ascii_digit()) => a_is_letter,
        (_, b_is_letter) => b_is_letter,
    }
}

/// The value of the digits at the start, which overflows as in Go, and their count.
fn leading_number(text: &str, lead: i64) -> (i64, usize) {
    let digits = text.bytes().take_while(u8::is_ascii_digit);
    digits.fold((lead, 0), |(value, count), digit| {
        (value.wrapping_mul(10).wrapping_add((digit - b'0').into()), count + 1)
    })
}
