//! GitLab obeys a line of a note or a description that starts with `/`, such as `/merge`, with the token's rights.

/// `markdown` with a zero-width space before each such slash. Which lines GitLab takes for code depends on its version,
/// so none is spared.
pub(super) fn defuse(markdown: &str) -> String {
    // GitLab drops carriage returns before it looks.
    let is_command = |line: &str| line.trim_start_matches('\r').starts_with('/');
    let line = |line: &str| if is_command(line) { line.replacen('/', "\u{200b}/", 1) } else { line.to_owned() };
    markdown.split_inclusive('\n').map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_line_starts_with_a_slash() {
        assert_eq!(
            defuse("/merge\na/b\n\r/close\r\n```\n/x"),
            "\u{200b}/merge\na/b\n\r\u{200b}/close\r\n```\n\u{200b}/x"
        );
    }
}
