//! The manual says what the program does.

use std::fs;

use crate::rig::*;

/// Whether `lines` fit `pattern`, in which `...` stands for any lines.
fn fits(pattern: &[&str], lines: &[&str]) -> bool {
    match pattern.split_first() {
        None => lines.is_empty(),
        Some((&"...", rest)) => (0..=lines.len()).any(|skipped| fits(rest, &lines[skipped..])),
        Some((first, rest)) => lines.first() == Some(first) && fits(rest, &lines[1..]),
    }
}

fn pages() -> Vec<(std::path::PathBuf, String)> {
    let docs = fs::read_dir(project().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let markdown =
        docs.chain([project().join("README.md")]).filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    markdown.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_session_on_the_fixtures_gives_the_output_that_it_shows() {
    let mut count = 0;
    for (path, page) in pages() {
        let blocks = page.split("```console\n").skip(1).map(|block| block.split("```").next().unwrap());
        for (command, expected) in
            blocks.filter_map(|block| block.split_once('\n')).filter(|(command, _)| command.contains("fixtures/"))
        {
            let line =
                command.strip_prefix("$ foresail ").or(command.strip_prefix("$ cargo run --release -- ")).unwrap();
            let output = Repo::fixture("").run(&line.replace("fixtures/", ""));
            let shown = output.stdout + &output.stderr;
            let (pattern, lines): (Vec<_>, Vec<_>) = (expected.lines().collect(), shown.trim_end().lines().collect());
            assert!(fits(&pattern, &lines), "{}: `{command}` gives:\n{shown}", path.display());
            count += 1;
        }
    }
    assert!(count >= 8, "only {count} were found");
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    for (path, page) in pages() {
        let targets = page.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap());
        for target in targets.filter(|target| !target.contains("://") && !target.contains('…')) {
            assert!(path.parent().unwrap().join(target).exists(), "{}: {target}", path.display());
        }
    }
}
