//! Small parts of messages.

/// Users' text, with whatever would end a line or move a cursor spelled out.
pub fn one_line(text: &str) -> String {
    text.chars().flat_map(|c| if c.is_control() { c.escape_default().collect() } else { vec![c] }).collect()
}

/// `1 release`, `2 releases`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The end of a message, if there is a name that was probably meant.
pub fn did_you_mean(meant: Option<impl std::fmt::Display>) -> String {
    meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default()
}
