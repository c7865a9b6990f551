//! From a plan to a release, with whatever depends on a secret masked.

use std::collections::BTreeSet;
use std::time::Instant;

use foresail_flux::Kind;
use foresail_helm::{Entropy, Unknowns, UnreadValue};
use foresail_kube::api_group;
use foresail_kube::apis::{is_built_in_group, seems_cluster_scoped};
use foresail_kube::field::text;
use foresail_yaml::{MASK, Maskable, Node, Text};

use super::chart::Prepared;
use super::job::{ClusterApis, Failure, Job, Output, PREVIEW_SEED, Stage};
use super::target::Target;
use super::{Plan, RenderMode, locate};
use crate::apis::Apis;
use crate::scope::Scope;
use crate::secrets::decoy::Decoy;
use crate::secrets::trace::mask_message;
use crate::secrets::written::mask_secret_data;
use crate::stop::{Step, split_pending};
use crate::unknown::{Placeholders, Remedy};
use crate::{Code, Diagnostic, Release, Resource, Role, Severity, Status, unknown, validate};

/// A plan whose chart has been read.
pub(super) struct Rendering<'a> {
    pub scope: Scope<'a>,
    pub plan: &'a Plan,
    pub apis: &'a ClusterApis,
    pub mode: RenderMode<'a>,
    pub prepared: Prepared,
    /// Those that it is rendered with.
    pub placeholders: Placeholders,
    words: Vec<Text>,
}

/// A release, and whether the cluster's APIs may bear on it.
pub(crate) struct Rendered {
    pub release: Release,
    pub may_have_read_apis: bool,
}

impl Plan {
    pub(super) fn rendering<'a>(
        &'a self,
        scope: Scope<'a>,
        apis: &'a ClusterApis,
        mode: RenderMode<'a>,
    ) -> Step<Rendering<'a>> {
        let prepared = self.prepare(scope, mode, None).map_err(|stop| match &self.chart {
            Ok(_) => stop.map(|failure| locate::skip_if_unknown(scope, self.release(), failure)),
            Err(_) => stop,
        })?;
        let mut issued = scope.placeholders.clone();
        issued.extend(&self.values.placeholders);
        let mut placeholders = issued.within([&self.object, &prepared.values]);
        placeholders.extend(&prepared.replaced.placeholders);
        Ok(Rendering { scope, plan: self, apis, mode, prepared, words: placeholders.words(), placeholders })
    }

    /// Fails only with a wait for a download: any other fault is kept in the release.
    pub(crate) fn render(&self, scope: Scope, apis: &ClusterApis, mode: RenderMode) -> Step<Rendered> {
        let started = Instant::now();
        let mut release = self.outline();
        let rendering = match split_pending(self.rendering(scope, apis, mode))? {
            Ok(rendering) => rendering,
            Err(reason) => {
                release.values = self.values_without_chart(scope, mode).unwrap_or(release.values);
                return Ok(Rendered { release: release.ended_by(reason), may_have_read_apis: false });
            }
        };
        rendering.describe(&mut release);
        let (mut release, may_have_read_apis) = match rendering.output(&mut release.diagnostics) {
            Ok(mut output) => {
                let has_read_scopes = rendering.set_namespaces(&mut output.resources);
                let has_read_apis = output.used_api_versions || has_read_scopes;
                (rendering.complete(release, output), has_read_apis)
            }
            Err(reason) => (release.ended_by(reason), true),
        };
        release.elapsed = started.elapsed();
        Ok(Rendered { release, may_have_read_apis })
    }
}

