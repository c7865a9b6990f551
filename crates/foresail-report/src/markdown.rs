//! The diff as a forge's Markdown, within a size.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use foresail_diff::{ChangeKind, Diff, Severity};
use minijinja::value::Serde;
use minijinja::{Environment, Value, context};
use serde::Serialize;

use crate::view::{Alert, Block, Entry, Line, Report};
use crate::{Links, escape, templates};

const BUILT_IN: &str = include_str!("../templates/comment.md.j2");
/// Steps of the template engine for one rendering by a team's template.
const FUEL: u64 = 5_000_000;
/// What is kept of a list that does not fit whole.
const FEW: usize = 20;
/// How many causes, and how many charts' notes, a comment has. The full report has them all.
const LEADING: usize = 5;
/// The most bytes of one note of a chart, and of its defaults.
const MAX_CHART_TEXT: usize = 700;

/// How to write Markdown.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Markdown {
    /// Where it points.
    pub links: Links,
    /// The most bytes that it may have. Sections are left out before rows, and rows before risks. The verdict and the
    /// worst finding stay.
    pub limit: Option<usize>,
    /// How the forge marks what needs attention.
    pub callouts: Callouts,
}

/// The first line of a block quote that a forge shows in colour. By default they are GitHub's.
#[derive(Debug, Clone, Copy)]
pub struct Callouts {
    /// For an error.
    pub error: &'static str,
    /// For a warning.
    pub warning: &'static str,
}

impl Default for Callouts {
    fn default() -> Self {
        Self { error: "[!CAUTION]", warning: "[!WARNING]" }
    }
}

/// Why a team's template gave no report.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TemplateError {
    /// It can't be read, or fails with this diff.
    #[error("{0}")]
    Failed(String),
    /// It stays above the limit, however little it is given.
    #[error("it writes more than the {0} bytes that are allowed")]
    TooLong(usize),
}

impl Markdown {
    /// The report, by the built-in template.
    pub fn render(&self, diff: &Diff) -> String {
        // Only a limit of a few hundred bytes leaves no room for the template.
        self.fit(&environment(self.callouts), "foresail", diff).unwrap_or_else(|_| self.briefest(diff))
    }

    /// The verdict, and as much of the worst finding, or else of the headline, as fits.
    fn briefest(&self, diff: &Diff) -> String {
        let report = Report::new(diff, &self.links);
        let limit = self.limit.unwrap_or(usize::MAX);
        let worst = report.alerts.first().map(|alert| format!("`{}` {}: {}", alert.code, alert.about, alert.message));
        let text = worst.unwrap_or(report.headline);
        // Escaping comes after cutting, or what is left of a code span would be read as Markdown.
        let with = |end: usize| {
            let rest = if end < text.len() { "…" } else { "" };
            format!("**{}** {}{rest}\n", report.verdict, escape::markdown_prose(&text[..end]))
        };
        let ends = (0..=text.len().min(limit)).rev().filter(|end| text.is_char_boundary(*end));
        let fitting = ends
            .filter(|end| text[..*end].matches('`').count().is_multiple_of(2))
            .map(with)
            .find(|line| line.len() <= limit);
        fitting.unwrap_or_else(|| report.verdict.as_str().chars().take(limit).collect())
    }

    /// The report, by a team's minijinja template, which errors call `name`. It may extend `foresail`, the built-in one.
    pub fn render_with(&self, diff: &Diff, name: &str, template: &str) -> Result<String, TemplateError> {
        let mut environment = environment(self.callouts);
        environment.set_fuel(Some(FUEL));
        environment.add_template(name, template.trim_start_matches('\u{feff}')).map_err(failed)?;
        environment.add_global("diff", Value::from(Serde(diff)));
        self.fit(&environment, name, diff)
    }

    /// One finding, as a comment on its line. `footer` names what has it.
    pub fn note(&self, severity: Severity, code: &str, message: &str, footer: &str) -> String {
        let callout = if severity == Severity::Error { self.callouts.error } else { self.callouts.warning };
        let explain = escape::markdown_code(&format!("foresail explain {code}"));
        let [code, message, footer] = [code, message, footer].map(escape::markdown_prose);
        let footer = if footer.is_empty() { explain } else { format!("{footer} · {explain}") };
        format!("> {callout}\n> **{code}:** {message}\n\n<sub>{footer}</sub>\n")
    }

