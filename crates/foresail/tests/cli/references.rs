//! The manual's references are made from the program. `FORESAIL_WRITE_DOCS=1` writes them anew.

use std::collections::BTreeSet;
use std::fs;

use foresail_diff::{Problem, RiskCode};
use foresail_engine::Code;
use foresail_report::Explanation;
use serde_json::Value;

use crate::rig::*;

#[track_caller]
fn is_current(name: &str, source: &str, text: &str) {
    let path = project().join("docs").join(name);
    let page = format!(
        "<!-- Generated from {source}. To write it anew: FORESAIL_WRITE_DOCS=1 cargo test --test cli references -->\n{text}"
    );
    if std::env::var_os("FORESAIL_WRITE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == page,
        "docs/{name} is out of date; run this with FORESAIL_WRITE_DOCS=1"
    );
}

/// The help of a command, and then of each below it.
fn help(repo: &Repo, command: &str) -> String {
    let text = repo.run(&format!("{command} --help")).exits(0).stdout;
    let listed = text.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let below = listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
    let below: String = below.map(|name| help(repo, &format!("{command} {name}"))).collect();
    let lines: String = text.lines().map(|line| line.trim_end().to_owned() + "\n").collect();
    format!("\n## foresail{command}\n\n```text\n{lines}```\n{below}")
}

#[test]
fn the_page_of_commands_is_their_help() {
    is_current("commands.md", "the commands' help", &format!("# Commands and flags\n{}", help(&Repo::new(), "")));
}

/// A row for each key of `schema` and of all below it. The keys of a list's items follow `[]`, and a map's `*`.
fn rows(root: &Value, schema: &Value, path: &str) -> String {
    if let Some(reference) = schema["$ref"].as_str() {
        return rows(root, root.pointer(&reference[1..]).unwrap(), path);
    }
    let mut text = String::new();
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{path}.{key}");
        let meaning = property["description"].as_str().unwrap_or_else(|| panic!("{path} has no description"));
        text += &format!("| `{}` | {} |\n", &path[1..], meaning.replace('\n', " ").replace('|', "\\|"));
        text += &rows(root, property, &path);
    }
    for (keyword, step) in [("items", "[]"), ("additionalProperties", ".*")] {
        text.extend(schema.get(keyword).map(|inner| rows(root, inner, &format!("{path}{step}"))));
    }
    let choices = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    choices.fold(text, |text, choice| text + &rows(root, choice, path))
}

#[test]
fn the_page_of_settings_is_the_schema() {
    let schema = Repo::new().run("schema").json();
    let head = "# The keys of foresail.yaml\n\n[Configuration](configuration.md) says how they work together. \
                `*` stands for a name of your own, and `[]` for each item of a list.\n\n| key | meaning |\n|---|---|\n";
    is_current("settings.md", "`foresail schema`", &format!("{head}{}", rows(&schema, &schema, "")));
}

#[test]
fn the_page_of_codes_is_what_explain_says() {
    let section = |Explanation { code, text, .. }| {
        let is_strict = Code::ALL.iter().any(|known| known.as_str() == code && known.fails_check());
        let strict = if is_strict {
            "\nIt leaves things buildable, so it is a warning in `build` and an error in `check`.\n"
        } else {
            ""
        };
        format!("\n## {code}\n\n{text}\n{strict}")
    };
    let head = "# Codes\n\nEach diagnostic and each risk has a code. `foresail explain CODE` prints the same text as this page.\n";
    let sections: String = Explanation::all().map(section).collect();
    is_current("diagnostics.md", "crates/foresail-report/src/codes.md", &format!("{head}{sections}"));
}

#[test]
fn the_page_of_the_action_is_its_definition() {
    let action = foresail_yaml::helm::parse(&fs::read_to_string(project().join("action.yml")).unwrap(), None).unwrap();
    let mut page = "# The Action's inputs and outputs\n".to_owned();
    for (key, title) in [("inputs", "input"), ("outputs", "output")] {
        page += &format!("\n| {title} | meaning |\n|---|---|\n");
        for (name, fields) in action[key].entries() {
            let default =
                fields["default"].as_str().map(|value| format!(" The default is `{value}`.")).unwrap_or_default();
            page += &format!("| `{name}` | {}{default} |\n", fields["description"].as_str().unwrap());
        }
    }
    is_current("action-reference.md", "action.yml", &page);
}

#[test]
fn every_code_is_explained_with_an_example_and_a_way_out() {
    let risks = RiskCode::ALL.iter().map(|code| code.as_str());
    let codes: BTreeSet<&str> =
        Code::ALL.iter().map(|code| code.as_str()).chain(risks).chain([Problem::REVIEW_FAILED]).collect();
    assert_eq!(Explanation::all().map(|explanation| explanation.code).collect::<Vec<_>>(), Vec::from_iter(codes));
    for Explanation { code, text, .. } in Explanation::all() {
        assert!(text.split("```").filter(|part| !part.trim().is_empty()).count() == 3, "{code}");
    }
}

#[test]
fn a_diagnostic_leads_to_its_explanation() {
    let repo = Repo::new().with("a.yaml", release("a", "echo", "valus: {}"));
    repo.run("check").exits(1).says("`foresail explain invalid-object`");
    assert!(repo.run("explain invalid-object").exits(0).stdout.contains("For example:\n\n    kind: HelmRelease\n"));
    repo.run("explain invalid-objcet").exits(2).says("did you mean `invalid-object`");
    assert!(
        repo.run("explain").exits(0).stdout.lines().any(|line| line.starts_with("data-loss ") && line.ends_with('.'))
    );
}
