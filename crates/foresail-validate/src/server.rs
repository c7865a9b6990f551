//! The way of a request through the server: decoding, validation, then admission.

use foresail_kube::field::text;
use foresail_kube::{apis, pods};
use foresail_yaml::{Map, Node, Text};

use crate::admission::pod_security::Standard;
use crate::admission::{Attributes, Subject, as_seen, pod_from};
use crate::answer::{Answer, Cause, Hint, Outcome};
use crate::cel::Budget;
use crate::cluster::Cluster;
use crate::custom::{self, FluxApis, Served};
use crate::decode::{Family, Reading, decode};
use crate::field::{Field, Review, either};
use crate::request::{Method, Request};
use crate::schema::Schema;
use crate::versions::Versions;
use crate::{rules, update};

/// The most that etcd stores of one object by default, in bytes.
const MAX_OBJECT_SIZE: usize = 1536 << 10;

/// The groups whose built-in kinds a client has no Go type for.
const UNTYPED_GROUPS: [&str; 2] = ["apiextensions.k8s.io", "apiregistration.k8s.io"];

/// What the server knows a kind by.
#[derive(Clone, Copy)]
enum Kind<'a> {
    BuiltIn(&'static Schema),
    Custom(&'a Served),
    Flux(&'a Served),
}

/// One request, with what is read from it once.
struct Call<'a> {
    cluster: &'a Cluster,
    request: &'a Request<'a>,
    old: Option<&'a Node>,
    group: &'a str,
    version: &'a str,
    kind: &'a str,
}

/// A built-in object as any server stores it, with its defaults.
pub fn with_defaults(object: &Node) -> Node {
    Cluster::empty(Versions::ANY).create(&Request { is_partial: true, ..Request::apply(object) }).stored
}

impl Cluster {
    /// What the server says to a new object.
    pub fn create(&self, request: &Request) -> Answer {
        self.answer(request, None)
    }

    /// What it says to an object that replaces `old`: a CRD's transition rules apply, a value that stays as it was
    /// may break a rule, and a server-side apply keeps the defaults that `old` got. Which fields of a built-in kind
    /// can't change is for [`foresail_kube::immutable`] to say.
    pub fn update(&self, old: &Node, request: &Request) -> Answer {
        let before = self.create(&Request { object: old, is_partial: true, ..*request }).stored;
        let mut answer = self.answer(request, Some(&before));
        if request.method != Method::Create
            && !answer.is_refusal()
            && let Some(merged) = update::over_defaults(old, &before, request.object)
        {
            let mut conflicts = self.answer(&Request { object: &merged, ..*request }, Some(&before)).faults;
            conflicts.retain(|fault| fault.outcome == Outcome::Refused);
            conflicts.iter_mut().for_each(update::blame_default);
            answer.faults.extend(conflicts);
        }
        answer
    }

    fn answer(&self, request: &Request, old: Option<&Node>) -> Answer {
        let object = request.object;
        let known = |field: &str| text(&object[field]).filter(|_| !request.unknowns.hide(&object[field]));
        let (Some(api_version), Some(kind)) = (known("apiVersion"), known("kind")) else {
            return Answer { stored: object.clone(), ..Answer::default() };
        };
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let call = Call { cluster: self, request, old, group, version, kind };
        let built_in = Schema::built_in(&format!("{api_version} {kind}"));
        if let Some(schema) = built_in.filter(|schema| self.versions.overlap(&schema.versions)) {
            return call.judge(Kind::BuiltIn(schema.resolved()));
        }
        let definitions = self.definitions(group, kind);
        let served = || definitions.iter().flat_map(|definition| &definition.served);
        let answers =
            served().filter(|served| served.version == version).map(|served| call.judge(Kind::Custom(served)));
        if let Some(mut mildest) = answers.min_by_key(|answer| (answer.is_refusal(), answer.faults.len())) {
            if definitions.iter().any(|definition| definition.is_secret) {
                mildest.faults.iter_mut().for_each(|fault| fault.conceal("it doesn't fit its CRD, which is masked"));
            }
            return mildest;
        }
        if !definitions.is_empty() {
            let versions: Vec<&str> = served().map(|served| served.version.as_str()).collect();
            return call.not_served("its CRD", &versions);
        }
        match (self.flux.served_versions(group, kind), FluxApis::served(api_version, kind)) {
            (Some(versions), _) if !versions.contains(&version) => {
                call.not_served(&format!("Flux 2.{}", self.flux.versions().oldest()), &versions)
            }
            (_, Some(served)) => {
                let mut answer = call.judge(Kind::Flux(served));
                answer.faults.iter_mut().filter(|_| self.flux.is_newer()).for_each(|fault| fault.doubt());
                answer
            }
            (_, None) => call.without_schema(),
        }
    }
}

impl Call<'_> {
    fn review(&self) -> Review<'_> {
        Review::new(self.request.object, self.cluster.versions, self.request.unknowns)
    }

    fn not_served(&self, by: &str, versions: &[&str]) -> Answer {
        let review = self.review();
        let field = review.root(self.request.object).get("apiVersion");
        field.report(Outcome::Refused, Cause::NotServed, || {
            let hint = (!versions.is_empty()).then(|| Hint::Advice(format!("use the version {}", either(versions))));
            (format!("{by} doesn't serve this kind as {}", field.quoted()), hint)
        });
        Answer { had_schema: true, faults: review.take_faults(), stored: self.request.object.clone() }
    }

    /// An aggregated server may have rules of its own even for metadata, so nothing is certain.
    fn without_schema(&self) -> Answer {
        let review = self.review();
        let object = review.root(self.request.object);
        let metadata = decode(object.get("metadata"), Schema::metadata(), self.reading(Family::BuiltIn));
        if !review.has_refusal() {
            let decoded = Node::from(Map::from_iter([(Text::from("metadata"), metadata)]));
            rules::metadata::object(review.root(&decoded).get("metadata"), self.group, self.kind);
            if self.cluster.is_namespaced(self.request.object) {
                rules::metadata::namespace(object.at("metadata.namespace"));
            }
        }
        let mut faults = review.take_faults();
        faults.iter_mut().for_each(|fault| fault.doubt());
        Answer { had_schema: false, faults, stored: self.request.object.clone() }
    }

    fn reading(&self, family: Family) -> Reading<'static> {
        let method = self.request.method;
        let is_typed =
            method == Method::TypedApply && family == Family::BuiltIn && !UNTYPED_GROUPS.contains(&self.group);
        let unknown_field = match method {
            _ if is_typed => Outcome::Dropped,
            Method::Create => Outcome::Dropped,
            _ if family == Family::BuiltIn && !self.cluster.versions.are_known() => Outcome::MayBeRefused,
            _ => Outcome::Refused,
        };
        Reading { family, method, unknown_field, versions: self.cluster.versions, program: "Kubernetes 1." }
    }

    fn judge(&self, kind: Kind) -> Answer {
        let review = self.review();
        let sent = review.root(self.request.object);
        let flux = self.cluster.flux;
        let mut stored = match kind {
            Kind::BuiltIn(schema) => decode(sent, schema, self.reading(Family::BuiltIn)),
            Kind::Custom(served) => decode(sent, served.schema(), self.reading(Family::Custom)),
            Kind::Flux(served) => {
                let reading = Reading { versions: flux.versions(), program: "Flux 2.", ..self.reading(Family::Custom) };
                decode(sent, served.schema(), reading)
            }
        };
        let (is_namespaced, resource) = match kind {
            Kind::BuiltIn(_) => (!apis::seems_cluster_scoped(&stored), plural(self.kind)),
            Kind::Custom(served) | Kind::Flux(served) => {
                if served.has_own_status {
                    stored.make_map().remove("status");
                }
                (served.is_namespaced, served.plural.to_string())
            }
        };
        let own_namespace = sent.at("metadata.namespace");
        let namespace = text(own_namespace.node).or(self.request.default_namespace).filter(|_| is_namespaced);
        if is_namespaced && namespace.is_none() && own_namespace.is_zero() {
            own_namespace.report(Outcome::Refused, Cause::NoNamespace, || ("it has no namespace".to_owned(), None));
        }
        let attributes = Attributes {
            group: self.group,
            version: self.version,
            kind: self.kind,
            resource: &resource,
            operation: if self.old.is_some() { "UPDATE" } else { "CREATE" },
            namespace,
            namespace_object: namespace.and_then(|name| self.cluster.namespace(name)),
            object: &stored,
            unknowns: self.request.unknowns,
        };
        let mut faults = review.take_faults();
        let is_readable =
            !faults.iter().any(|fault| fault.outcome == Outcome::Refused && fault.cause != Cause::UnknownField);
        if is_readable && !self.request.is_partial {
            let budget = Budget::new();
            let object = review.root(&stored);
            self.validate(object, kind, &attributes, &budget);
            if !review.has_refusal() {
                self.admit(object, kind, &attributes, &budget);
            }
            let mut later = review.take_faults();
            if !later.is_empty() && self.cluster.mutators.may_change(&attributes) {
                later.iter_mut().filter(|fault| fault.cause != Cause::Invalid).for_each(|fault| fault.doubt());
            }
            // A field that is misspelt is missing too, which needs no fault of its own.
            let slipped: Vec<_> = faults
                .iter()
                .filter(|fault| fault.outcome == Outcome::Refused)
                .filter_map(|fault| fault.meant_path())
                .collect();
            faults.extend(later.into_iter().filter(|fault| !slipped.iter().any(|meant| fault.path.starts_with(meant))));
        }
        Answer { had_schema: true, faults, stored }
    }

    fn validate(&self, object: Field, kind: Kind, attributes: &Attributes, budget: &Budget) {
        rules::metadata::object(object.get("metadata"), self.group, self.kind);
        if attributes.namespace.is_some() {
            rules::metadata::namespace(object.at("metadata.namespace"));
        }
        match kind {
            Kind::BuiltIn(schema) => {
                rules::apply(schema.name, object);
                self.old.iter().for_each(|old| update::stored_versions(object, old));
            }
            Kind::Custom(served) | Kind::Flux(served) => {
                custom::check_constraints(object, served.schema());
                if let Some(old) = self.old {
                    object.review.forgive(|fault| {
                        old.at(&fault.path).is_some_and(|was| Some(was) == object.node.at(&fault.path))
                    });
                }
                if !object.review.has_refusal() {
                    custom::check_rules(object, served.schema(), self.old, budget);
                }
                // A cluster can be given a larger limit.
                if self.request.object.text_len() > MAX_OBJECT_SIZE {
                    object.report(Outcome::MayBeRefused, Cause::Invalid, || {
                        ("it is larger than the 1.5 MiB that etcd stores".to_owned(), None)
                    });
                }
            }
        }
    }

    fn admit(&self, object: Field, kind: Kind, attributes: &Attributes, budget: &Budget) {
        let built_in = if let Kind::BuiltIn(schema) = kind { Some(schema) } else { None };
        let is_pod = built_in.is_some_and(|schema| schema.name == "core.v1.Pod");
        let has_template = built_in.is_some()
            && (pods::templates(object.node).next().is_some() || self.kind == "ReplicationController");
        let template = has_template.then(|| {
            object.at(if self.kind == "CronJob" { "spec.jobTemplate.spec.template" } else { "spec.template" })
        });
        let standard = attributes
            .namespace_object
            .and_then(|namespace| Standard::of(namespace, self.cluster.versions, attributes.unknowns));
        match (standard, template) {
            (Some(standard), Some(template)) => standard.judge(template, Outcome::PodsRefused),
            (Some(standard), None) if is_pod => standard.judge(object, Outcome::Refused),
            _ => {}
        }
        let policies = &self.cluster.policies;
        if policies.is_empty() {
            return;
        }
        let is_limited = attributes.namespace.is_some_and(|namespace| self.cluster.mutators.limits(namespace));
        let seen = as_seen(object.node, built_in, attributes.namespace);
        let old = self.old.map(|old| as_seen(old, built_in, attributes.namespace));
        let outcome = if is_pod && is_limited { Outcome::MayBeRefused } else { Outcome::Refused };
        policies.judge(&Subject {
            attributes: Attributes { object: &seen, ..*attributes },
            old: old.as_ref(),
            place: object,
            outcome,
            budget,
        });
        let Some(template) = template.filter(|_| !is_limited && !object.review.has_refusal()) else { return };
        let pod_schema = Schema::built_in("core.v1.Pod");
        let pod = pod_from(template.node, object.node);
        let pod = self.cluster.create(&Request { object: &pod, is_partial: true, ..*self.request }).stored;
        let seen = as_seen(&pod, pod_schema, attributes.namespace);
        let attributes = Attributes {
            group: "",
            version: "v1",
            kind: "Pod",
            resource: "pods",
            operation: "CREATE",
            object: &seen,
            ..*attributes
        };
        policies.judge(&Subject { attributes, old: None, place: template, outcome: Outcome::PodsRefused, budget });
    }
}

/// The resource of a built-in kind.
fn plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if kind == "endpoints" => kind,
        None if kind.ends_with('s') => format!("{kind}es"),
        None => format!("{kind}s"),
    }
}
