//! Errors and warnings by their lines, for the forges' own lists: SARIF, and GitLab's Code Quality report.

use std::collections::{BTreeMap, BTreeSet};

use foresail_diff::{Diff, Location, Problem, Severity};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::codes::Explanation;
use crate::escape::one_line;
use crate::links::url_path;

/// Problems and risks that are more than information, each once whichever clusters have it.
#[derive(Debug, Clone, Default)]
pub struct Findings {
    found: BTreeSet<Finding>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Finding {
    severity: Severity,
    path: String,
    line: u32,
    code: String,
    message: String,
}

impl Findings {
    /// What a change brings: its risks, and the problems that its base lacks.
    pub fn of_diff(diff: &Diff) -> Self {
        let mut findings =
            Self::of_problems(diff.diagnostics.iter().filter(|it| it.is_new_error() || it.is_new_warning()));
        for change in &diff.changes {
            for risk in &change.risks {
                findings.add(risk.severity, risk.code.as_str(), &risk.message, &risk.location, &change.cluster);
            }
        }
        findings
    }

    /// All of these.
    pub fn of_problems<'a>(problems: impl IntoIterator<Item = &'a Problem>) -> Self {
        let mut findings = Self::default();
        for problem in problems {
            let cluster = problem.chain.first().map_or(".", String::as_str);
            findings.add(problem.severity, &problem.code, &problem.message, &problem.location, cluster);
        }
        findings
    }

    /// The same, with `prefix` before each path, for a repository that is a folder of git's.
    #[must_use]
    pub fn under(self, prefix: &str) -> Self {
        let moved = |finding: Finding| Finding { path: format!("{prefix}{}", finding.path), ..finding };
        Self { found: self.found.into_iter().map(moved).collect() }
    }

    /// Both formats need a path and a line of the head. What has no file of the repository is put at its cluster.
    fn add(&mut self, severity: Severity, code: &str, message: &str, location: &Location, cluster: &str) {
        if severity == Severity::Info {
            return;
        }
        let file = location.repository_file();
        self.found.insert(Finding {
            severity,
            path: file.unwrap_or(cluster).to_owned(),
            line: location.line.filter(|_| file.is_some() && !location.in_base).unwrap_or(1).max(1),
            code: one_line(code),
            message: one_line(message),
        });
    }

    /// SARIF 2.1.0, with a final newline.
    pub fn sarif(&self) -> String {
        let codes: BTreeSet<&str> = self.found.iter().map(|finding| finding.code.as_str()).collect();
        let rule = |explanation: Explanation| {
            json!({
                "id": explanation.code,
                "shortDescription": {"text": explanation.summary()},
                "fullDescription": {"text": explanation.summary()},
                "help": {"text": explanation.to_string(), "markdown": explanation.text},
            })
        };
        let result = |finding: &Finding| {
            json!({
                "ruleId": finding.code,
                "level": if finding.severity == Severity::Error { "error" } else { "warning" },
                // In SARIF's plain text, `[text](target)` is a link.
                "message": {"text": finding.message.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]")},
                "locations": [{"physicalLocation": {
                    "artifactLocation": {"uri": url_path(&finding.path)},
                    "region": {"startLine": finding.line},
                }}],
            })
        };
        let rules: Vec<Value> = codes.into_iter().filter_map(Explanation::of).map(rule).collect();
        let run = json!({
            "tool": {"driver": {"name": "foresail", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "results": self.found.iter().map(result).collect::<Vec<_>>(),
        });
        format!(
            "{:#}\n",
            json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})
        )
    }

    /// GitLab's Code Quality report, with a final newline.
    pub fn code_quality(&self) -> String {
        let mut counts = BTreeMap::new();
        let issue = |finding: &Finding| {
            // GitLab shows one issue for each fingerprint, and takes one that keeps it when its line moves for the same.
            let identity = format!("{}\0{}\0{}", finding.path, finding.code, finding.message);
            let count = *counts.entry(identity.clone()).and_modify(|count| *count += 1).or_insert(1);
            let digest = Sha256::digest(format!("{identity}\0{count}"));
            json!({
                "check_name": finding.code,
                "description": finding.message,
                "severity": if finding.severity == Severity::Error { "critical" } else { "major" },
                "fingerprint": digest[..16].iter().map(|byte| format!("{byte:02x}")).collect::<String>(),
                "location": {"path": finding.path, "lines": {"begin": finding.line}},
            })
        };
        format!("{:#}\n", self.found.iter().map(issue).collect::<Value>())
    }
}
