use foresail_validate::{Outcome, Request, Versions};
use foresail_yaml::Node;

use crate::support::{MINORS, cluster, cluster_for, definition, edited, objects, path_of, said, vectors};

#[test]
fn each_version_refuses_what_its_server_refused_and_nothing_else() {
    let sound = objects("objects");
    let clusters = MINORS.map(|minor| cluster_for(Versions::only(minor), &sound));
    let any = cluster_for(Versions::ANY, &sound);
    let mut refused = 0;
    let mut missed = 0;
    let mut alarms = Vec::new();
    for place in vectors("refusals") {
        let path = path_of(&place["at"]);
        for (edit, verdicts) in place["verdicts"].entries() {
            let object = edited(&sound[place["object"].as_i64().unwrap() as usize], &path, edit);
            let request = Request::apply(&object);
            let verdicts = verdicts.as_str().unwrap();
            let is_refused = clusters.each_ref().map(|cluster| cluster.create(&request).is_refusal());
            for (position, verdict) in verdicts.chars().enumerate() {
                refused += usize::from(verdict == 'R');
                missed += usize::from(verdict == 'R' && !is_refused[position]);
                if verdict == 'A' && is_refused[position] {
                    alarms.push(format!(
                        "1.{} {path} {edit}: {:?}",
                        MINORS[position],
                        said(&clusters[position], &request)
                    ));
                }
            }
            if verdicts.contains('A') && any.create(&request).is_refusal() {
                alarms.push(format!("any version {path} {edit}: {:?}", said(&any, &request)));
            }
        }
    }
    assert_eq!(alarms, [""; 0]);
    assert!(refused > 15_000 && missed * 1000 <= refused * 15, "missed {missed} of {refused}");
}

#[test]
fn the_sound_objects_pass_on_every_version() {
    let sound = objects("objects");
    for minor in Versions::KNOWN {
        let cluster = cluster_for(Versions::only(minor), &sound);
        for object in &sound {
            let answer = cluster.create(&Request::apply(object));
            assert!(
                answer.had_schema && answer.faults.iter().all(|fault| fault.outcome == Outcome::Dropped),
                "{answer:?}"
            );
        }
    }
}

#[test]
fn the_defaults_are_the_servers() {
    // What admission, an allocator or a controller adds, and what is only another form of a field.
    const NO_DEFAULTS: [&str; 15] = [
        "Job spec.selector",
        "Job spec.template.metadata",
        "CustomResourceDefinition spec.names.listKind",
        "PersistentVolumeClaim spec.dataSource",
        "Pod spec.preemptionPolicy",
        "Pod spec.priority",
        "Pod spec.serviceAccount",
        "Pod spec.tolerations",
        "Secret",
        "Service spec.clusterIP",
        "Service spec.healthCheckNodePort",
        "Service spec.ipFamil",
        "StatefulSet spec.volumeClaimTemplates[0].apiVersion",
        "StatefulSet spec.volumeClaimTemplates[0].kind",
        "StatefulSet spec.volumeClaimTemplates[0].status",
    ];
    let leaves = |object: &Node| {
        let mut leaves = Vec::new();
        object.for_each_leaf(|path, leaf| {
            leaves.push(format!("{} {path} {}", object["kind"].maskable(), leaf.scalar_text().unwrap_or_default()));
        });
        leaves.retain(|leaf| !NO_DEFAULTS.iter().any(|start| leaf.starts_with(start)) && !leaf.ends_with("divisor 0"));
        leaves
    };
    let sound = objects("objects");
    let cluster = cluster_for(Versions::only(34), &sound);
    for (object, expected) in sound.iter().zip(vectors("defaults")) {
        let mut stored = cluster.create(&Request::apply(object)).stored;
        stored.make_map().retain(|key, _| key != "metadata" && key != "status");
        assert_eq!(leaves(&stored), leaves(&expected));
    }
}

#[test]
fn cel_gives_the_servers_answers() {
    for vector in vectors("cel") {
        let kind = vector["object"]["kind"].as_str().unwrap();
        let ask = |schema: &Node| {
            let cluster = cluster(Versions::only(34), &[definition(kind, schema)]);
            let request = Request::apply(&vector["object"]);
            vector.get("old").map_or_else(|| cluster.create(&request), |old| cluster.update(old, &request))
        };
        let outcomes = |schema: &Node| ask(schema).faults.iter().map(|fault| fault.outcome).collect::<Vec<_>>();
        let expected: &[Outcome] = if vector["accepted"].as_bool().unwrap() { &[] } else { &[Outcome::Refused] };
        assert_eq!(outcomes(&vector["schema"]), expected, "{:?}", vector["about"]);
        // A rule that is never run would be accepted too.
        let mut opposite = vector["schema"].clone();
        if let Some(rule) = opposite.at_mut(&"properties.spec.x-kubernetes-validations[0].rule".parse().unwrap()) {
            *rule = format!("!({})", rule.maskable()).into();
            assert_eq!(outcomes(&opposite), [Outcome::Refused], "not {:?}", vector["about"]);
        }
    }
}

#[test]
fn pod_security_and_policies_agree_with_each_server() {
    let admission = objects("admission");
    let clusters = MINORS.map(|minor| cluster(Versions::only(minor), &admission));
    let mut wrong = Vec::new();
    for vector in vectors("admission") {
        for (namespace, verdicts) in vector["verdicts"].entries() {
            let request = Request { default_namespace: Some(namespace), ..Request::apply(&vector["pod"]) };
            let found: String =
                clusters.iter().map(|cluster| if cluster.create(&request).is_refusal() { 'R' } else { 'A' }).collect();
            if Some(found.as_str()) != verdicts.as_str() {
                wrong.push(format!("{namespace}: {found}, not {verdicts:?}, for {:?}", vector["pod"]["spec"]));
            }
        }
    }
    assert!(wrong.is_empty(), "{} are wrong, such as {:#?}", wrong.len(), &wrong[..wrong.len().min(8)]);
}
