//! What source-controller and helm-controller do with one HelmRelease, up to applying it.
//!
//! A [`Plan`] has every reference followed and needs no download. Rendering it reads the chart.

mod chart;
mod export;
mod inspect;
mod job;
mod legacy;
mod live;
mod locate;
mod made_up;
mod masking;
mod names;
mod opt_ins;
mod post_render;
mod render;
mod stored;
mod survey;
mod values;
mod variables;

use std::sync::Arc;
use std::time::Duration;

pub use export::Export;
pub(crate) use export::Typed;
use foldhash::HashMap;
use foresail_tree::TreePath;
use foresail_yaml::{Maskable, Node};
pub(crate) use job::Served;
pub use live::Resolved;
use locate::ChartSpec;
pub(crate) use names::Names;
use opt_ins::OptIns;
use survey::Survey;
use values::Values;

use crate::fetch::{Request, Revision};
use crate::kustomization::Variables;
use crate::nodes::any_text;
use crate::object::is_flux_v1_release;
use crate::scope::Scope;
use crate::source::Source;
use crate::stop::{Step, Stop};
use crate::unknown::Placeholders;
use crate::{ChartSummary, Diagnostic, ObjectId, ObjectKey, Release, Status, validate};

/// What releases share, in one cluster or in several.
#[derive(Default)]
pub(crate) struct ReleaseCaches {
    surveys: survey::Cache,
    stored: stored::Cache,
    renders: job::Cache,
}

/// Why a release is rendered.
#[derive(Clone, Copy, Default)]
pub(crate) struct Occasion<'a> {
    /// The commit to take the tree under review for, instead of its own.
    pub commit: Option<&'a Revision>,
    /// Only its objects are wanted, and it may be asked for again.
    pub is_probe: bool,
    /// The revision to render for a real cluster.
    pub target: Option<&'a live::Target<'a>>,
}

/// A HelmRelease with its references followed.
pub(crate) struct Plan {
    pub id: ObjectId,
    pub object: Node,
    pub names: Names,
    owner: ObjectKey,
    /// What it asks for, as shown while no chart has been read.
    requested: ChartSummary,
    values: Values,
    /// Its chart, or why it can't be rendered.
    chart: Result<ChartSpec, Diagnostic>,
    survey: Arc<Survey>,
    opted_in: OptIns,
    hides_names: bool,
    notes: Vec<Diagnostic>,
}

/// For each local chart, whether it is the same on both sides of a diff.
#[derive(Default)]
pub(crate) struct SameCharts(HashMap<(Source, TreePath), bool>);

impl Plan {
    /// Fails only with a wait: any other fault is kept in the plan.
    pub(crate) fn new(
        scope: Scope,
        object: &Node,
        owner: &ObjectKey,
        variables: Option<&Arc<Variables>>,
    ) -> Step<Self> {
        let mut notes = Vec::new();
        let checked = over(validate::flux_object(scope, object, &mut notes))?;
        notes.extend(opt_ins::slips(object));
        let references = match is_flux_v1_release(object) {
            true => legacy::values_from(object),
            false => Ok(object["spec"]["valuesFrom"].items().to_vec()),
        };
        let values = over(references.and_then(|references| Values::resolve(scope, object, &references, &mut notes)))?;
        let mut requested = ChartSummary::default();
        let located = over(locate::chart(scope, object, &mut requested, &mut notes))?;
        let located = located.map_err(|failure| locate::skip_if_unknown(scope, object, failure));
        let (values, chart) = match values {
            Ok(values) => (values, checked.and(located)),
            Err(failure) => (Values::inline(object), checked.and(Err(failure))),
        };
        let survey = match &chart {
            Ok(chart) => {
                scope.guard_address(&chart.source);
                scope.survey(chart)?
            }
            Err(_) => Arc::default(),
        };
        if !survey.name.is_empty() {
            requested.name = Maskable::from(survey.name.as_str()).hidden_if(requested.name.is_masked());
            requested.version = Maskable::from(survey.version.as_str()).hidden_if(requested.version.is_masked());
        }
        if !scope.masks_secrets() {
            requested.unmask();
        }
        let release = foresail_flux::HelmRelease(object);
        let metadata = &object["metadata"];
        let naming = [
            &metadata["name"],
            &metadata["namespace"],
            release.release_name_node(),
            release.target_namespace_node(),
            release.storage_namespace_node(),
        ];
        Ok(Self {
            id: ObjectId::of(object),
            object: object.clone(),
            names: Names::of(object),
            owner: owner.clone(),
            requested,
            values,
            chart,
            survey,
            opted_in: if scope.has_extensions() { OptIns::of(object, variables) } else { OptIns::default() },
            hides_names: scope.masks_secrets() && naming.iter().any(|name| name.has_secrets()),
            notes,
        })
    }