impl Rendering<'_> {
    pub(super) fn describe(&self, release: &mut Release) {
        let Prepared { chart, values, extensions, git_content, replaced, .. } = &self.prepared;
        let metadata = chart.metadata();
        release.chart.name = Maskable::from(&*metadata.name).hidden_if(self.plan.requested.name.is_masked());
        release.chart.version = Maskable::from(&*metadata.version).hidden_if(self.has_secret_version());
        release.chart.git_content.clone_from(git_content);
        release.values.clone_from(values);
        release.extensions.clone_from(extensions);
        release.diagnostics.extend(replaced.notes.iter().cloned());
    }

    fn has_secret_version(&self) -> bool {
        let differs = |decoy: Prepared| decoy.chart.metadata().version != self.prepared.chart.metadata().version;
        let is_in_chart = || self.plan.prepare(self.scope, self.mode, Some(Decoy::Texts)).map_or(true, differs);
        self.scope.masks_secrets()
            && (self.plan.requested.version.is_masked() || (self.prepared.replaced.used_secrets && is_in_chart()))
    }

    pub(super) fn has_unknowns(&self) -> bool {
        !self.placeholders.is_empty() || !self.plan.values.missing.is_empty()
    }

    /// What would give it the values that a preview doesn't know.
    pub(super) fn remedies(&self) -> BTreeSet<Remedy> {
        &self.placeholders.remedies() | &self.plan.values.missing
    }

    pub(super) fn job(&self) -> Job<'_> {
        let seed = self.mode.target().and_then(|target| target.seed).unwrap_or(PREVIEW_SEED);
        Job {
            scope: self.scope,
            plan: self.plan,
            apis: self.apis,
            prepared: &self.prepared,
            object: self.plan.object.clone(),
            values: self.prepared.values.clone(),
            checks_schema: true,
            placeholders: &self.words,
            entropy: if self.scope.is_repeatable() { Entropy::Seeded(seed) } else { Entropy::System },
            target: self.mode.target(),
            decoy: None,
        }
    }

    /// Whether there is a secret to trace.
    pub(super) fn has_secret_inputs(&self) -> bool {
        self.scope.masks_secrets()
            && (self.has_secrets_beside_values()
                || self.plan.object.has_secrets()
                || self.prepared.values.has_secrets())
    }

    /// Whether a variable has put a secret into its chart's files, or `lookup` has found one.
    pub(super) fn has_secrets_beside_values(&self) -> bool {
        self.prepared.replaced.used_secrets || self.mode.target().is_some_and(Target::has_read_secrets)
    }

    /// Does `work` with other text in the secrets' place. None if that would change nothing.
    pub(super) fn with_decoy<T>(
        &self,
        kind: Decoy,
        work: impl FnOnce(Job) -> Result<T, Failure>,
    ) -> Option<Result<T, Diagnostic>> {
        if !self.has_secret_inputs() {
            return None;
        }
        let real = self.job();
        let in_chart = self.prepared.replaced.used_secrets;
        let in_lookups = self.mode.target().is_some_and(Target::has_read_secrets);
        let object = kind.of(&real.object);
        let values = kind.of(&real.values);
        let other = match in_chart.then(|| self.plan.prepare(self.scope, self.mode, Some(kind))).transpose() {
            Ok(other) => other,
            Err(stop) => return Some(Err(stop.into_diagnostic())),
        };
        let prepared = other.as_ref().unwrap_or(&self.prepared);
        let is_same_chart =
            (&prepared.rewrites, &prepared.defaults) == (&self.prepared.rewrites, &self.prepared.defaults);
        if is_same_chart && !in_lookups && object == real.object && values == real.values {
            return None;
        }
        Some(work(Job { prepared, object, values, decoy: Some(kind), ..real }).map_err(|failure| *failure.diagnostic))
    }

    /// Takes the secrets out of a failure of `work`, and makes it a skip if unknowns may be its cause.
    pub(super) fn explain<T>(&self, failure: Failure, work: impl FnOnce(Job) -> Result<T, Failure>) -> Diagnostic {
        let mut diagnostic = *failure.diagnostic;
        // The schema's messages quote no secret, and say more than a comparison could leave of them.
        if diagnostic.code != Code::Schema
            && let Some(decoy) = self.with_decoy(Decoy::Texts, |job| work(Job { checks_schema: false, ..job }))
        {
            diagnostic.message = mask_message(&diagnostic.message, decoy.err().map(|decoy| decoy.message).as_deref());
        }
        if self.has_unknowns() && self.may_be_due_to_unknowns(&failure.stage) {
            return unknown::downgrade_to_skip(diagnostic, &self.remedies());
        }
        diagnostic
    }

    fn may_be_due_to_unknowns(&self, stage: &Stage) -> bool {
        let release = self.plan.release();
        // `spec.values` has the last word, so no file that is missing could change what it sets.
        let inline = super::values::for_helm(release.values());
        let all_but = Some(&inline).filter(|_| !self.plan.values.missing.is_empty());
        let templates_may_differ = || {
            let unknowns = Unknowns { placeholders: &self.words, all_but };
            let job = self.job();
            let ask = |context: &foresail_helm::Context| {
                Ok(foresail_helm::may_rest_on_unknowns(&self.prepared.chart, &job.values, context, unknowns))
            };
            job.with_context(ask).unwrap_or(true)
        };
        match stage {
            Stage::Chart => false,
            // What a placeholder breaks is not among the violations.
            Stage::Schema(paths) => all_but.is_some_and(|known| {
                paths.iter().all(|path| known.at(path).is_none_or(|node| node.as_map().is_some()))
            }),
            Stage::Templates => templates_may_differ(),
            Stage::PostRender(names) => {
                names.iter().any(|name| self.placeholders.are_in_text(name))
                    || self.placeholders.are_in(release.post_renderers_node())
                    || self.placeholders.are_in(release.target_namespace_node())
                    || templates_may_differ()
            }
        }
    }

    pub(super) fn output(&self, notes: &mut Vec<Diagnostic>) -> Result<Output, Diagnostic> {
        let keep = self.mode.is_probe() || self.scope.engine.keeps_renders();
        let mut output = self.job().run(keep).map_err(|failure| self.explain(failure, |job| job.run(false)))?;
        notes.extend(self.mask(&mut output.resources, keep));
        if self.scope.engine.options.mark_made_up && !self.mode.is_probe() {
            self.mark_made_up(&mut output, keep);
        }
        Ok(output)
    }

    /// Gives the release's namespace to the objects that need one. Returns whether that took asking the cluster's CRDs.
    fn set_namespaces(&self, resources: &mut [Resource]) -> bool {
        let mut own = Apis::default();
        resources.iter().for_each(|resource| own.add_definition(&resource.object));
        let mut namespace = Node::from(self.plan.release().release_namespace());
        if self.plan.hides_names {
            namespace.set_mask(MASK);
        }
        let mut has_asked = false;
        for Resource { object, .. } in resources {
            if text(&object["metadata"]["namespace"]).is_some()
                || seems_cluster_scoped(object)
                || own.defines_as_cluster_scoped(object)
            {
                continue;
            }
            if !is_built_in_group(api_group(object)) {
                has_asked = true;
                if self.apis.served.defines_as_cluster_scoped(object) {
                    continue;
                }
            }
            *object.entry("metadata").entry("namespace") = namespace.clone();
        }
        has_asked
    }

    fn complete(&self, mut release: Release, output: Output) -> Release {
        let Output { mut resources, unread, used_lookup, used_entropy, warnings, .. } = output;
        let secrets = resources.iter().filter(|resource| Kind::of(&resource.object) == Some(Kind::Secret));
        release.traced_secrets = secrets.map(|resource| resource.object.clone()).collect();
        release.used_entropy = used_entropy;
        for Resource { object, role } in &mut resources {
            if *role != Role::Crd {
                mask_secret_data(object);
                release.diagnostics.extend(validate::resource(object, &self.placeholders));
            }
        }
        if used_lookup {
            let message =
                "the chart calls `lookup`, which finds nothing in a preview, so the cluster may get something else";
            release.diagnostics.push(Diagnostic::new(Severity::Info, Code::Lookup, message));
        }
        release.diagnostics.extend(warnings.into_iter().map(|warning| Diagnostic::warning(Code::Unsupported, warning)));
        release.unread = unread;
        release.loaded_chart = Some(self.prepared.chart.clone());
        release.placeholders.clone_from(&self.placeholders);
        release.lacks_values = !self.plan.values.missing.is_empty();
        let is_sensitive = |value: &UnreadValue| release.values.at(&value.path).is_some_and(Node::has_secrets);
        // Where a whole map is secret, so are its keys.
        let unused: Vec<_> = release
            .unread
            .iter()
            .filter(|value| !value.is_known && !is_below_mask(&release.values, value))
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
    let hint = "check its spelling and indentation, or remove it";
    let message = format!("nothing in the chart reads `{}`, and its defaults don't have it", value.path);
    Diagnostic::warning(Code::UnusedValue, message)
        .at_origin(value.origin.clone())
        .suggesting_or(value.nearest.as_ref(), hint)
}
