//! What source-controller and helm-controller do with one HelmRelease, up to applying it.
//!
//! A [`Plan`] has every reference followed and needs no download. Rendering it reads the chart.

mod chart;
mod chart_spec;
mod export;
mod inputs;
mod inspect;
mod job;
mod live;
mod locate;
mod made_up;
mod masking;
mod mentions;
mod opt_ins;
mod post_render;
mod render;
mod stored;
mod survey;
mod target;
mod v1;
mod values;
mod variables;

use std::sync::Arc;
use std::time::Duration;

use foresail_flux::fetch::{Request, Revision};
use foresail_flux::{HelmRelease, ObjectKey};
use foresail_kube::ObjectId;
use foresail_yaml::{Maskable, Node};

use self::chart_spec::ChartSpec;
pub use self::export::Export;
pub(crate) use self::export::Typed;
pub(crate) use self::job::{ClusterApis, Output, PREVIEW_SEED};
pub(crate) use self::live::LivePlan;
pub(crate) use self::masking::spells;
pub(crate) use self::mentions::Mentions;
use self::opt_ins::OptIns;
use self::survey::Survey;
pub use self::target::Preserved;
pub(crate) use self::target::Target;
use self::values::Values;
use crate::kustomization::Variables;
use crate::scope::Scope;
use crate::source;
use crate::stop::{Step, split_pending};
use crate::unknown::Placeholders;
use crate::{Applier, ChartSummary, Diagnostic, Release, Rollout, Status, validate};

/// Why a release is rendered.
#[derive(Clone, Copy)]
pub(crate) enum RenderMode<'a> {
    Preview,
    /// Only its objects are wanted, and it may be asked for again.
    Probe,
    /// As if the tree under review were this commit.
    AtCommit(&'a Revision),
    /// As this revision of a cluster.
    Revision(&'a Target<'a>),
}

impl<'a> RenderMode<'a> {
    fn commit(self) -> Option<&'a Revision> {
        if let Self::AtCommit(commit) = self { Some(commit) } else { None }
    }

    fn target(self) -> Option<&'a Target<'a>> {
        if let Self::Revision(target) = self { Some(target) } else { None }
    }

    pub(crate) fn is_probe(self) -> bool {
        matches!(self, Self::Probe)
    }
}

/// A HelmRelease with its references followed.
#[derive(Clone)]
pub(crate) struct Plan {
    pub id: ObjectId,
    /// The HelmRelease as git has it.
    pub written: Node,
    /// The same, in the fields of Flux v2.
    pub object: Node,
    owner: ObjectKey,
    /// What it asks for, as shown while no chart has been read.
    requested: ChartSummary,
    values: Values,
    /// Its chart, or why it can't be rendered.
    chart: Result<ChartSpec, Diagnostic>,
    survey: Arc<Survey>,
    opted_in: OptIns,
    hides_names: bool,
    applier: Applier,
    notes: Vec<Diagnostic>,
    /// What its values and the files at hand spell.
    pub mentions: Mentions,
}