    fn fit(&self, environment: &Environment<'_>, name: &str, diff: &Diff) -> Result<String, TemplateError> {
        let template = environment.get_template(name).map_err(failed)?;
        let page = Page::new(Report::new(diff, &self.links), self.links.full_report.clone());
        let limit = self.limit.unwrap_or(usize::MAX);
        let attempt = |share: Share| -> Result<Option<String>, TemplateError> {
            let text = template.render(page.context(share, limit)).map_err(failed)?;
            Ok(Some(text).filter(|text| text.len() <= limit))
        };
        // The greatest number up to `most` with which it fits.
        let largest = |most: usize, share: &dyn Fn(usize) -> Share| -> Result<Option<(usize, String)>, TemplateError> {
            let mut best = None;
            let mut range = 0..most + 1;
            while !range.is_empty() {
                let middle = range.start + range.len() / 2;
                match attempt(share(middle))? {
                    Some(text) => {
                        best = Some((middle, text));
                        range.start = middle + 1;
                    }
                    None => range.end = middle,
                }
            }
            Ok(best)
        };
        if let Some(whole) = attempt(Share::ALL)? {
            return Ok(whole);
        }
        let entries = page.report.entries.len();
        let alerts = page.report.alerts.len();
        let brief = Share { bodies: false, diagnostics: FEW, ..Share::ALL };
        for rows in [entries, entries.min(5 * FEW), entries.min(FEW)] {
            if let Some((_, text)) = largest(rows, &|sections| Share { rows, sections, ..brief })? {
                return Ok(text);
            }
        }
        let bare = Share { rows: 0, sections: 0, diagnostics: 0, ..brief };
        let worst = alerts.min(1);
        if let Some((_, text)) = largest(alerts - worst, &|more| Share { alerts: worst + more, ..bare })? {
            return Ok(text);
        }
        for causes in [LEADING, 0] {
            if let Some((_, text)) =
                largest(entries.max(alerts), &|names| Share { alerts: worst, names, causes, ..bare })?
            {
                return Ok(text);
            }
        }
        Err(TemplateError::TooLong(limit))
    }
}

fn failed(error: minijinja::Error) -> TemplateError {
    TemplateError::Failed(error.to_string())
}

fn environment<'a>(callouts: Callouts) -> Environment<'a> {
    let mut environment = templates::environment(escape::markdown);
    let [error, warning] = [callouts.error, callouts.warning].map(|line| Value::from_safe_string(line.to_owned()));
    environment.add_global("callouts", context!(error => error, warning => warning));
    environment.add_filter("prose", templates::safe(escape::markdown_prose));
    environment.add_filter("code", templates::safe(escape::markdown_code));
    environment.add_filter("fence", |text: String, language: Option<String>| {
        Value::from_safe_string(escape::markdown_fence(&text, language.as_deref().unwrap_or_default()))
    });
    environment.add_template("foresail", BUILT_IN).expect("the built-in template is tested");
    environment
}

/// How much of each list a rendering gets.
#[derive(Clone, Copy)]
struct Share {
    /// Whether added objects are spelled out.
    bodies: bool,
    causes: usize,
    sections: usize,
    rows: usize,
    diagnostics: usize,
    alerts: usize,
    /// How many names each code lists, for the alerts that are not told in full.
    names: usize,
}

impl Share {
    const ALL: Self = Self {
        bodies: true,
        causes: LEADING,
        sections: usize::MAX,
        rows: usize::MAX,
        diagnostics: usize::MAX,
        alerts: usize::MAX,
        names: usize::MAX,
    };
}

/// A report whose long lists are converted once, since fitting renders it many times.
struct Page {
    report: Report,
    full_report: Option<String>,
    rows: Vec<Value>,
    alerts: Vec<Value>,
    /// For each entry, its diff with and without the bodies of added objects.
    diffs: Vec<[Value; 2]>,
    /// The same, less what is common.
    own_diffs: Vec<[Value; 2]>,
    /// The rows of the table: entries that differ only by their names are one.
    table: Vec<Value>,
    common: Vec<Value>,
    charts: Vec<Value>,
}

/// The alerts of one code, by name only.
#[derive(Serialize)]
struct Tally<'a> {
    code: &'a str,
    count: usize,
    subjects: Vec<&'a String>,
    more: usize,
}

impl Page {
    fn new(mut report: Report, full_report: Option<String>) -> Self {
        let both = |blocks: &[Block]| [true, false].map(|bodies| diff_text(blocks, bodies).into());
        let diffs = report.entries.iter().map(|entry| both(&entry.content.blocks)).collect();
        let own_diffs = report.entries.iter().map(|entry| both(&without_inputs(entry))).collect();
        report.entries.iter_mut().for_each(|entry| entry.content.blocks.clear());
        let rows = report.entries.iter().map(|entry| Serde(entry).into()).collect();
        let alerts = report.alerts.iter().map(|alert| Serde(alert).into()).collect();
        let common = report
            .common
            .iter()
            .map(|common| context!(diff => lines_text(&common.lines), ..Value::from(Serde(common))));
        let charts = report.charts.iter().take(LEADING).map(|chart| {
            let notes = chart.notes.iter().map(|note| context!(source => note.source.as_str(), text => first_lines(&note.text)));
            context!(title => chart.title.as_str(), notes => notes.collect::<Vec<_>>(), defaults => first_lines(&lines_text(&chart.defaults)))
        });
        let common = common.collect();
        let charts = charts.collect();
        Self { table: table(&report.entries), report, full_report, rows, alerts, diffs, own_diffs, common, charts }
    }

