/// Whether `text` fits `pattern`, in which `*` stands for any text and nothing else is special.
pub fn fits_wildcard(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    middle.split('*').fold(between, |text, piece| Some(text?.split_once(piece)?.1)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text() {
        for (pattern, expected) in [
            ("*", true),
            ("c*", true),
            ("*t", true),
            ("c*r*t", true),
            ("cart*", true),
            ("car", false),
            ("car*rt", false),
            ("*r*a*", false),
        ] {
            assert_eq!(fits_wildcard(pattern, "cart"), expected, "{pattern}");
        }
    }
}
