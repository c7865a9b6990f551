use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Arc;

use foresail_yaml::Text;

/// A Go string: bytes, which are nearly always UTF-8.
#[derive(Clone)]
pub struct Str(Repr);

#[derive(Clone)]
enum Repr {
    Text(Text),
    Binary(Arc<[u8]>),
}

impl Str {
    /// The text, if the bytes are UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        if let Repr::Text(text) = &self.0 { Some(text) } else { None }
    }

    /// The text as Go decodes it, with U+FFFD for each stray byte.
    pub(crate) fn lossy(&self) -> Cow<'_, str> {
        self.as_str().map_or_else(|| runes(self).map(|(rune, _)| rune).collect(), Cow::Borrowed)
    }

    pub(crate) fn to_text(&self) -> Text {
        match &self.0 {
            Repr::Text(text) => text.clone(),
            Repr::Binary(_) => self.lossy().as_ref().into(),
        }
    }

    /// `part`, which was cut from this string: the string itself if nothing was cut.
    pub(crate) fn narrowed(&self, part: &[u8]) -> Self {
        if part.len() == self.len() { self.clone() } else { part.into() }
    }
}

impl Deref for Str {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Repr::Text(text) => text.as_bytes(),
            Repr::Binary(bytes) => bytes,
        }
    }
}

impl From<Text> for Str {
    fn from(text: Text) -> Self {
        Self(Repr::Text(text))
    }
}

impl From<&str> for Str {
    fn from(text: &str) -> Self {
        Text::from(text).into()
    }
}

impl From<String> for Str {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<&[u8]> for Str {
    fn from(bytes: &[u8]) -> Self {
        std::str::from_utf8(bytes).map_or_else(|_| Self(Repr::Binary(bytes.into())), Self::from)
    }
}

impl From<Vec<u8>> for Str {
    fn from(bytes: Vec<u8>) -> Self {
        bytes.as_slice().into()
    }
}

/// Each character with its bytes. A stray byte reads as U+FFFD.
pub(crate) fn runes(bytes: &[u8]) -> impl Iterator<Item = (char, &[u8])> {
    bytes.utf8_chunks().flat_map(|chunk| {
        let text = chunk.valid();
        let valid = text.char_indices().map(move |(at, rune)| (rune, &text.as_bytes()[at..at + rune.len_utf8()]));
        valid.chain(chunk.invalid().chunks(1).map(|byte| (char::REPLACEMENT_CHARACTER, byte)))
    })
}

pub(crate) fn push_char(out: &mut Vec<u8>, rune: char) {
    out.extend_from_slice(rune.encode_utf8(&mut [0; 4]).as_bytes());
}
