//! What a release of Flux v1 has that today's fields can't say.

use foresail_flux::fetch::{Access, Location, Request};
use foresail_flux::v1::{self, CHARTS_FOLDER, Chart};
use foresail_tree::TreePath;
use foresail_yaml::{Maskable, Node};

use super::chart_spec::ChartSpec;
use crate::scope::Scope;
use crate::source::{self, Place, Resolver, Source};
use crate::stop::Step;
use crate::{ChartSummary, Code, Diagnostic};

pub(super) fn locate(scope: Scope, release: v1::Release, requested: &mut ChartSummary) -> Step<ChartSpec> {
    let sensitive = release.has_secret_chart();
    let (source, path) = match release.chart() {
        Some(Chart::Repository { url, name, version }) => {
            requested.name = name.maskable();
            requested.ask_for(version.maskable());
            let name = name.as_str().unwrap_or_default().to_owned();
            let version =
                version.scalar_text().filter(|version| !version.is_empty()).map_or("*".to_owned(), Into::into);
            let (source, path) = source::chart_stand_in(scope, &name).unwrap_or_else(|| {
                let location = Location::Chart { url: url.to_owned(), name, version };
                let place = Place::Remote(Request { location, access: Access::default() });
                (Source { sensitive, ..Source::new(format!("chart `{}`", requested.name), place) }, TreePath::root())
            });
            return Ok(ChartSpec::new(source, path));
        }
        Some(Chart::Git { url, reference, path }) => {
            let source = Resolver::new(scope, &mut Vec::new()).git_address(url, reference);
            (Source { sensitive, ..source }, TreePath::new(path)?)
        }
        Some(Chart::Beside(path)) => {
            (Source::here("this repository".to_owned()), TreePath::new(CHARTS_FOLDER)?.join(path)?)
        }
        None => {
            let message = "a Flux v1 release needs `chart.repository`, `chart.git` or `chartGitPath`";
            return Err(Diagnostic::error(Code::InvalidObject, message).into());
        }
    };
    requested.name = Maskable::from(path.name()).hidden_if(sensitive);
    Ok(ChartSpec { is_from_git: true, ..ChartSpec::new(source, path) })
}

/// Skips a release that would be rendered without some of its values.
pub(super) fn check_values(written: &Node) -> Step<()> {
    let Some(entry) = v1::Release::of(written).and_then(v1::Release::unconvertible_values) else { return Ok(()) };
    let message = "of Flux v1's `valuesFrom`, only `configMapKeyRef` and `secretKeyRef` are read";
    Err(Diagnostic::warning(Code::Unsupported, message).at(entry).into())
}
