//! Runs that meet each other, or are stopped.

use std::net::TcpListener;
use std::process::Child;
use std::sync::{Arc, Barrier};

use serde_json::{Value, json};

use super::fleet::{Ended, Fleet, helm_release, is_lease, is_write};
use crate::rig::kube::eventually;

/// A run that waits for a hook, until [`finish_hook`].
fn stuck(fleet: &Fleet, flags: &str) -> Child {
    fleet.release("a", "values: {hook: success}");
    let template = fleet.sandbox.read("repo/charts/app/templates/app.yaml");
    let stalling = template.replace(
        "  labels: {test-outcome: {{ . }}}\n  annotations: {",
        "  annotations: {helm.sh/hook-delete-policy: hook-failed, ",
    );
    fleet.write("charts/app/templates/app.yaml", &stalling);
    let child = fleet.command(flags).spawn().unwrap();
    eventually("the hook", || fleet.has("jobs/a-migrate"));
    child
}

fn finish_hook(fleet: &Fleet) {
    fleet.api.patch(&fleet.path("jobs/a-migrate"), json!({"metadata": {"labels": {"test-outcome": "success"}}}));
}

#[test]
fn of_runs_that_start_together_only_one_writes() {
    let fleet = Fleet::new();
    fleet.release("a", "values: {hook: success, web: success}");
    let proxies = [(); 3].map(|()| fleet.proxy(|request, api| api.forward(request)));
    let children = proxies.each_ref().map(|proxy| fleet.spawn_through(proxy, ""));
    let mut results = children.map(|child| Ended::of(child).statuses("releases"));
    results.sort();
    assert_eq!(results, ["a=installed", "a=unchanged", "a=unchanged"]);
    let has_written = |proxy: &&crate::rig::server::Server| {
        proxy.take_requests().iter().any(|request| is_write(request) && !is_lease(request))
    };
    assert_eq!(proxies.iter().filter(has_written).count(), 1);
}

#[test]
fn the_lease_is_renewed_and_keeps_out_any_shard_count() {
    let fleet = Fleet::new();
    let first = stuck(&fleet, "");
    let renewed = || fleet.get("leases/foresail")["spec"]["renewTime"].clone();
    let before = renewed();
    for flags in ["", "--shard 0/2"] {
        let second = fleet.run(&format!("--lease-wait 0s {flags}"));
        assert_eq!(second.says("another run is at work").code, Some(1));
    }
    eventually("a renewal", || renewed() != before);
    finish_hook(&fleet);
    Ended::of(first).is("a=installed");
}

#[test]
fn a_crashed_runs_lease_expires() {
    let fleet = Fleet::new();
    let mut first = stuck(&fleet, "--lease-duration 6s");
    first.kill().unwrap();
    first.wait().unwrap();
    assert_eq!(fleet.history("a"), "1:pending-install");
    finish_hook(&fleet);
    fleet.expect("", "a=installed").says("waiting for another run");
    assert_eq!(fleet.history("a"), "1:deployed");
}

#[test]
fn a_run_that_loses_its_lease_writes_no_more() {
    let fleet = Fleet::new();
    let first = stuck(&fleet, "");
    fleet.api.patch(&fleet.path("leases/foresail"), json!({"spec": {"holderIdentity": "another"}}));
    Ended::of(first).is("a=blocked").says("lost its Lease");
    assert_eq!(fleet.history("a"), "1:pending-install");
    assert_eq!(fleet.get("leases/foresail")["spec"]["holderIdentity"], "another");
}

#[test]
fn sigterm_ends_cleanly_and_the_next_run_finishes() {
    let fleet = Fleet::new();
    let first = stuck(&fleet, "");
    fleet.sandbox.run(&format!("kill -TERM {}", first.id()));
    Ended::of(first).is("a=blocked").says("told to stop");
    assert_eq!(fleet.history("a"), "1:failed");
    assert!(fleet.get("leases/foresail")["spec"]["holderIdentity"].is_null());
    finish_hook(&fleet);
    fleet.expect("", "a=installed");
    assert_eq!(fleet.history("a"), "1:deployed");
}

#[test]
fn shards_share_the_releases_and_wait_for_each_other() {
    let fleet = Fleet::new();
    fleet.release("r0", "values: {data: {k: passed}, web: success}");
    for number in 1..10 {
        let earlier = format!("r{}", number - 1);
        let from = format!("valuesFrom: [{{kind: ConfigMap, name: {earlier}, valuesKey: k, targetPath: data.k}}]");
        fleet.release(&format!("r{number}"), &format!("dependsOn: [{{name: {earlier}}}], {from}"));
    }
    let children =
        [0, 1, 2].map(|index| fleet.command(&format!("--shard {index}/3 --concurrency 1 --prune")).spawn().unwrap());
    let counts = children.map(Ended::of).map(|ended| {
        assert_eq!(ended.code, Some(0), "{}", ended.text);
        ended.statuses("releases").matches("=installed").count()
    });
    assert!(counts.iter().sum::<usize>() == 10 && !counts.contains(&10), "{counts:?}");
    assert_eq!(fleet.get("configmaps/r9")["data"]["k"], "passed");
}

