//! The diff as one HTML file that needs nothing else.
//!
//! A browser takes seconds to lay out a hundred thousand rows. So the lines of the diffs are data, and the page's
//! script makes rows of them when they are opened.

use std::collections::{BTreeSet, HashMap};

use foresail_diff::Diff;
use minijinja::value::Serde;
use minijinja::{Value, context};
use serde_json::json;

use crate::view::{Alert, Line, Report};
use crate::{Links, escape, templates};

/// How many releases or objects a finding or a cause links to by name. Its filter shows them all.
const MAX_LINKS: usize = 6;

/// The whole report, with links, search, filters and side-by-side diffs.
pub fn html(diff: &Diff, links: &Links) -> String {
    let mut report = Report::new(diff, links);
    let mut page = Page::default();
    let addresses = page.addresses(&report);
    let to_entry =
        |at: &usize| context!(id => addresses[*at].0.as_str(), title => report.entries[*at].content.title.as_str());
    let to_entries = |entries: &BTreeSet<usize>| entries.iter().take(MAX_LINKS).map(to_entry).collect::<Vec<_>>();
    let block_of = |(entry, resource): &(usize, Option<String>)| {
        report.entries[*entry].content.blocks.iter().position(|block| Some(&block.title) == resource.as_ref())
    };

    let mut findings: Vec<Vec<(Option<usize>, Value)>> = vec![Vec::new(); report.entries.len()];
    let mut listed = |alerts: &[Alert]| -> Vec<Value> {
        let mut items = Vec::new();
        for alert in alerts {
            let id = page.address(&alert.code);
            let back = context!(id => id.as_str(), code => alert.code.as_str(), severity => Serde(alert.severity));
            alert.targets.iter().for_each(|target| findings[target.0].push((block_of(target), back.clone())));
            let link = |target: &(usize, Option<String>)| match block_of(target).zip(target.1.as_deref()) {
                Some((block, title)) => context!(id => addresses[target.0].1[block].as_str(), title => title),
                None => to_entry(&target.0),
            };
            let links: Vec<Value> = alert.targets.iter().take(MAX_LINKS).map(link).collect();
            let entries: BTreeSet<usize> = alert.targets.iter().map(|(entry, _)| *entry).collect();
            let more = alert.targets.len() - links.len();
            items.push(context!(id => id, links => links, more => more, entries => Serde(entries), ..Value::from(Serde(alert))));
        }
        items
    };
    let [alerts, fixed, gaps, warnings] =
        [&report.alerts, &report.fixed, &report.gaps, &report.warnings].map(|list| listed(list));

    let causes = report.causes.iter().map(|cause| {
        let links = to_entries(&cause.entries);
        context!(more => cause.entries.len() - links.len(), links => links, ..Value::from(Serde(cause)))
    });
    let causes: Vec<Value> = causes.collect();
    let mut common = Vec::new();
    for edit in &report.common {
        common.push(context!(id => page.address("same"), lines => page.store(&edit.lines), ..Value::from(Serde(edit))));
    }
    let mut charts = Vec::new();
    for chart in &report.charts {
        let defaults = (!chart.defaults.is_empty()).then(|| page.store(&chart.defaults));
        charts.push(context!(id => page.address(&chart.title), defaults => defaults, ..Value::from(Serde(chart))));
    }
    let effects: BTreeSet<String> = report
        .alerts
        .iter()
        .map(|alert| alert.code.clone())
        .chain(report.entries.iter().flat_map(|entry| &entry.effects).map(|effect| effect.code.to_owned()))
        .collect();
    let mut entries = Vec::new();
    for ((entry, (id, block_ids)), findings) in report.entries.iter_mut().zip(&addresses).zip(&findings) {
        let of = |block: Option<usize>| {
            findings.iter().filter(|(at, _)| *at == block).map(|(_, link)| link.clone()).collect::<Vec<_>>()
        };
        let mut blocks = Vec::new();
        for (at, block) in std::mem::take(&mut entry.content.blocks).into_iter().enumerate() {
            let id = block_ids[at].as_str();
            blocks.push(context!(id => id, remark => block.remark(), title => block.title, lines => page.store(&block.lines), findings => of(Some(at))));
        }
        entries
            .push(context!(id => id.as_str(), blocks => blocks, findings => of(None), ..Value::from(Serde(&*entry))));
    }
    report.entries.clear();

    let mut environment = templates::environment(|text| escape::html(&escape::printable(text)));
    environment.add_filter("prose", templates::safe(escape::html_prose));
    environment.add_filter(
        "text",
        templates::safe(|text| escape::html(&text.lines().map(escape::printable).collect::<Vec<_>>().join("\n"))),
    );
    environment.add_filter("json", |list: Value| serde_json::to_string(&list).unwrap_or_default());
    let whole = context! {
        report => Serde(&report),
        causes => causes,
        alerts => alerts,
        common => common,
        entries => entries,
        charts => charts,
        fixed => fixed,
        gaps => gaps,
        warnings => warnings,
        effects => Serde(effects),
        lines => Value::from_safe_string(page.data()),
        style => Value::from_safe_string(include_str!("../templates/report.css").to_owned()),
        script => Value::from_safe_string(include_str!("../templates/report.js").to_owned()),
    };
    environment.render_str(include_str!("../templates/report.html.j2"), whole).expect("the built-in template is tested")
}

#[derive(Default)]
struct Page {
    /// How often each address was asked for.
    uses: HashMap<String, usize>,
    lines: Vec<serde_json::Value>,
}

impl Page {
    /// A fragment made from `name`, so that it still leads there in the report of a later push.
    fn address(&mut self, name: &str) -> String {
        let words =
            name.split(|c: char| !c.is_ascii_alphanumeric() && !"./-".contains(c)).filter(|word| !word.is_empty());
        // The slash keeps it apart from the page's own ids.
        let stem = format!("/{}", words.collect::<Vec<_>>().join("_"));
        let uses = self.uses.entry(stem.clone()).or_default();
        *uses += 1;
        if *uses == 1 { stem } else { format!("{stem}~{uses}") }
    }

    /// That of each entry, and those of its blocks.
    fn addresses(&mut self, report: &Report) -> Vec<(String, Vec<String>)> {
        let mut addresses = Vec::new();
        for entry in &report.entries {
            let name = format!("{}/{}", entry.clusters[0], entry.content.title);
            let blocks =
                entry.content.blocks.iter().map(|block| self.address(&format!("{name}/{}", block.title))).collect();
            addresses.push((self.address(&name), blocks));
        }
        addresses
    }

    /// Keeps `lines` for the script, and gives their number there. A line is its sign and its text, or a list of that
    /// and what it stands for.
    fn store(&mut self, lines: &[Line]) -> usize {
        let line = |line: &Line| {
            let signed = format!("{}{}", line.sign.as_char(), line.text);
            if line.folded.is_empty() { json!(signed) } else { json!([signed, line.folded]) }
        };
        self.lines.push(lines.iter().map(line).collect());
        self.lines.len() - 1
    }

    /// JSON in which nothing can end a script, or be a command to a CI runner.
    fn data(self) -> String {
        serde_json::Value::from(self.lines).to_string().replace('<', "\\u003c").replace("##[", "#\\u0023[")
    }
}
