//! `no-effect`: values that do nothing.

use foresail_flux::Kind;
use foresail_yaml::Path;

use crate::fields::Delta;
use crate::objects::enumerate;
use crate::resources::Changed;
use crate::subject::Subject;
use crate::{Edits, Location, Risk, RiskCode};

pub(super) fn no_effect(subject: &Subject<'_>, edits: &Edits, risks: &mut Vec<Risk>) {
    let Some(head) = subject.head.as_ref().and_then(|head| head.release).filter(|_| subject.is_rendered()) else {
        return;
    };
    let base = subject.base.as_ref().and_then(|base| base.release);
    let overlap = |a: &Path, b: &Path| a.starts_with(b) || b.starts_with(a);
    // What comes from a patch or a base that is untouched was written by someone else, and for more than this release.
    let is_own = |delta: &&Delta| delta.old.is_some() || !edits.spares(&delta.location());
    let set: Vec<&Delta> = subject.values.iter().filter(|delta| delta.new.is_some()).filter(is_own).collect();
    let mut explained: Vec<&Path> = Vec::new();
    let chart = subject.chart();
    for unread in &head.unread {
        let path = &unread.path;
        let shown = head.values.shown_path(path);
        let was_read = base.is_some_and(|base| {
            base.values.at(path).is_some() && !base.unread.iter().any(|before| path.starts_with(&before.path))
        });
        // A name that is near a secret key nearly shows it.
        let advice = unread
            .nearest
            .as_ref()
            .filter(|_| shown == *path)
            .map(|nearest| format!(" Did you mean `{nearest}`?"))
            .unwrap_or_default();
        let (message, location) = match set.iter().find(|delta| overlap(&delta.path, path)) {
            _ if unread.is_known => continue,
            Some(delta) => (format!("`{shown}` is set, but nothing in the chart reads it.{advice}"), delta.location()),
            None if was_read && (chart.old != chart.new || base.is_some_and(|base| base.chart != head.chart)) => {
                (format!("The new chart no longer reads `{shown}`.{advice}"), Location::head(unread.origin.as_ref()))
            }
            None => continue,
        };
        explained.push(path);
        risks.push(Risk::new(RiskCode::NoEffect, message, location));
    }
    let idle: Vec<&&Delta> =
        set.iter().filter(|delta| !explained.iter().any(|path| overlap(&delta.path, path))).collect();
    // `resources` leaves out the HelmReleases that a chart renders.
    let renders_the_same = base.is_some_and(|base| {
        let follows_upgrade =
            |resource: &Changed| !resource.deltas.is_empty() && resource.deltas.iter().all(Delta::is_anew);
        base.resources.len() == head.resources.len() && subject.all_resources().all(follows_upgrade) && {
            let is_release =
                |resource: &&foresail_engine::Resource| Kind::of(&resource.object) == Some(Kind::HelmRelease);
            base.resources.iter().filter(is_release).eq(head.resources.iter().filter(is_release))
        }
    });
    // With a new chart, a value may well be there to keep things as they were.
    let is_same_chart =
        base.is_some_and(|base| base.chart.git_content == head.chart.git_content) && chart.old == chart.new;
    if let Some(first) = idle.first().filter(|_| renders_the_same && is_same_chart) {
        let names = enumerate(idle.iter().map(|delta| format!("`{}`", delta.shown_path())));
        let verb = if idle.len() == 1 { "changes" } else { "change" };
        risks.push(Risk::new(
            RiskCode::NoEffect,
            format!("{names} {verb}, but nothing that the chart renders does."),
            first.location(),
        ));
    }
}
