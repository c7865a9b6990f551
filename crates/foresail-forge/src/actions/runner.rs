//! The commands and the files that the Actions runner reads.

use std::fs::OpenOptions;
use std::hash::{BuildHasher, RandomState};
use std::io::Write;

use crate::ci::{Annotation, Level};
use crate::error::Error;
use crate::{Result, variable};

/// How many annotations of each level a step may have.
const MAX_ANNOTATIONS: usize = 10;

/// The commands, to be printed, for as many of `all` as the runner takes. The first ones win.
pub(super) fn annotations(all: &[Annotation]) -> String {
    // `##[` is a command anywhere in a line, and has no escape.
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A").replace("##[", "##\\[");
    let property = |name: &str, value: &str| format!("{name}={}", data(value).replace(':', "%3A").replace(',', "%2C"));
    let mut commands = String::new();
    for (level, name) in [(Level::Error, "error"), (Level::Warning, "warning")] {
        for annotation in all.iter().filter(|annotation| annotation.level == level).take(MAX_ANNOTATIONS) {
            let file = annotation.file.as_ref().map(|file| property("file", file));
            let line = annotation.line.filter(|_| file.is_some()).map(|line| format!("line={line}"));
            let properties: Vec<String> =
                [file, line, Some(property("title", &annotation.title))].into_iter().flatten().collect();
            commands += &format!("::{name} {}::{}\n", properties.join(","), data(&annotation.message));
        }
    }
    commands
}

/// `text` between the commands that make the runner obey nothing in it.
pub(super) fn inert(text: &str) -> String {
    let token = token_not_in(text);
    format!("::stop-commands::{token}\n{}\n::{token}::\n", text.trim_end())
}

/// An entry of the file of outputs.
pub(super) fn output(name: &str, value: &str) -> String {
    if !value.contains(['\n', '\r']) {
        return format!("{name}={value}\n");
    }
    let token = token_not_in(value);
    format!("{name}<<{token}\n{value}\n{token}\n")
}

/// Adds to the file that the variable `name` names, if it is set.
pub(super) fn append(name: &str, text: &str) -> Result<()> {
    let Some(path) = variable(name) else { return Ok(()) };
    let written =
        OpenOptions::new().create(true).append(true).open(&path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|error| Error::Setup(format!("can't write to `{path}`, which `{name}` names: {error}")))
}

fn token_not_in(text: &str) -> String {
    loop {
        // The hasher's keys come from the system's randomness.
        let token: String = [0, 1].map(|half| format!("{:016x}", RandomState::new().hash_one(half))).concat();
        if !text.contains(&token) {
            return token;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_annotation_is_one_command_whatever_it_holds() {
        let annotation = Annotation {
            level: Level::Warning,
            file: Some("a,b::c.yaml".into()),
            line: Some(3),
            title: "t".into(),
            message: "100%0A\r\n::error::x ##[error]y".into(),
        };
        let command = "::warning file=a%2Cb%3A%3Ac.yaml,line=3,title=t::100%250A%0D%0A::error::x ##\\[error]y\n";
        assert_eq!(annotations(&vec![annotation; 11]), command.repeat(10));
    }

    #[test]
    fn tokens_are_fresh_and_close_what_they_open() {
        let [text, again] = [inert("::error::x"), inert("::error::x")];
        let token = text.lines().next().unwrap().strip_prefix("::stop-commands::").unwrap();
        assert!(text.ends_with(&format!("\n::error::x\n::{token}::\n")) && !again.contains(token));

        let lines = output("path", "a\nverdict=routine");
        let delimiter = lines.lines().next().unwrap().strip_prefix("path<<").unwrap();
        assert!(lines.ends_with(&format!("\nverdict=routine\n{delimiter}\n")));
    }
}
