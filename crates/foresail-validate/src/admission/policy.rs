//! ValidatingAdmissionPolicies with their bindings and parameters, and Kyverno's ValidatingPolicies.

use std::collections::BTreeMap;

use foresail_kube::field::text;
use foresail_kube::{api_group, describe, group_of};
use foresail_yaml::{Map, Node, Text};

use super::matching::{Attributes, Match};
use crate::answer::{Cause, Outcome};
use crate::cel::{Budget, Scope, Verdict, compile};
use crate::field::{Field, one_line};
use crate::schema::ANY;

const GROUP: &str = "admissionregistration.k8s.io";

/// How many characters of a policy's message are shown.
const MAX_SHOWN: usize = 300;

/// Fields that the server or a controller fills in, or that differ once it has. A policy that names one may see
/// something else than it does here.
const FILLED_LATER: [&str; 17] = [
    "clusterIP",
    "creationTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "imagePullSecrets",
    "ingressClassName",
    "ipFamil",
    "managedFields",
    "nodePort",
    "ownerReferences",
    "preemptionPolicy",
    ".priority",
    "job-name",
    ".status",
    "storageClassName",
    ".uid",
];

#[derive(Debug, Default)]
pub(crate) struct Policies {
    by_name: BTreeMap<Text, Node>,
    /// The `spec` of each binding that denies.
    bindings: Vec<Node>,
    /// Each of these is its own binding.
    kyverno: Vec<Node>,
    /// The objects of the kinds that policies take as parameters, each with its namespace.
    parameters: Vec<(Text, Node)>,
}

/// A request that policies judge.
pub(crate) struct Subject<'a> {
    /// Its `object` is as a policy sees it.
    pub(crate) attributes: Attributes<'a>,
    pub(crate) old: Option<&'a Node>,
    /// Where a denial is reported, and what follows from one that is certain.
    pub(crate) place: Field<'a>,
    pub(crate) outcome: Outcome,
    pub(crate) budget: &'a Budget,
}

fn denies(spec: &Node) -> bool {
    spec["validationActions"].items().iter().any(|action| action.as_str() == Some("Deny"))
}

impl Policies {
    pub(crate) fn learn(&mut self, object: &Node) {
        let spec = &object["spec"];
        match (api_group(object), object["kind"].as_str().unwrap_or_default()) {
            (GROUP, "ValidatingAdmissionPolicy") => {
                self.by_name
                    .insert(object["metadata"]["name"].as_str().unwrap_or_default().into(), object.with_masks_spread());
            }
            (GROUP, "ValidatingAdmissionPolicyBinding") if denies(spec) => self.bindings.push(spec.clone()),
            ("policies.kyverno.io", "ValidatingPolicy") => {
                let is_at_admission = spec["evaluation"]["admission"]["enabled"].as_bool() != Some(false)
                    && spec["evaluation"]["mode"].as_str().is_none_or(|mode| mode == "Kubernetes");
                if is_at_admission && (denies(spec) || spec["validationActions"].is_null()) {
                    self.kyverno.push(object.with_masks_spread());
                }
            }
            _ => {}
        }
    }

    /// To be called once every policy has been learnt.
    pub(crate) fn learn_parameter(&mut self, object: &Node, namespace: &str) {
        if self.takes(object) {
            self.parameters.push((namespace.into(), object.clone()));
        }
    }

    pub(crate) fn takes(&self, object: &Node) -> bool {
        self.by_name.values().any(|policy| is_parameter_of(object, policy))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.bindings.is_empty() && self.kyverno.is_empty()
    }

    pub(crate) fn judge(&self, subject: &Subject) {
        let request = &subject.attributes;
        // A policy can't lock itself in.
        if request.group == GROUP && request.kind.contains("AdmissionPolicy") {
            return;
        }
        let applies = |policy: &Node| {
            let constraints = &policy["spec"]["matchConstraints"];
            !constraints["resourceRules"].items().is_empty()
                && request.matched_by(constraints, "resourceRules") == Match::Yes
        };
        for binding in &self.bindings {
            let policy =
                text(&binding["policyName"]).and_then(|name| self.by_name.get(name)).filter(|policy| applies(policy));
            if let Some(policy) =
                policy.filter(|_| request.matched_by(&binding["matchResources"], "resourceRules") == Match::Yes)
            {
                self.parameters_of(policy, binding, request)
                    .into_iter()
                    .for_each(|params| evaluate(policy, params, subject));
            }
        }
        for policy in self.kyverno.iter().filter(|policy| applies(policy)) {
            evaluate(policy, &Node::null(), subject);
        }
    }

    /// Those that git has. Any other may be made elsewhere, so that none is found says nothing.
    fn parameters_of(&self, policy: &Node, binding: &Node, request: &Attributes) -> Vec<&Node> {
        static NONE: Node = Node::null();
        let reference = &binding["paramRef"];
        if policy["spec"]["paramKind"].is_null() || reference.is_null() {
            return vec![&NONE];
        }
        let wanted = text(&reference["namespace"]).or(request.namespace).unwrap_or_default();
        let is_named = |object: &Node| match text(&reference["name"]) {
            Some(name) => object["metadata"]["name"].as_str() == Some(name),
            None => request.selected(&reference["selector"], object) == Match::Yes,
        };
        let near = self.parameters.iter().filter(|(namespace, _)| namespace.is_empty() || namespace == wanted);
        near.map(|(_, object)| object).filter(|object| is_parameter_of(object, policy) && is_named(object)).collect()
    }
}

