//! Keeps a repository's text from being read as anything else.

use std::fmt::Write;

/// Spells out what would move a cursor, end a line or turn the text around.
pub(crate) fn printable(text: &str) -> String {
    let is_hidden = |c: char| {
        (c.is_control() && c != '\t')
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    let mut shown = String::with_capacity(text.len());
    text.chars().for_each(|c| if is_hidden(c) { shown.extend(c.escape_default()) } else { shown.push(c) });
    shown
}

/// As [`printable`], with line ends as spaces.
pub(crate) fn one_line(text: &str) -> String {
    printable(&text.lines().map(str::trim).collect::<Vec<_>>().join(" "))
}

/// Text for an HTML element or attribute.
pub(crate) fn html(text: &str) -> String {
    let escaped = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
    escaped.replace('\'', "&#39;")
}

/// A message as HTML, with what it has between backticks as code.
pub(crate) fn html_prose(message: &str) -> String {
    spans(&one_line(message), html, |code| format!("<code>{}</code>", html(code)))
}

/// Text for GitHub's Markdown. Entities mean the same in a paragraph, a table and a `<summary>`; backslashes don't.
pub(crate) fn markdown(text: &str) -> String {
    let word =
        |word: &str| if is_autolinked(word) { format!("<code>{}</code>", entities(word)) } else { entities(word) };
    printable(&text.replace('\n', " ")).split(' ').map(word).collect::<Vec<_>>().join(" ")
}

/// A message as one line of GitHub's Markdown, with what it has between backticks as code and the rest as text.
pub(crate) fn markdown_prose(message: &str) -> String {
    spans(&one_line(message), markdown, markdown_code)
}

pub(crate) fn markdown_code(text: &str) -> String {
    let text = one_line(text);
    if text.is_empty() || text.contains(['`', '|', '<', '\\']) {
        format!("<code>{}</code>", entities(&text))
    } else {
        format!("`{text}`")
    }
}

/// A fenced block that nothing in `text` can close.
pub(crate) fn markdown_fence(text: &str, language: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    let lines: Vec<String> = text.lines().map(printable).collect();
    format!("{fence}{}\n{}\n{fence}", entities(language), lines.join("\n"))
}

/// A forge finds mentions, references, addresses and emoji after it has read the Markdown, everywhere but in code.
/// Gitea and GitLab also link `!1`, and GitLab its snippets, epics, labels and milestones.
fn is_autolinked(word: &str) -> bool {
    let precedes = |mark: &str, next: fn(char) -> bool| word.split(mark).skip(1).any(|rest| rest.starts_with(next));
    word.contains('@')
        || word.contains("://")
        || word.contains("www.")
        || ["#", "!", "$", "&"].into_iter().any(|mark| precedes(mark, |c| c.is_ascii_digit()))
        || ["~", "%"].into_iter().any(|mark| precedes(mark, |c| c.is_alphanumeric() || c == '"'))
        || precedes("GH-", |c| c.is_ascii_digit())
        || word.trim_end_matches(':').matches(':').count() + usize::from(word.starts_with(':')) > 1
}

fn entities(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let is_inside_word =
            || text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric);
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '_' if is_inside_word() => escaped.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' | '"' | '@' => {
                _ = write!(escaped, "&#{};", u32::from(c))
            }
            _ => escaped.push(c),
        }
    }
    escaped
}

/// Applies `code` to what stands between pairs of backticks, and `plain` to the rest.
fn spans(message: &str, plain: impl Fn(&str) -> String, code: impl Fn(&str) -> String) -> String {
    let parts: Vec<&str> = message.split('`').collect();
    // Unpaired or adjacent backticks are someone's text, and not our markup.
    if parts.len().is_multiple_of(2) || message.contains("``") {
        return plain(message);
    }
    parts.iter().enumerate().map(|(at, part)| if at % 2 == 1 { code(part) } else { plain(part) }).collect()
}
