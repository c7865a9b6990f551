//! JUnit XML: a suite for each cluster, and a case for each release and Kustomization.

use std::collections::BTreeMap;

use foresail_diff::{Change, Diff, Problem, Severity, Status};
use junit_report::{Duration, OffsetDateTime, Report, TestCase, TestSuite};

use crate::escape::{one_line, printable};

/// One release or Kustomization.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Case {
    /// The cluster's entry folder, which names the suite.
    pub cluster: String,
    /// `HelmRelease` or `Kustomization`.
    pub kind: String,
    /// `namespace/name`.
    pub name: String,
    /// Why it was skipped, if it was. An error among its problems outweighs this.
    pub skipped: Option<String>,
    /// Its diagnostics. It fails if one is an error.
    pub problems: Vec<Problem>,
}

/// The cases as XML. It holds no times, so that the same input gives the same bytes.
pub fn write(cases: impl IntoIterator<Item = Case>) -> String {
    let mut suites: BTreeMap<String, Vec<TestCase>> = BTreeMap::new();
    for case in cases {
        suites.entry(one_line(&case.cluster)).or_default().push(test_case(&case));
    }
    let mut report = Report::new();
    for (name, cases) in suites {
        let mut suite = TestSuite::new(&name);
        suite.set_timestamp(OffsetDateTime::UNIX_EPOCH);
        suite.add_testcases(cases);
        report.add_testsuite(suite);
    }
    let mut xml = Vec::new();
    report.write_xml(&mut xml).expect("memory can be written to");
    String::from_utf8_lossy(&xml).into_owned() + "\n"
}

/// A case for each change, and for whatever else has an error. A risk that is more than information fails its case.
pub fn of_diff(diff: &Diff) -> String {
    let mut cases: BTreeMap<(String, String, String), Case> = BTreeMap::new();
    for change in &diff.changes {
        let case = of_change(change);
        cases.insert((case.cluster.clone(), case.kind.clone(), case.name.clone()), case);
    }
    for problem in &diff.diagnostics {
        let cluster = problem.chain.first().map_or(".", String::as_str);
        let (kind, name) =
            problem.chain.iter().skip(1).last().and_then(|last| last.split_once(' ')).unwrap_or(("Cluster", cluster));
        let key = (cluster.to_owned(), kind.to_owned(), name.to_owned());
        if problem.severity == Severity::Error || cases.contains_key(&key) {
            let new = |(cluster, kind, name): &(String, String, String)| Case {
                cluster: cluster.clone(),
                kind: kind.clone(),
                name: name.clone(),
                skipped: None,
                problems: Vec::new(),
            };
            cases.entry(key).or_insert_with_key(new).problems.push(problem.clone());
        }
    }
    write(cases.into_values())
}

fn of_change(change: &Change) -> Case {
    let problem = |risk: &foresail_diff::Risk| {
        let severity = if risk.severity == Severity::Info { Severity::Info } else { Severity::Error };
        Problem::new(severity, risk.code.as_str(), &risk.message, risk.location.clone())
    };
    Case {
        cluster: change.cluster.clone(),
        kind: change.kind.clone(),
        name: format!("{}/{}", change.namespace, change.name),
        skipped: change.message.clone().filter(|_| change.status.new == Some(Status::Skipped)),
        problems: change.risks.iter().map(problem).collect(),
    }
}

fn test_case(case: &Case) -> TestCase {
    let name = one_line(&format!("{} {}", case.kind, case.name));
    let error = case.problems.iter().find(|problem| problem.severity == Severity::Error);
    let mut test = match (error, &case.skipped) {
        (Some(error), _) => TestCase::failure(&name, Duration::ZERO, &one_line(&error.code), &one_line(&error.message)),
        (None, Some(reason)) => TestCase::skipped_with_cause(&name, "skipped", &one_line(reason)),
        (None, None) => TestCase::success(&name, Duration::ZERO),
    };
    test.set_classname(&one_line(&case.cluster));
    if let Some(file) = error.and_then(|error| error.location.file.as_ref()) {
        test.set_filepath(&one_line(file));
    }
    if !case.problems.is_empty() {
        let lines: Vec<String> = case
            .problems
            .iter()
            .flat_map(|problem| problem.to_string().lines().map(printable).collect::<Vec<_>>())
            .collect();
        // The writer puts this in one CDATA section as it is, so an end mark in it must be split over two.
        test.set_system_out(&lines.join("\n").replace("]]>", "]]]]><![CDATA[>"));
    }
    test
}