    fn context(&self, share: Share, limit: usize) -> Value {
        fn first<T>(items: &[T], most: usize) -> &[T] {
            &items[..items.len().min(most)]
        }
        let Report {
            verdict,
            headline,
            causes,
            fixed,
            gaps,
            warnings,
            notes,
            unchanged,
            elsewhere,
            explain,
            clusters,
            base,
            head,
            ..
        } = &self.report;
        let version = usize::from(!share.bodies);
        // One vast section must not crowd out all that follow it.
        let is_modest = |diff: &Value| share.bodies || diff.as_str().is_some_and(|text| text.len() < limit / 4 * 3);
        let section = |at: usize| {
            let [diff, own] = [&self.diffs, &self.own_diffs].map(|diffs| diffs[at][version].clone());
            is_modest(&own).then(|| context!(entry => self.rows[at].clone(), diff => diff, own => own))
        };
        let sections: Vec<Value> = (0..self.rows.len()).filter_map(section).take(share.sections).collect();
        let is_modest_edit = |common: &&Value| common.get_attr("diff").is_ok_and(|diff| is_modest(&diff));
        let rows = first(&self.rows, share.rows);
        let alerts = first(&self.alerts, share.alerts);
        context! {
            verdict => Serde(verdict),
            headline => headline.as_str(),
            causes => Serde(first(causes, share.causes)),
            table => first(&self.table, share.rows).to_vec(),
            common => self.common.iter().filter(is_modest_edit).take(share.sections).cloned().collect::<Vec<_>>(),
            charts => first(&self.charts, share.sections).to_vec(),
            fixed => Serde(first(fixed, share.diagnostics)),
            explain => explain.as_deref(),
            elsewhere => elsewhere.as_str(),
            alerts => alerts.to_vec(),
            tallies => Serde(tallies(&self.report.alerts[alerts.len()..], share.names)),
            entries => rows.to_vec(),
            omitted => context! {
                causes => causes.len().saturating_sub(share.causes),
                entries => self.rows.len() - rows.len(),
                sections => self.rows.len() - sections.len(),
                bodies => !share.bodies,
                diagnostics => [gaps, warnings].iter().map(|list| list.len().saturating_sub(share.diagnostics)).sum::<usize>(),
            },
            sections => sections,
            gaps => Serde(first(gaps, share.diagnostics)),
            warnings => Serde(first(warnings, share.diagnostics)),
            notes => Serde(notes),
            unchanged => unchanged.as_str(),
            clusters => Serde(clusters),
            base => Serde(base),
            head => Serde(head),
            full_report => Serde(&self.full_report),
        }
    }
}

/// The values of a release that comes or goes are in the pull request's own diff, whole, so its objects are enough.
fn without_inputs(entry: &Entry) -> Vec<Block> {
    let is_whole = entry.content.change != ChangeKind::Changed && !entry.content.resources.is_empty();
    entry.own.iter().filter(|block| !is_whole || block.change != ChangeKind::Changed).cloned().collect()
}

fn tallies(alerts: &[Alert], names: usize) -> Vec<Tally<'_>> {
    let mut codes: BTreeMap<(Severity, &str), (usize, BTreeSet<&String>)> = BTreeMap::new();
    for alert in alerts {
        let (count, subjects) = codes.entry((alert.severity, &alert.code)).or_default();
        *count += 1;
        subjects.extend(&alert.subjects);
    }
    let codes = codes.into_iter();
    codes
        .map(|((_, code), (count, all))| Tally {
            code,
            count,
            more: all.len().saturating_sub(names),
            subjects: all.into_iter().take(names).collect(),
        })
        .collect()
}

/// A row for each run of entries that read the same but for their names.
fn table(entries: &[Entry]) -> Vec<Value> {
    let mut rows: Vec<(&Entry, Vec<&str>)> = Vec::new();
    let mut places = HashMap::new();
    for entry in entries {
        let content = &entry.content;
        let effects: Vec<&str> = entry.effects.iter().map(|effect| effect.code).collect();
        let likeness = (content.change, &entry.clusters, &content.chart, &content.images, &content.resources, effects);
        let place = *places.entry(likeness).or_insert(rows.len());
        match rows.get_mut(place) {
            Some((_, titles)) => titles.push(&content.title),
            None => rows.push((entry, vec![&content.title])),
        }
    }
    rows.into_iter().map(|(entry, titles)| context!(titles => Serde(titles), ..Value::from(Serde(entry)))).collect()
}

/// Blocks in the `diff` language. No line starts with text from the repository.
fn diff_text(blocks: &[Block], bodies: bool) -> String {
    let mut text = String::new();
    for block in blocks {
        let remark = Some(block.remark()).filter(|remark| !remark.is_empty()).map(|remark| format!(" ({remark})"));
        text += &format!("@@ {}{} @@\n", escape::one_line(&block.title), remark.unwrap_or_default());
        if block.change == ChangeKind::Changed || (bodies && block.change == ChangeKind::Added) {
            text += &lines_text(&block.lines);
        }
    }
    text
}

fn lines_text(lines: &[Line]) -> String {
    lines.iter().map(|line| format!("{} {}", line.sign.as_char(), line.text).trim_end().to_owned() + "\n").collect()
}

fn first_lines(text: &str) -> String {
    if text.len() <= MAX_CHART_TEXT {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(MAX_CHART_TEXT)];
    format!("{}\n…", start.rsplit_once('\n').map_or(start, |(lines, _)| lines))
}
