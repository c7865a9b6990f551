//! From a plan to a release, with whatever depends on a secret masked.

use std::collections::BTreeSet;
use std::time::Instant;

use foresail_helm::UnreadValue;
use foresail_yaml::{MASK, Node};

use super::chart::Prepared;
use super::job::{Failure, Job, Output, Served};
use super::live::Target;
use super::{Occasion, Plan, locate, over};
use crate::apis::{Apis, seems_cluster_scoped};
use crate::object::text;
use crate::scope::Scope;
use crate::secrets::decoy::Decoy;
use crate::secrets::{mask_message, mask_secret_data};
use crate::stop::Step;
use crate::{Code, Diagnostic, Release, Resource, Role, Severity, Status, unknown, validate};

/// A plan whose chart has been read.
pub(super) struct Rendering<'a> {
    pub scope: Scope<'a>,
    pub plan: &'a Plan,
    pub served: &'a Served,
    pub occasion: Occasion<'a>,
    pub prepared: Prepared,
    /// What would replace the unknowns that it is rendered with.
    remedies: BTreeSet<String>,
}

impl Plan {
    /// Whether its chart looks at the cluster's APIs.
    pub(crate) fn asks_for_apis(&self, scope: Scope) -> Step<bool> {
        Ok(self.prepare(scope, Occasion::default(), None)?.asks_for_apis())
    }

    pub(super) fn rendering<'a>(
        &'a self,
        scope: Scope<'a>,
        served: &'a Served,
        occasion: Occasion<'a>,
    ) -> Step<Rendering<'a>> {
        let prepared = self.prepare(scope, occasion, None).map_err(|stop| match self.chart.is_ok() {
            true => stop.map(|failure| locate::excuse(scope, &self.object, failure)),
            false => stop,
        })?;
        let mut remedies = scope.unknown_variables.remedies(&self.object["spec"]);
        remedies.extend(scope.unknown_variables.remedies(&prepared.values));
        remedies.extend(self.values.remedies.iter().chain(&prepared.replaced.remedies).cloned());
        Ok(Rendering { scope, plan: self, served, occasion, prepared, remedies })
    }

    /// Fails only with a wait for a download: any other fault is kept in the release.
    pub(crate) fn render(&self, scope: Scope, served: &Served, cluster: &Apis, occasion: Occasion) -> Step<Release> {
        let started = Instant::now();
        let mut release = self.outline();
        let rendering = match over(self.rendering(scope, served, occasion))? {
            Ok(rendering) => rendering,
            Err(reason) => {
                release.values = self.values_without_chart(scope, occasion).unwrap_or(release.values);
                return Ok(release.ended_by(reason));
            }
        };
        rendering.describe(&mut release);
        let mut release = match rendering.output(&mut release.diagnostics) {
            Ok(output) => rendering.complete(release, output, cluster),
            Err(reason) => release.ended_by(reason),
        };
        release.elapsed = started.elapsed();
        Ok(release)
    }
}