#[test]
fn what_another_shard_has_just_installed_is_not_pruned() {
    let fleet = Fleet::new();
    let barrier = Arc::new(Barrier::new(2));
    let held = barrier.clone();
    let proxy = fleet.proxy(move |request, api| {
        if request.path == "/api/v1/secrets" {
            held.wait();
            held.wait();
        }
        api.forward(request)
    });
    let first = fleet.spawn_through(&proxy, "--shard 0/2 --prune --prune-limit 100 --lease-duration 1m");
    barrier.wait();
    let names = ["a", "b", "c", "d", "e", "f", "g", "h", "ij", "klm"];
    names.iter().for_each(|name| fleet.release(name, ""));
    let installed = fleet.run("--shard 1/2").statuses("releases");
    names.iter().for_each(|name| fleet.remove(&format!("cluster/{name}.yaml")));
    barrier.wait();
    Ended::of(first).is("");
    assert!(installed.contains("=installed"));
    fleet.expect("--prune --prune-limit 100", &installed.replace("installed", "pruned"));
}

#[test]
fn a_second_signal_ends_a_run_that_hangs_and_the_log_stays_json() {
    let fleet = Fleet::new();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let line = format!("foresail reconcile --url http://{}/fleet --log-format json", server.local_addr().unwrap());
    let child = fleet.sandbox.command(&line).stderr(std::process::Stdio::piped()).spawn().unwrap();
    let _unanswered = server.accept().unwrap();
    ["TERM", "INT"].iter().for_each(|signal| drop(fleet.sandbox.run(&format!("kill -{signal} {}", child.id()))));
    let stopped = Ended::of(child);
    let fatal = fleet.run("--log-format json --only nope");
    for (ended, part) in [(stopped, "ends without waiting"), (fatal, "matches nothing")] {
        let lines: Vec<Value> = ended.says(part).text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert_eq!((ended.code, &lines.last().unwrap()["level"]), (Some(1), &json!("error")));
    }
}

#[test]
fn retry_finishes_an_interrupted_install_as_an_install() {
    for signal in ["TERM", "KILL"] {
        let fleet = Fleet::new();
        let first = stuck(&fleet, "");
        fleet.sandbox.run(&format!("kill -{signal} {}", first.id()));
        Ended::of(first);
        fleet.api.delete(&fleet.path("leases/foresail"));
        finish_hook(&fleet);
        fleet.expect("--retry", "a=installed");
        assert_eq!(fleet.history("a"), "1:deployed");
    }
}

#[test]
fn a_shard_that_starts_early_does_not_dilute_the_prune_limit() {
    let fleet = Fleet::new();
    ["x", "y"].iter().for_each(|name| fleet.release(name, ""));
    fleet.expect("", "x=installed y=installed");
    // Until then, they might be from a later commit.
    std::thread::sleep(std::time::Duration::from_secs(7));
    ["x", "y"].iter().for_each(|name| fleet.remove(&format!("cluster/{name}.yaml")));
    ["a", "b", "c", "d", "e", "f", "g", "h", "ij", "klm"].iter().for_each(|name| fleet.release(name, ""));
    fleet.run("--shard 1/2 --prune").says("installed");
    fleet.run("--shard 0/2 --prune").says("2 of 2 releases");
}

#[test]
fn a_clone_without_its_submodule_prunes_nothing() {
    let fleet = Fleet::new();
    let sandbox = &fleet.sandbox;
    let release = helm_release("a", "app", "").replace("NS", &fleet.namespace);
    fleet.kustomization("apps", "");
    sandbox.commit("module", &[("a.yaml", &release)]);
    sandbox.commit("repo", &[]);
    sandbox.run("git -C repo -c protocol.file.allow=always submodule add -q ../module apps");
    sandbox.commit("repo", &[]);
    let git = sandbox.serve_git();
    let run = |flags: &str| {
        let line = format!("foresail reconcile cluster --url {}/repo --format json --prune {flags}", git.url());
        Ended::from(sandbox.command(&line).output().unwrap())
    };
    run("--recurse-submodules").is("a=installed");
    assert_eq!(run("").says("--recurse-submodules").code, Some(1));
    assert!(fleet.has("configmaps/a"));
}
