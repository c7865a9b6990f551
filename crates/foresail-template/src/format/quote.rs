//! Go's `strconv.Quote`.

use super::append;
use crate::value::runes;

/// Go's `unicode.IsPrint`: letters, marks, numbers, punctuation, symbols and the ASCII space.
pub(crate) fn is_printable(rune: char) -> bool {
    if rune.is_ascii() {
        return !rune.is_ascii_control();
    }
    // Rust escapes exactly the others, except that it also escapes a combining mark at the start of a string.
    String::from_iter([' ', rune]).escape_debug().count() == 2
}

/// Appends `text` between `quotes`, escaping what `is_plain` doesn't hold for.
pub(super) fn quote_with(out: &mut Vec<u8>, text: &[u8], quotes: u8, is_plain: fn(char) -> bool) {
    out.push(quotes);
    let plain = text.iter().take_while(|&&byte| matches!(byte, b' '..=b'~') && byte != quotes && byte != b'\\').count();
    out.extend_from_slice(&text[..plain]);
    for (rune, bytes) in runes(&text[plain..]) {
        match (rune, bytes) {
            (_, &[byte]) if byte == quotes || byte == b'\\' => out.extend([b'\\', byte]),
            (_, &[byte @ 7..=13]) => out.extend([b'\\', b"abtnvfr"[usize::from(byte - 7)]]),
            (_, &[byte @ (..b' ' | 0x7f..)]) => append!(out, "\\x{byte:02x}"),
            _ if is_plain(rune) => out.extend_from_slice(bytes),
            (..='\u{ffff}', _) => append!(out, "\\u{:04x}", u32::from(rune)),
            _ => append!(out, "\\U{:08x}", u32::from(rune)),
        }
    }
    out.push(quotes);
}

/// Appends `text` as `%q` prints it.
pub(crate) fn quote(out: &mut Vec<u8>, text: &[u8]) {
    quote_with(out, text, b'"', is_printable);
}

/// Whether `text` can stand between backquotes.
pub(super) fn can_backquote(text: &[u8]) -> bool {
    let fits = |rune: char| rune == '\t' || !(rune.is_ascii_control() || matches!(rune, '`' | '\u{feff}'));
    std::str::from_utf8(text).is_ok_and(|text| text.chars().all(fits))
}
