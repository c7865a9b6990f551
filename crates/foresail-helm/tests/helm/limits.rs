//! Each limit, just below and just above.

use foresail_helm::{Chart, ChartFiles, Error, ErrorKind, effective_values, set};
use foresail_tree::{Limits, MemoryTree, TreePath};
use foresail_yaml::{MAX_DEPTH, Node};

use crate::{context, header, load, render, tree, values};

/// Runs `work` with the stack that the default limit on nesting needs.
pub(crate) fn with_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let thread = std::thread::Builder::new().stack_size(foresail_helm::Limits::default().stack_size());
    std::thread::scope(|scope| thread.spawn_scoped(scope, work).expect("a thread starts").join().expect("it ends well"))
}

#[track_caller]
fn assert_limit<T>(limit: usize, kind: &ErrorKind, run: impl Fn(usize) -> Result<T, Error> + Sync) {
    let [within, beyond] = with_deep_stack(|| [limit, limit + 1].map(|amount| run(amount).err()));
    assert!(within.is_none(), "{within:?}");
    assert_eq!(beyond.as_ref().map(Error::kind), Some(kind), "{beyond:?}");
}

/// Adds files of `size` bytes in all, which share their memory.
fn pad(files: &mut MemoryTree, folder: &str, size: usize) -> Result<(), Error> {
    const CHUNK: usize = 1 << 20;
    let chunk = foresail_tree::Bytes::from(vec![0; CHUNK]);
    for index in 0..size / CHUNK {
        files.insert(TreePath::new(&format!("{folder}{index}"))?, chunk.clone());
    }
    files.insert(TreePath::new(&format!("{folder}rest"))?, vec![0; size % CHUNK]);
    Ok(())
}

fn read(files: &MemoryTree) -> Result<ChartFiles, Error> {
    ChartFiles::read(files, &TreePath::root())
}

#[test]
fn a_files_size() {
    assert_limit(Limits::CHART.file_size as usize, &ErrorKind::Limit, |size| {
        let mut files = MemoryTree::default();
        files.insert(TreePath::new("large")?, vec![0; size]);
        read(&files)
    });
}

#[test]
fn a_folders_size() {
    assert_limit(Limits::CHART.total_size as usize, &ErrorKind::Limit, |size| {
        let mut files = MemoryTree::default();
        pad(&mut files, "", size)?;
        read(&files)
    });
}

#[test]
fn a_folders_entries() {
    assert_limit(Limits::CHART.entries as usize, &ErrorKind::Limit, |count| {
        read(&tree(&(0..count).map(|index| format!("-- {index} --\n")).collect::<String>()))
    });
}

#[test]
fn the_size_with_all_subcharts() {
    // In MiB. The charts' own `Chart.yaml` and the names of the files make up the last one.
    assert_limit(255, &ErrorKind::Limit, |size| {
        let mut chart = read(&tree(&header("", "")))?;
        for (name, share) in [("a", 90), ("b", 90), ("c", size - 180)] {
            let mut files = tree(&header("", ""));
            pad(&mut files, "", share << 20)?;
            chart.add_dependency(name, read(&files)?);
        }
        Chart::load(chart)
    });
}

#[test]
fn nested_subcharts() {
    assert_limit(32, &ErrorKind::Limit, |levels| {
        render(&(0..=levels).map(|depth| header(&"charts/a/".repeat(depth), "")).collect::<String>(), "")
    });
}

#[test]
fn aliases() {
    assert_limit(2000, &ErrorKind::Limit, |charts| {
        let aliases: String =
            (1..charts).map(|index| format!("\n- {{name: a, version: 1.0.0, alias: a{index}}}")).collect();
        load(&tree(&(header("", &format!("dependencies:{aliases}")) + &header("charts/a/", ""))))
    });
}

#[test]
fn a_releases_name() {
    assert_limit(53, &ErrorKind::Incompatible, |length| {
        let mut context = context();
        context.release.name = "a".repeat(length).into();
        foresail_helm::render(&load(&tree(&header("", "")))?, &Node::null(), &context)
    });
}

fn expand(given: &str) -> Result<Node, Error> {
    effective_values(&load(&tree(&header("", "expandValues: true")))?, &values(given), &context())
}

/// `length` values, each of which refers to the next.
fn chain(length: usize, name: impl Fn(usize) -> String) -> String {
    let link = |index| format!("{}: '{{{{ tval \"{}\" }}}}'\n", name(index), name(index + 1));
    (0..length).map(link).collect::<String>() + &name(length) + ": end"
}

