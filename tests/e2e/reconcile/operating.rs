//! `status`, `suspend`, `resume` and `--force`.

use serde_json::{Value, json};

use super::fleet::{Ended, Fleet, NOTHING};

fn command(fleet: &Fleet, line: &str) -> Ended {
    Ended::from(fleet.sandbox.command(&format!("foresail {line}").replace("NS", &fleet.namespace)).output().unwrap())
}

fn status(fleet: &Fleet) -> Value {
    command(fleet, "status --format json").json
}

#[test]
fn status_tells_what_is_deployed_and_what_is_the_matter() {
    let fleet = Fleet::new();
    assert_eq!(status(&fleet), json!({"schema": 1, "lastRun": null, "releases": [], "kustomizations": []}));
    fleet.release("a", "");
    fleet.release("b", "");
    let first = fleet.sandbox.commit("repo", &[]);
    fleet.expect("", "a=installed b=installed");
    let installed = status(&fleet);
    assert_eq!([&installed["lastRun"]["commit"], &installed["lastRun"]["result"]], [first.as_str(), "succeeded"]);

    fleet.release("b", "values: {hook: failure}");
    fleet.release("c", "dependsOn: [{name: b}]");
    let second = fleet.sandbox.commit("repo", &[]);
    fleet.expect("", "a=unchanged b=failed c=blocked");
    let failed = status(&fleet);
    let brief = |release: &Value| json!([release["name"], release["result"], release["revision"], release["commit"]]);
    assert_eq!(
        failed["releases"].as_array().unwrap().iter().map(brief).collect::<Value>(),
        json!([["a", "installed", 1, first], ["b", "failed", 2, first], ["c", "blocked", null, null]])
    );
    assert_eq!([&failed["lastRun"]["commit"], &failed["lastRun"]["result"]], [second.as_str(), "failed"]);
    assert_eq!(failed["releases"][0], installed["releases"][0]);
    assert_eq!(fleet.writes("", "a=unchanged b=failed c=blocked"), NOTHING);
    assert_eq!(status(&fleet)["releases"], failed["releases"]);
    command(&fleet, "status cluster").says("pre-upgrade hook").says(&format!("on commit {}.", &second[..7]));
    assert_eq!(command(&fleet, "status staging").says("but `cluster`").code, Some(1));

    fleet.release("b", "values: {data: {k: mended}}");
    fleet.remove("cluster/c.yaml");
    fleet.remove("cluster/a.yaml");
    fleet.expect("", "b=upgraded");
    assert_eq!(status(&fleet)["releases"][0]["message"], "it is gone from git, and stays in the cluster");
    fleet.expect("--prune", "a=pruned b=unchanged");
    let releases = status(&fleet)["releases"].take();
    assert_eq!(
        releases.as_array().unwrap().iter().map(brief).collect::<Value>(),
        json!([["b", "upgraded", 3, second]])
    );

    assert_eq!(command(&fleet, "reconcile cluster --url nowhere").code, Some(1));
    assert_eq!(status(&fleet)["lastRun"]["result"], "failed");
}

#[test]
fn a_suspended_release_is_neither_upgraded_nor_pruned() {
    let fleet = Fleet::new();
    fleet.release("a", "");
    fleet.release("b", "dependsOn: [{name: a}]");
    fleet.expect("", "a=installed b=installed");
    assert_eq!(command(&fleet, "suspend NS/nope").says("has no HelmRelease").code, Some(1));
    assert_eq!(command(&fleet, "suspend a").code, Some(2));
    command(&fleet, "suspend NS/a cluster").says("is suspended");
    assert_eq!(status(&fleet)["releases"][0]["suspended"], true);

    fleet.release("a", "values: {data: {k: new}}");
    fleet.release("b", "dependsOn: [{name: a}], values: {data: {k: new}}");
    fleet.expect("", "a=skipped b=upgraded").says("`foresail resume`");
    command(&fleet, "resume NS/a").says("is resumed");
    assert_eq!(status(&fleet)["releases"][0]["result"], "installed");
    fleet.expect("", "a=upgraded b=unchanged");

    command(&fleet, "suspend NS/b");
    fleet.remove("cluster/b.yaml");
    fleet.expect("--prune", "a=unchanged");
    command(&fleet, "resume NS/b");
    fleet.expect("--prune", "a=unchanged b=pruned");
}

#[test]
fn force_gives_one_release_a_new_revision() {
    let fleet = Fleet::new();
    fleet.release("a", "values: {data: {k: v}}");
    fleet.release("b", "");
    fleet.expect("", "a=installed b=installed");
    fleet.api.patch(&fleet.path("configmaps/a"), json!({"data": {"k": "edited"}}));
    assert_eq!(fleet.run("--force").code, Some(2));
    assert_eq!(fleet.run("--force --only *").says("for one release").code, Some(1));
    fleet.expect("--force --only a", "a=upgraded");
    assert_eq!(fleet.get("configmaps/a")["data"]["k"], "v");
    assert_eq!([fleet.history("a"), fleet.history("b")], ["1:superseded 2:deployed", "1:deployed"]);
}

#[test]
fn an_account_that_may_not_list_all_records_still_prunes() {
    let fleet = Fleet::new();
    let proxy = fleet.proxy(|request, api| match request.path.as_str() {
        "/api/v1/secrets" => crate::rig::server::Response::status(403),
        _ => api.forward(request),
    });
    let run = |expected| drop(Ended::of(fleet.spawn_through(&proxy, "--prune")).is(expected));
    fleet.release("a", "");
    fleet.release("b", "");
    run("a=installed b=installed");
    fleet.remove("cluster/b.yaml");
    run("a=unchanged b=pruned");
}
