use std::borrow::Cow;
use std::ops::Range;

/// Bytes as Go's matcher sees them: each byte that isn't UTF-8 is a U+FFFD.
pub(super) struct Haystack<'t> {
    pub(super) original: &'t [u8],
    pub(super) text: Cow<'t, str>,
    /// Where in `text` a byte was replaced.
    replaced: Vec<usize>,
}

impl<'t> Haystack<'t> {
    pub(super) fn new(original: &'t [u8]) -> Self {
        if let Ok(text) = str::from_utf8(original) {
            return Self { original, text: text.into(), replaced: Vec::new() };
        }
        let mut text = String::new();
        let mut replaced = Vec::new();
        for chunk in original.utf8_chunks() {
            text.push_str(chunk.valid());
            for _ in chunk.invalid() {
                replaced.push(text.len());
                text.push(char::REPLACEMENT_CHARACTER);
            }
        }
        Self { original, text: text.into(), replaced }
    }

    pub(super) fn original_range(&self, found: ::regex::Match<'_>) -> Range<usize> {
        let growth = char::REPLACEMENT_CHARACTER.len_utf8() - 1;
        let original = |offset: usize| offset - growth * self.replaced.partition_point(|&at| at < offset);
        original(found.start())..original(found.end())
    }
}
