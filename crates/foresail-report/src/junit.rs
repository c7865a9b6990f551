//! JUnit XML: a suite for each cluster, and a case for each release and Kustomization.

use std::collections::{BTreeMap, BTreeSet};

use foresail_diff::{Change, Diff, Problem, Risk, Severity, Status};
use junit_report::{Duration, OffsetDateTime, Report, TestCase, TestSuite};

use crate::escape::{one_line, printable};

/// One release or Kustomization.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Case {
    /// The cluster's entry folder, which names the suite.
    pub cluster: String,
    /// As the last link of a diagnostic's chain has it: `HelmRelease shop/cart`.
    pub name: String,
    /// Why it was skipped, if it was.
    pub skipped: Option<String>,
}

#[derive(Default)]
struct Outcome<'a> {
    skipped: Option<String>,
    problems: BTreeSet<&'a Problem>,
}

/// The cases as XML, with no times, so that the same input gives the same bytes.
///
/// Each problem goes to the case that its chain ends in, and an error fails it. An error with no such case gets one.
pub fn write(cases: Vec<Case>, problems: &[Problem]) -> String {
    let mut suites: BTreeMap<String, BTreeMap<String, Outcome<'_>>> = BTreeMap::new();
    for Case { cluster, name, skipped } in cases {
        suites.entry(cluster).or_default().entry(name).or_default().skipped = skipped;
    }
    for problem in problems {
        let [cluster, name] =
            [problem.chain.first(), problem.chain.last()].map(|link| link.map_or(".", String::as_str));
        if problem.severity == Severity::Error || suites.get(cluster).is_some_and(|cases| cases.contains_key(name)) {
            suites.entry(cluster.to_owned()).or_default().entry(name.to_owned()).or_default().problems.insert(problem);
        }
    }
    let mut report = Report::new();
    for (cluster, cases) in suites {
        let mut suite = TestSuite::new(&one_line(&cluster));
        suite.set_timestamp(OffsetDateTime::UNIX_EPOCH);
        suite.add_testcases(cases.iter().map(|(name, outcome)| test_case(&cluster, &one_line(name), outcome)));
        report.add_testsuite(suite);
    }
    let mut xml = Vec::new();
    report.write_xml(&mut xml).expect("memory can be written to");
    String::from_utf8_lossy(&xml).into_owned() + "\n"
}

/// A case for each change, and for whatever else has an error. A risk that is more than information fails its case.
pub fn of_diff(diff: &Diff) -> String {
    let case = |change: &Change| Case {
        cluster: change.cluster.clone(),
        name: change.owner(),
        skipped: change.message.clone().filter(|_| change.status.new == Some(Status::Skipped)),
    };
    let problem = |change: &Change, risk: &Risk| {
        let severity = if risk.severity == Severity::Info { Severity::Info } else { Severity::Error };
        let mut problem = Problem::new(severity, risk.code.as_str(), &risk.message, risk.location.clone());
        problem.chain = vec![change.cluster.clone(), case(change).name];
        problem
    };
    let risks = diff.changes.iter().flat_map(|change| change.risks.iter().map(move |risk| problem(change, risk)));
    let in_each_chain = |problem: &Problem| -> Vec<Problem> {
        let copy = |chain: &Vec<String>| {
            let mut copy = problem.clone();
            copy.chain.clone_from(chain);
            copy
        };
        problem.chains().map(copy).collect()
    };
    let own = diff.diagnostics.iter().filter(|problem| problem.severity != Severity::Error || problem.is_new());
    write(diff.changes.iter().map(case).collect(), &risks.chain(own.flat_map(in_each_chain)).collect::<Vec<_>>())
}

fn test_case(cluster: &str, name: &str, Outcome { skipped, problems }: &Outcome<'_>) -> TestCase {
    let error = problems.iter().find(|problem| problem.severity == Severity::Error);
    let mut test = match (error, skipped) {
        (Some(error), _) => TestCase::failure(name, Duration::ZERO, &one_line(&error.code), &one_line(&error.message)),
        (None, Some(reason)) => TestCase::skipped_with_cause(name, "skipped", &one_line(reason)),
        (None, None) => TestCase::success(name, Duration::ZERO),
    };
    test.set_classname(&one_line(cluster));
    if let Some(file) = error.and_then(|error| error.location.file.as_ref()) {
        test.set_filepath(&one_line(file));
    }
    if !problems.is_empty() {
        let text: String = problems.iter().map(|problem| format!("{problem}\n")).collect();
        let text = text.lines().map(printable).collect::<Vec<_>>().join("\n");
        // The writer puts this in one CDATA section as it is, so an end mark in it must be split over two.
        test.set_system_out(&text.replace("]]>", "]]]]><![CDATA[>"));
    }
    test
}
