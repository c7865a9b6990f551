//! A chart reads nothing outside itself.

use foresail_helm::{Chart, ChartFiles, Error};
use foresail_tree::{Tree, TreePath};
use foresail_yaml::Node;

use crate::{archive, context, failure, header, load, printed, render, tree};

fn output(tree: &dyn Tree, path: &str) -> Result<String, Error> {
    let chart = Chart::load(ChartFiles::read(tree, &TreePath::new(path)?)?)?;
    Ok(printed(&foresail_helm::render(&chart, &Node::null(), &context())?))
}

#[test]
fn files_holds_only_the_charts_own() {
    let reader = r#"a: "{{ range list "own" "../private" "/private" "../../../private" "../../own" "charts/sub/own" }}{{ $.Files.Get . | trim }},{{ end }}
  {{- range list "**" "../*" "/**" }}{{ len ($.Files.Glob .) }}{{ end }}""#;
    let files = header("app/", "")
        + &header("app/charts/sub/", "")
        + "-- private --\nprivate\n-- app/own --\nparent\n-- app/charts/sub/own --\nchild\n"
        + &format!("-- app/templates/a.yaml --\n{reader}\n-- app/charts/sub/templates/a.yaml --\n{reader}\n");
    let output = output(&tree(&files), "app").unwrap();
    let lines: Vec<_> = output.lines().filter(|line| line.starts_with("a:")).collect();
    assert_eq!(lines, [r#"a: "child,,,,,,100""#, r#"a: "parent,,,,,,100""#]);
}

#[cfg(unix)]
#[test]
fn links_are_left_out() {
    let folder = tempfile::tempdir().unwrap();
    let at = |path: &str| folder.path().join(path);
    for path in ["repo/app/templates", "repo/app/charts", "outside"] {
        std::fs::create_dir_all(at(path)).unwrap();
    }
    for (path, content) in [
        ("outside/private.yaml", "private: 1"),
        ("outside/Chart.yaml", "{name: private, version: 1.0.0}"),
        ("repo/app/Chart.yaml", "{name: app, version: 1.0.0}"),
        ("repo/app/templates/a.yaml", "a: {{ len .Files }} {{ len .Values }} {{ len .Subcharts }}"),
    ] {
        std::fs::write(at(path), content).unwrap();
    }
    for link in ["file", "values.yaml", "templates/b.yaml", "map.yaml", "values.schema.json"] {
        std::os::unix::fs::symlink(at("outside/private.yaml"), at("repo/app").join(link)).unwrap();
    }
    for link in ["app/crds", "app/charts/private", "linked"] {
        std::os::unix::fs::symlink(at("outside"), at("repo").join(link)).unwrap();
    }
    let repository = foresail_tree::DirTree::new(at("repo"));
    assert_eq!(output(&repository, "app").unwrap(), "---\n# Source: app/templates/a.yaml\na: 0 0 0\n");
    assert!(output(&repository, "linked").is_err());
    assert!(output(&repository, "../outside").is_err());
}

#[test]
fn an_archives_entries_stay_in_its_folder() {
    for path in ["../a.yaml", "sub/../../a.yaml", "/sub/a.yaml", "sub/../a.yaml", "a.yaml"] {
        let mut files = tree(&header("", ""));
        let packed = archive([("sub/Chart.yaml", &b"{name: sub, version: 1.0.0}"[..]), (path, b"")]);
        files.insert(TreePath::new("charts/sub.tgz").unwrap(), packed);
        let (_, message) = failure(load(&files));
        assert!(message.contains("charts/sub.tgz") && message.contains("outside its folder"), "{path}: {message}");
    }
}

#[test]
fn names_are_no_paths() {
    assert!(failure(render("-- Chart.yaml --\n{name: ../a, version: 1.0.0}", "")).1.contains("is invalid"));
    assert!(failure(render(&header("", "dependencies: [{name: a, alias: ../a}]"), "")).1.contains("alias"));
}

#[test]
fn a_schema_reads_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let outside = folder.path().join("anything.json");
    std::fs::write(&outside, "true").unwrap();
    for target in [format!("file://{}", outside.display()), outside.display().to_string(), "../anything.json".into()] {
        let files = header("", "") + &format!("-- values.schema.json --\n{{\"$ref\": {target:?}}}");
        assert!(failure(render(&files, "")).1.starts_with("cannot use values.schema.json"), "{target}");
    }
}

#[test]
fn a_schemas_remote_part_is_passed_over_with_a_warning() {
    let schema = r#"{"properties": {"a": {"$ref": "https://schemas.invalid/a.json#/b"}, "b": {"type": "string"}}}"#;
    let files = header("", "") + "-- values.schema.json --\n" + schema;
    assert!(
        render(&files, "a: 1").unwrap().warnings[0].contains("https://schemas.invalid/a.json, which is not fetched")
    );
    assert!(render(&files, "b: 1").is_err());
}
