//! What a chart says of its new version, once for all its releases.

use foresail_diff::{Change, ChartNote};
use serde::Serialize;

use super::lines::{self, Line};
use super::words::group_by;

#[derive(Debug, Clone, Serialize)]
pub(crate) struct ChartNews {
    /// "app-template 3.7.3 → 4.0.1".
    pub(crate) title: String,
    pub(crate) notes: Vec<ChartNote>,
    /// The defaults that differ, and that at least one release leaves as they are.
    #[serde(skip)]
    pub(crate) defaults: Vec<Line>,
}

pub(super) fn news(changes: &[Change]) -> Vec<ChartNews> {
    let with_news = changes.iter().filter(|change| !change.chart_notes.is_empty() || !change.chart_defaults.is_empty());
    let news = |group: Vec<&Change>| {
        let chart = &group[0].chart;
        let [name, old, new] = [&chart.name, &chart.old, &chart.new].map(|text| text.as_deref().unwrap_or_default());
        let [old, new] = [old, new].map(|version| version.split('+').next().unwrap_or_default());
        let defaults = group_by(group.iter().flat_map(|change| &change.chart_defaults), |&field| &field.path);
        ChartNews {
            title: format!("{name} {old} → {new}"),
            notes: group[0].chart_notes.clone(),
            defaults: lines::of_fields(defaults.iter().map(|alike| alike[0])),
        }
    };
    group_by(with_news, |&change| &change.chart).into_iter().map(news).collect()
}