#[test]
fn a_chain_of_tval_whatever_the_order_of_its_keys() {
    assert_limit(100, &ErrorKind::Limit, |length| expand(&chain(length, |index| format!("k{index:03}"))));
    assert_limit(100, &ErrorKind::Limit, |length| expand(&chain(length, |index| format!("k{:03}", length - index))));
}

#[test]
fn the_values_that_tval_copies() {
    assert_limit(1000, &ErrorKind::Limit, |copies| {
        expand(&format!("from: [{}]\nto: [{}]", "0,".repeat(999), "'{{ tval \"from\" }}',".repeat(copies)))
    });
}

#[test]
fn the_depth_of_what_tval_copies() {
    let nested = |depth: usize, inner: &str| "[".repeat(depth) + inner + &"]".repeat(depth);
    assert_limit(MAX_DEPTH, &ErrorKind::Limit, |depth| {
        expand(&format!("from: {}\nto: {}", nested(200, "0"), nested(depth - 201, "'{{ tval \"from\" }}'")))
    });
}

#[test]
fn assignments() {
    let assign = |text: String| set::apply(&mut Node::null(), set::Kind::Typed, &text);
    assert_limit(30, &ErrorKind::Values, |dots| assign(format!("a{}=1", ".a".repeat(dots))));
    assert_limit(65_536, &ErrorKind::Values, |index| assign(format!("a[{index}]=1")));
    assert_limit(100, &ErrorKind::Values, |indexes| assign(format!("a{}=1", "[0]".repeat(indexes))));
    assert_limit(1 << 20, &ErrorKind::Values, |nulls| {
        assign(format!("a{}=1,b[{}]=1", "[65536]".repeat(16), nulls - (1 << 20)))
    });
}

#[test]
fn one_budget_serves_all_templates_of_a_release() {
    assert_limit(4, &ErrorKind::Limit, |count| {
        let template = |index| format!("-- templates/{index}.yaml --\n{{{{ range 1000 }}}}{{{{ end }}}}\n");
        let mut context = context();
        context.limits.steps = 4500;
        let files = header("", "") + &(0..count).map(template).collect::<String>();
        foresail_helm::render(&load(&tree(&files))?, &Node::null(), &context)
    });
}

#[test]
fn a_schema_that_refers_to_itself_without_end_is_no_crash() {
    for reference in [r##""$ref": "#""##, r##""allOf": [{"$ref": "#/$defs/a"}], "$defs": {"a": {"$ref": "#"}}"##] {
        let files = with_schema(&format!(r#"{{{reference}, "required": ["a"]}}"#));
        assert_eq!(["a: 1", "b: 1"].map(|given| render(&files, given).is_ok()), [true, false]);
    }
}

fn with_schema(schema: &str) -> String {
    format!("{}-- values.schema.json --\n{schema}", header("", ""))
}

#[test]
fn the_references_in_a_schema() {
    assert_limit(10_000, &ErrorKind::Limit, |count| {
        let references = vec![r##"{"$ref": "#/$defs/a"}"##; count].join(",");
        render(&with_schema(&format!(r#"{{"$defs": {{"a": true}}, "allOf": [{references}]}}"#)), "")
    });
}

#[test]
fn the_steps_of_a_check_against_a_schema() {
    let rules: Vec<_> = (0..1000).map(|index| format!(r#"{{"required": ["b{index}"]}}"#)).collect();
    let schema = format!(r#"{{"properties": {{"a": {{"items": {{"allOf": [{}]}}}}}}}}"#, rules.join(","));
    // Each item takes a thousand steps, and the way to the list a few.
    assert_limit(1999, &ErrorKind::Limit, |items| {
        render(&with_schema(&schema), &format!("a: [{}]", "0,".repeat(items)))
    });
    let listing = |items| render(&with_schema(&schema), &format!("a: [{{}}, {}]", "0,".repeat(items))).unwrap_err();
    assert!(matches!(listing(90).kind(), ErrorKind::Schema(_)));
    assert_eq!(listing(100).kind(), &ErrorKind::Limit);
}

#[test]
fn a_schema_whose_errors_double_at_each_level_is_stopped() {
    let reference = |level| format!(r##"{{"$ref": "#/$defs/{level}"}}"##);
    let definitions: String =
        (0..60).map(|level| format!(r#""{level}": {{"allOf": [{0}, {0}]}},"#, reference(level + 1))).collect();
    let schema = format!(r#"{{"$defs": {{{definitions} "60": false}}, "allOf": [{}]}}"#, reference(0));
    assert_eq!(render(&with_schema(&schema), "").map(drop).unwrap_err().kind(), &ErrorKind::Limit);
}
