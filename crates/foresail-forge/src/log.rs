//! Keeps a repository's text from being obeyed in a job's log.
//!
//! The runners of GitHub, Gitea and Forgejo take a line that starts with `::`, and `##[` anywhere, for a command.

/// Whether such a runner may be reading what this process prints.
pub fn has_reader() -> bool {
    ["GITHUB_ACTIONS", "GITEA_ACTIONS", "FORGEJO_ACTIONS"].into_iter().any(|name| std::env::var_os(name).is_some())
}

/// Puts a backslash into whatever a runner would obey.
pub fn defuse(text: &str) -> String {
    let line = |line: &str| if starts_with_command(line) { line.replacen("::", "\\::", 1) } else { line.to_owned() };
    text.split_inclusive('\n').map(line).collect::<String>().replace("##[", "##\\[")
}

/// The same JSON, with no command in it. `##[` can stand only in a string, and no line starts inside one.
pub fn defuse_json(json: &str) -> String {
    json.replace("##[", "#\\u0023[")
}

/// The same HTML, with no `##[` in its text and attributes.
pub fn defuse_html(html: &str) -> String {
    html.replace("##[", "##&#91;")
}

/// Colour may be stripped before the runner sees the line.
fn starts_with_command(line: &str) -> bool {
    let mut rest = line.trim_start();
    while let Some((_, after)) = rest.strip_prefix("\x1b[").and_then(|sequence| sequence.split_once('m')) {
        rest = after.trim_start();
    }
    rest.starts_with("::")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_defused_after_any_indentation_or_colour() {
        assert_eq!(defuse("a::b\n \t::error::x\n- ##[error]"), "a::b\n \t\\::error::x\n- ##\\[error]");
        assert_eq!(defuse("\x1b[1m ::error::x"), "\x1b[1m \\::error::x");
    }

    #[test]
    fn defused_json_means_the_same() {
        let value = serde_json::json!({"###[a]": "\\##[error]\n::error::x"});
        let json = defuse_json(&format!("{value:#}"));
        assert_eq!(defuse(&json), json);
        assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap(), value);
    }
}