fn is_parameter_of(object: &Node, policy: &Node) -> bool {
    let kind = &policy["spec"]["paramKind"];
    object["kind"] == kind["kind"]
        && text(&kind["apiVersion"]).is_some_and(|version| group_of(version) == api_group(object))
}

fn scope_of<'a>(params: &Node, subject: &Subject<'a>) -> Scope<'a> {
    let request = &subject.attributes;
    let mut scope = Scope::new(request.unknowns, subject.budget);
    scope.bind("object", request.object, &ANY);
    scope.bind("oldObject", subject.old.unwrap_or(&Node::null()), &ANY);
    scope.bind("params", params, &ANY);
    match request.namespace_object {
        None if request.namespace.is_some() => scope.bind_unknown("namespaceObject"),
        known => scope.bind("namespaceObject", known.unwrap_or(&Node::null()), &ANY),
    }
    let map = |entries: &[(&str, &str)]| {
        Node::from(entries.iter().map(|(key, value)| (Text::from(*key), Node::from(*value))).collect::<Map>())
    };
    let mut about = map(&[("operation", request.operation)]);
    *about.entry("name") = request.object["metadata"]["name"].clone();
    if let Some(namespace) = request.namespace {
        *about.entry("namespace") = namespace.into();
    }
    *about.entry("kind") = map(&[("group", request.group), ("version", request.version), ("kind", request.kind)]);
    *about.entry("resource") =
        map(&[("group", request.group), ("version", request.version), ("resource", request.resource)]);
    scope.bind("request", &about, &ANY);

    scope
}

fn evaluate(policy: &Node, params: &Node, subject: &Subject) {
    let spec = &policy["spec"];
    let request = &subject.attributes;
    let source = |holder: &Node| {
        text(&holder["expression"]).filter(|_| !request.unknowns.hide(&holder["expression"])).map(str::to_owned)
    };
    let mentions = |holders: &[&Node], words: &[&str]| {
        holders
            .iter()
            .filter_map(|holder| text(&holder["expression"]))
            .any(|source| words.iter().any(|word| source.contains(word)))
    };
    let shared: Vec<&Node> = spec["matchConditions"].items().iter().chain(spec["variables"].items()).collect();
    // Who asks, how, and what they may do, is not in git.
    let of_the_asker = [
        "authorizer",
        "userInfo",
        "dryRun",
        "request.options",
        "subResource",
        "requestKind",
        "requestResource",
        "requestSubResource",
    ];
    if mentions(&shared, &of_the_asker) {
        return;
    }
    let mut scope = scope_of(params, subject);
    let variables: Vec<(&str, String)> = spec["variables"]
        .items()
        .iter()
        .filter_map(|each| Some((text(&each["name"])?, source(each).unwrap_or_default())))
        .collect();
    scope.bind_variables(variables.iter().map(|(name, source)| (*name, source.as_str())));
    let test =
        |holder: &Node| source(holder).map_or(Verdict::Unknown, |source| scope.test(compile(&source).as_deref()));
    if !spec["matchConditions"].items().iter().all(|condition| test(condition) == Verdict::True) {
        return;
    }
    let name = describe(policy);
    for validation in spec["validations"].items().iter().filter(|validation| !mentions(&[validation], &of_the_asker)) {
        let shown = || {
            one_line(
                &validation["expression"].maskable().shown().split_whitespace().collect::<Vec<_>>().join(" "),
                MAX_SHOWN,
            )
        };
        let why = match test(validation) {
            Verdict::True | Verdict::Unknown => continue,
            Verdict::NoSuchKey if spec["failurePolicy"].as_str() == Some("Ignore") => continue,
            Verdict::NoSuchKey => format!("`{}` reads a field that isn't there", shown()),
            Verdict::False => {
                let may_quote = ![request.object, params, policy]
                    .into_iter()
                    .chain(request.namespace_object)
                    .chain(subject.old)
                    .any(Node::has_secrets)
                    && !subject.place.has_secrets()
                    && request.kind != "Secret";
                let made =
                    text(&validation["messageExpression"]).filter(|_| may_quote).and_then(|source| scope.text(source));
                let stated =
                    || text(&validation["message"]).map(|_| validation["message"].maskable().shown().trim().to_owned());
                made.or_else(stated)
                    .map_or_else(|| format!("`{}` is false", shown()), |message| one_line(&message, MAX_SHOWN))
            }
            Verdict::Undecided(why) => {
                subject.place.report(Outcome::Undecided, Cause::Policy, || {
                    (format!("a rule of {name} {why}: `{}`", shown()), None)
                });
                continue;
            }
        };
        // Kyverno has exceptions and exempt namespaces of its own.
        let is_certain =
            api_group(policy) == GROUP && !mentions(&shared, &FILLED_LATER) && !mentions(&[validation], &FILLED_LATER);
        let outcome = match subject.outcome {
            Outcome::Refused if !is_certain => Outcome::MayBeRefused,
            outcome => outcome,
        };
        subject.place.report(outcome, Cause::Policy, || (format!("{name} denies it: {why}"), None));
    }
}
