//! Each limit, just below and just above.

use foresail_helm::{Chart, ChartFiles, Error, ErrorKind, effective_values, set};
use foresail_tree::{Limits, MemoryTree, TreePath};
use foresail_yaml::{MAX_DEPTH, MAX_VALUES, Node};

use crate::{archive, context, header, load, render, tree, values};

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

/// Each item of `a` takes a thousand steps, and the way to the list a few.
fn laborious_schema() -> String {
    let rules: Vec<_> = (0..1000).map(|index| format!(r#"{{"required": ["b{index}"]}}"#)).collect();
    format!(r#"{{"properties": {{"a": {{"items": {{"allOf": [{}]}}}}}}}}"#, rules.join(","))
}

#[test]
fn the_steps_of_all_the_schemas_of_a_release() {
    let schema = laborious_schema();
    let items = "0,".repeat(1999);
    assert_limit(5, &ErrorKind::Limit, |subcharts| {
        let subchart = |index| {
            let folder = format!("charts/s{index}/");
            format!(
                "{}-- {folder}values.yaml --\na: [{items}]\n-- {folder}values.schema.json --\n{schema}\n",
                header(&folder, "")
            )
        };
        render(&(header("", "") + &(0..subcharts).map(subchart).collect::<String>()), "")
    });
}

#[test]
fn the_steps_of_a_check_against_a_schema() {
    let schema = laborious_schema();
    assert_limit(1999, &ErrorKind::Limit, |items| {
        render(&with_schema(&schema), &format!("a: [{}]", "0,".repeat(items)))
    });
    let listing = |items| render(&with_schema(&schema), &format!("a: [{{}}, {}]", "0,".repeat(items))).unwrap_err();
    assert!(matches!(listing(97).kind(), ErrorKind::Schema(_)));
    assert_eq!(listing(98).kind(), &ErrorKind::Limit);
}

#[test]
fn a_schema_whose_errors_double_at_each_level_is_stopped() {
    let reference = |level| format!(r##"{{"$ref": "#/$defs/{level}"}}"##);
    let definitions: String =
        (0..60).map(|level| format!(r#""{level}": {{"allOf": [{0}, {0}]}},"#, reference(level + 1))).collect();
    let schema = format!(r#"{{"$defs": {{{definitions} "60": false}}, "allOf": [{}]}}"#, reference(0));
    assert_eq!(render(&with_schema(&schema), "").map(drop).unwrap_err().kind(), &ErrorKind::Limit);
}

#[test]
fn a_file_in_an_archive() {
    assert_limit(Limits::CHART.file_size as usize, &ErrorKind::Limit, |size| {
        ChartFiles::from_archive(&archive([("a/large", &vec![0; size][..])]), "a.tgz")
    });
}

#[test]
fn the_subcharts_that_are_opened_to_see_what_is_missing() {
    assert_limit(255, &ErrorKind::Limit, |size| {
        let mut chart = read(&tree(&header("", "dependencies: [{name: absent, version: 1.0.0}]")))?;
        for (name, share) in [("a", 90), ("b", 90), ("c", size - 180)] {
            let mut files = tree(&header("", ""));
            pad(&mut files, "", share << 20)?;
            chart.add_dependency(name, read(&files)?);
        }
        chart.missing_dependencies()
    });
}

#[test]
fn the_templates_with_all_subcharts() {
    let with_subchart = || tree(&(header("", "") + &header("charts/a/", "")));
    assert_limit(64 << 20, &ErrorKind::Limit, |size| {
        let mut files = with_subchart();
        pad(&mut files, "templates/", 1 << 20)?;
        pad(&mut files, "charts/a/templates/", size - (1 << 20))?;
        load(&files)
    });
    assert_limit(4_000_000, &ErrorKind::Limit, |braces| {
        let mut files = with_subchart();
        files.insert(TreePath::new("templates/a")?, vec![b'{'; 1000]);
        files.insert(TreePath::new("charts/a/templates/a")?, vec![b'{'; braces - 1000]);
        load(&files)
    });
}

#[test]
fn the_default_values_with_all_subcharts() {
    // Each subchart has 1,000,000: the map, and two lists with 999 lists of 1,000 and 997 numbers in them.
    let million = format!("{{a: [&a [{}], {}], b: [{}]}}", "0,".repeat(999), "*a,".repeat(998), "0,".repeat(997));
    let subcharts = ["a", "b", "c"].map(|name| {
        let folder = format!("charts/{name}/");
        header(&folder, "") + &format!("-- {folder}values.yaml --\n{million}\n")
    });
    assert_limit(997, &ErrorKind::Limit, |numbers| {
        let own = million.replace(&format!("b: [{}", "0,".repeat(997)), &format!("b: [{}", "0,".repeat(numbers)));
        load(&tree(&format!("{}{}-- values.yaml --\n{own}", header("", ""), subcharts.concat())))
    });
}

/// A document that counts for so many `values`, and is quickly read.
fn document_of(values: usize) -> String {
    // 128 levels down, a space of text counts for 4 values. What is around it counts for 320, and the text for 5.
    let spaces = (values - 325) / 4;
    let zeros = (values - 325) % 4;
    format!("a: [{}{}'{}'{}\n", "0,".repeat(zeros), "[".repeat(126), " ".repeat(spaces), "]".repeat(127))
}

fn two_files(folder: &str, values: usize) -> String {
    let a = document_of(1000);
    let b = document_of(values - 1000);
    format!("{}-- {folder}/a.yaml --\n{a}-- {folder}/b.yaml --\n{b}", header("", ""))
}

#[test]
fn the_values_that_a_release_gives() {
    assert_limit(MAX_VALUES, &ErrorKind::Limit, |values| render(&two_files("templates", values), ""));
    let crds_fit = |values| render(&two_files("crds", values), "").unwrap().crds[0].objects().is_ok();
    assert_eq!([MAX_VALUES, MAX_VALUES + 1].map(crds_fit), [true, false]);
}

#[test]
fn the_documents_that_a_release_gives() {
    assert_limit(100_000, &ErrorKind::Limit, |count| {
        let template = |name, count| format!("-- templates/{name} --\n{{{{ repeat {count} \"#\\n---\\n\" }}}}\n");
        render(&(header("", "") + &template("a", 10) + &template("b", count - 10)), "")
    });
}

#[test]
fn a_second_budget_serves_every_map_and_expanded_value_of_a_release() {
    assert_limit(2000, &ErrorKind::Limit, |turns| {
        let work = |turns| format!("{{{{ range {turns} }}}}{{{{ end }}}}");
        let files = header("", "expandValues: true")
            + &header("charts/a/", "")
            + &format!("-- map.yaml --\n{}\n-- values.yaml --\nb: '{}'\n", work(1000), work(1000))
            + &format!("-- charts/a/map.yaml --\n{}\n-- templates/a.yaml --\n{}\n", work(turns), work(4000));
        let mut context = context();
        // Each of the three takes two steps beside its loop.
        context.limits.steps = 4006;
        foresail_helm::render(&load(&tree(&files))?, &Node::null(), &context)
    });
}