    /// The plan of a release that could not even be planned.
    pub(crate) fn ended(object: &Node, owner: &ObjectKey, reason: Diagnostic) -> Self {
        Self {
            id: ObjectId::of(object),
            object: object.clone(),
            names: Names::of(object),
            owner: owner.clone(),
            requested: ChartSummary::default(),
            values: Values::inline(object),
            chart: Err(reason),
            survey: Arc::default(),
            opted_in: OptIns::default(),
            hides_names: object.has_secrets(),
            notes: Vec::new(),
        }
    }

    /// The release as far as it is known without its chart.
    pub(crate) fn unrendered(&self) -> Release {
        match &self.chart {
            Ok(_) => self.outline(),
            Err(reason) => self.failed(reason.clone()),
        }
    }

    pub(crate) fn failed(&self, reason: Diagnostic) -> Release {
        self.outline().ended_by(reason)
    }

    /// One of its [`Names`], masked if any of them is made from a secret.
    pub(crate) fn maskable_name(&self, name: &str) -> Maskable {
        Maskable::from(name).hidden_if(self.hides_names)
    }

    /// Those that it has issued for its own values.
    pub(crate) fn placeholders(&self) -> &Placeholders {
        &self.values.placeholders
    }

    fn outline(&self) -> Release {
        Release {
            id: self.id.clone(),
            object: self.object.clone(),
            owner: self.owner.clone(),
            release_name: self.maskable_name(&self.names.release),
            target_namespace: self.maskable_name(&self.names.target_namespace),
            storage_namespace: self.maskable_name(&self.names.storage_namespace),
            status: Status::Skipped(String::new()),
            chart: self.requested.clone(),
            values: self.values.merged.clone(),
            extensions: self.opted_in.extensions().collect(),
            resources: Vec::new(),
            unread: Vec::new(),
            diagnostics: self.notes.clone(),
            elapsed: Duration::ZERO,
        }
    }

    /// What must be downloaded before it can be rendered, as far as that is known.
    pub(crate) fn download(&self) -> Option<&Request> {
        self.chart.as_ref().ok()?.source.request()
    }

    pub(crate) fn has_chart(&self) -> bool {
        self.chart.is_ok()
    }

    /// Whether it is worth rendering just to look for Flux objects.
    pub(crate) fn may_hold_flux_objects(&self) -> bool {
        self.chart.is_ok() && (self.survey.names_flux_api || self.values.names_flux_api)
    }

    /// Whether its result depends on the commit of the tree under review.
    pub(crate) fn follows_commit(&self) -> bool {
        let Ok(chart) = &self.chart else { return false };
        let is_versioned_so = chart.follows_revision && !self.opted_in.content_version && !self.survey.versions_itself;
        let in_values =
            self.opted_in.inline_variables && any_text(&self.object["spec"]["values"], &survey::names_commit);
        match chart.source.reads_repository() {
            true => is_versioned_so || self.survey.names_commit || in_values,
            false => in_values && !chart.is_from_git,
        }
    }

    /// Whether both give the same result, given the same commit and the same APIs.
    pub(crate) fn has_same_inputs(
        &self,
        scope: Scope,
        other: &Self,
        other_scope: Scope,
        known: &mut SameCharts,
    ) -> bool {
        let is_same_plan = self.object == other.object
            && self.owner == other.owner
            && self.values.merged == other.values.merged
            && self.values.placeholders == other.values.placeholders
            && self.values.missing == other.values.missing
            && self.opted_in == other.opted_in;
        match (&self.chart, &other.chart) {
            _ if !is_same_plan => false,
            (Ok(ours), Ok(theirs)) if ours != theirs => false,
            (Ok(chart), Ok(_)) if chart.source.reads_repository() => {
                let (Ok(ours), Ok(theirs)) = (scope.open(&chart.source), other_scope.open(&chart.source)) else {
                    return false;
                };
                let mut is_same = |path: TreePath| {
                    let entry = known.0.entry((chart.source.clone(), path));
                    *entry.or_insert_with_key(|(_, path)| foresail_tree::same_content(&*ours, &*theirs, path))
                };
                self.survey.folders.iter().cloned().chain(chart.values_paths()).all(&mut is_same)
            }
            (Ok(_), Ok(_)) => true,
            (Err(ours), Err(theirs)) => (ours.severity, &ours.message) == (theirs.severity, &theirs.message),
            _ => false,
        }
    }
}

impl Release {
    fn ended_by(mut self, reason: Diagnostic) -> Self {
        self.status = Status::ended_by(&reason);
        self.diagnostics.push(reason);
        self
    }
}

/// Separates a step that is over, well or badly, from one that waits.
fn over<T>(step: Step<T>) -> Step<Result<T, Diagnostic>> {
    match step {
        Ok(result) => Ok(Ok(result)),
        Err(Stop::Ended(reason)) => Ok(Err(*reason)),
        Err(waiting) => Err(waiting),
    }
}