impl Rendering<'_> {
    pub(super) fn describe(&self, release: &mut Release) {
        let Prepared { chart, values, extensions, git_content, replaced, .. } = &self.prepared;
        let hidden = self.has_secret_version();
        release.chart.name = chart.metadata().name.to_string();
        release.chart.version = if hidden { MASK.to_owned() } else { chart.metadata().version.to_string() };
        release.chart.git_content.clone_from(git_content);
        (release.values, release.extensions) = (values.clone(), extensions.clone());
        release.diagnostics.extend(replaced.notes.iter().cloned());
    }

    fn has_secret_version(&self) -> bool {
        let differs = |decoy: Prepared| decoy.chart.metadata().version != self.prepared.chart.metadata().version;
        let is_in_chart = || self.plan.prepare(self.scope, self.occasion, Some(Decoy::Texts)).map_or(true, differs);
        self.scope.masks_secrets()
            && (self.plan.requested.version == MASK || (self.prepared.replaced.used_secrets && is_in_chart()))
    }

    pub(super) fn job(&self) -> Job<'_> {
        Job {
            scope: self.scope,
            plan: self.plan,
            served: self.served,
            prepared: &self.prepared,
            object: self.plan.object.clone(),
            values: self.prepared.values.clone(),
            checks_schema: true,
            has_unknowns: !self.remedies.is_empty(),
            target: self.occasion.target,
            decoy: None,
        }
    }

    /// Does `work` with other text in the secrets' place. None if that would change nothing.
    pub(super) fn with_decoy<T>(
        &self,
        kind: Decoy,
        work: impl FnOnce(Job) -> Result<T, Failure>,
    ) -> Option<Result<T, Diagnostic>> {
        let real = self.job();
        let in_chart = self.prepared.replaced.used_secrets;
        let in_lookups = self.occasion.target.is_some_and(Target::has_read_secrets);
        if !self.scope.masks_secrets()
            || !(in_chart || in_lookups || real.object.has_secrets() || real.values.has_secrets())
        {
            return None;
        }
        let (object, values) = (kind.of(&real.object), kind.of(&real.values));
        let other = match in_chart.then(|| self.plan.prepare(self.scope, self.occasion, Some(kind))).transpose() {
            Ok(other) => other,
            Err(stop) => return Some(Err(stop.into_diagnostic())),
        };
        let prepared = other.as_ref().unwrap_or(&self.prepared);
        let is_same_chart =
            (&prepared.rewrites, &prepared.defaults) == (&self.prepared.rewrites, &self.prepared.defaults);
        if is_same_chart && !in_lookups && object == real.object && values == real.values {
            return None;
        }
        Some(work(Job { prepared, object, values, decoy: Some(kind), ..real }).map_err(|failure| failure.diagnostic))
    }

    /// Takes the secrets out of a failure of `work`, and excuses it if unknowns may be its cause.
    pub(super) fn explain<T>(&self, failure: Failure, work: impl FnOnce(Job) -> Result<T, Failure>) -> Diagnostic {
        let Failure { mut diagnostic, depends_on_values } = failure;
        // The schema's messages quote no secret, and say more than a comparison could leave of them.
        if diagnostic.code != Code::Schema
            && let Some(decoy) = self.with_decoy(Decoy::Texts, |job| work(Job { checks_schema: false, ..job }))
        {
            diagnostic.message = mask_message(&diagnostic.message, decoy.err().map(|decoy| decoy.message).as_deref());
        }
        if depends_on_values { unknown::excuse(diagnostic, &self.remedies) } else { diagnostic }
    }

    pub(super) fn output(&self, notes: &mut Vec<Diagnostic>) -> Result<Output, Diagnostic> {
        let keep = self.occasion.is_probe || self.scope.engine.keeps_renders();
        let mut output = self.job().run(keep).map_err(|failure| self.explain(failure, |job| job.run(false)))?;
        notes.extend(self.mask(&mut output.resources, keep));
        Ok(output)
    }

    fn complete(&self, mut release: Release, output: Output, cluster: &Apis) -> Release {
        let Output { mut resources, unread, used_lookup, warnings, .. } = output;
        let mut own = Apis::default();
        resources.iter().for_each(|resource| own.add_definition(&resource.object));
        let mut namespace = Node::from(self.plan.names.target_namespace.as_str());
        if self.plan.hides_names {
            namespace.set_mask(MASK);
        }
        for Resource { object, role } in &mut resources {
            let is_cluster_scoped = || {
                seems_cluster_scoped(object)
                    || [cluster, &self.served.provided, &own].iter().any(|apis| apis.defines_as_cluster_scoped(object))
            };
            if text(&object["metadata"]["namespace"]).is_none() && !is_cluster_scoped() {
                *object.entry("metadata").entry("namespace") = namespace.clone();
            }
            if *role != Role::Crd {
                mask_secret_data(object);
                release.diagnostics.extend(validate::resource(object));
            }
        }
        if used_lookup {
            let message =
                "the chart calls `lookup`, which finds nothing in a preview, so the cluster may get something else";
            release.diagnostics.push(Diagnostic::new(Severity::Info, Code::Lookup, message));
        }
        release.diagnostics.extend(warnings.into_iter().map(|warning| Diagnostic::warning(Code::Unsupported, warning)));
        // Where a whole map is secret, so are its keys.
        release.unread = unread.into_iter().filter(|value| !is_below_mask(&release.values, value)).collect();
        let is_sensitive = |value: &UnreadValue| release.values.at(&value.path).is_some_and(Node::has_secrets);
        let unused: Vec<_> = release
            .unread
            .iter()
            .filter(|value| !value.is_known)
            .map(|value| unused(value).sensitive(is_sensitive(value)))
            .collect();
        release.diagnostics.extend(unused);
        Release { status: Status::Rendered, resources, ..release }
    }
}

fn is_below_mask(values: &Node, value: &UnreadValue) -> bool {
    let mut path = value.path.clone();
    std::iter::from_fn(|| path.pop().map(|_| path.clone()))
        .any(|above| values.at(&above).is_some_and(|node| node.mask().is_some()))
}

fn unused(value: &UnreadValue) -> Diagnostic {
    let hint = match &value.nearest {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => "check its spelling and indentation, or remove it".to_owned(),
    };
    let message = format!("nothing in the chart reads `{}`, and its defaults don't have it", value.path);
    Diagnostic::warning(Code::UnusedValue, message).at_origin(value.origin.clone()).with_hint(hint)
}