impl Plan {
    /// Fails with a wait, or if the lockdown forbids a reference. Any other fault is kept in the plan.
    pub(crate) fn new(
        scope: Scope,
        written: &Node,
        owner: &ObjectKey,
        variables: Option<&Arc<Variables>>,
    ) -> Step<Self> {
        let mut object = foresail_flux::v1::as_v2(written);
        scope.features().fill_in(&mut object);
        validate::references(scope, &object)?;
        let release = HelmRelease(&object);
        let mut notes = Vec::new();
        let checked = validate::flux_object(scope, written, &mut notes);
        notes.extend(opt_ins::typos(written));
        let values =
            v1::check_values(written).and_then(|()| Values::resolve(scope, release, release.values_from(), &mut notes));
        let values = split_pending(values)?;
        let mut requested = ChartSummary::default();
        let located = match foresail_flux::v1::Release::of(written) {
            Some(old) => v1::locate(scope, old, &mut requested).map_err(|stop| stop.at(release.object().spec())),
            None => locate::chart(scope, release, &mut requested, &mut notes),
        };
        let located = split_pending(located)?.map_err(|failure| locate::skip_if_unknown(scope, release, failure));
        let (values, chart) = match values {
            Ok(values) => (values, checked.and(located)),
            Err(failure) => (Values::inline(release), checked.and(Err(failure))),
        };
        let survey = match &chart {
            Ok(chart) => {
                source::guard_address(scope, &chart.source);
                Survey::of(scope, chart)?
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
        Ok(Self {
            id: ObjectId::of(written),
            written: written.clone(),
            owner: owner.clone(),
            requested,
            mentions: survey.mentions.or(Mentions::in_values(&values.merged)),
            values,
            chart,
            survey,
            opted_in: if scope.has_extensions() { OptIns::of(release, variables) } else { OptIns::default() },
            hides_names: scope.masks_secrets() && release.has_secret_names(),
            applier: if release.object().is_handed_over() { Applier::Reconcile } else { scope.settings.applier },
            notes,
            object,
        })
    }

    /// The plan of a release that could not even be planned.
    pub(crate) fn ended(written: &Node, owner: &ObjectKey, reason: Diagnostic) -> Self {
        Self {
            id: ObjectId::of(written),
            written: written.clone(),
            object: foresail_flux::v1::as_v2(written),
            owner: owner.clone(),
            requested: ChartSummary::default(),
            values: Values::inline(HelmRelease(written)),
            chart: Err(reason),
            survey: Arc::default(),
            opted_in: OptIns::default(),
            hides_names: written.has_secrets(),
            applier: Applier::default(),
            notes: Vec::new(),
            mentions: Mentions::default(),
        }
    }

    /// The same release with the chart of `other`.
    pub(crate) fn with_chart_of(&self, other: &Self) -> Self {
        Self { chart: other.chart.clone(), survey: other.survey.clone(), ..self.clone() }
    }

    /// Whether each commit gives Flux a new package of its chart, or the edits since `base` do.
    pub(crate) fn is_packed_anew(&self, base: &Self) -> bool {
        let [old, new] = [base, self].map(|plan| plan.release().chart());
        // With `valuesFiles`, Flux adds the HelmChart's generation to the version, so any edit of it makes a new one.
        let has_values_files = [old, new].iter().any(|chart| chart.values_files().next().is_some());
        let follows_revision = |plan: &Self| plan.chart.as_ref().is_ok_and(|chart| chart.follows_revision);
        follows_revision(base)
            || follows_revision(self)
            || (has_values_files && old.node() != new.node())
            || !self.is_post_rendered()
    }

    pub(crate) fn release(&self) -> HelmRelease<'_> {
        HelmRelease(&self.object)
    }

    /// Flux v1's operator had no post-renderers, and set no labels.
    fn is_post_rendered(&self) -> bool {
        foresail_flux::v1::Release::of(&self.written).is_none()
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

    /// Its release name or one of its namespaces, masked if any of them is made from a secret.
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
            object: self.written.clone(),
            owner: self.owner.clone(),
            release_name: self.maskable_name(&self.release().release_name()),
            target_namespace: self.maskable_name(self.release().release_namespace()),
            storage_namespace: self.maskable_name(self.release().storage_namespace()),
            status: Status::Planned,
            chart: self.requested.clone(),
            values: self.values.merged.clone(),
            extensions: self.opted_in.extensions().collect(),
            resources: Vec::new(),
            unread: Vec::new(),
            diagnostics: self.notes.clone(),
            elapsed: Duration::ZERO,
            placeholders: Placeholders::default(),
            lacks_values: false,
            loaded_chart: None,
            applier: self.applier,
            rollout: Rollout::default(),
            traced_secrets: Vec::new(),
            used_entropy: false,
        }
    }

    /// What must be downloaded before it can be rendered, as far as that is known.
    pub(crate) fn download(&self) -> Option<&Request> {
        self.chart.as_ref().ok()?.source.request()
    }

    pub(crate) fn has_chart(&self) -> bool {
        self.chart.is_ok()
    }

    /// What there is to say of it without its chart.
    pub(crate) fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.notes.iter().chain(self.chart.as_ref().err())
    }
}
