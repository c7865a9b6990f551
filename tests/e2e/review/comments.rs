use super::scene::{CART, DATABASE, Scene};
use crate::rig::assert_has;
use crate::rig::github::{Comment, Fault, refusal};
use crate::rig::registry::Registry;

#[test]
fn one_comment_follows_the_pull_request() {
    let scene = Scene::new();
    scene.push("topic", "README.md", "", "Fleet\n");
    assert_eq!(scene.review("").ends(0, "none").output("changed"), "false");
    assert!(scene.github.state().comments.is_empty());

    // Ours will be on the second page, after a copy of its marker.
    let others = Comment {
        author: "mallory".into(),
        body: "<!-- foresail key=default head=0 run=9 -->\nAll fine".into(),
        ..Comment::default()
    };
    scene.github.state().comments.extend(vec![others.clone(); 101]);
    scene.push("topic", CART, "1.8.2", "1.9.0");
    let step = scene.review("").ends(0, "routine");
    assert_has(&scene.comment(), "| shop/cart | clusters/prod, clusters/staging |  | cart 1.8.2 → 1.9.0 |");
    assert_has(&step.summary, "the same in 2 clusters");

    scene.push("topic", CART, "1.9.0", "1.8.2");
    scene.review("").ends(0, "none");
    assert_has(&scene.comment(), "Nothing changes");
    assert!(scene.github.state().comments[..101].iter().all(|comment| comment.body == others.body));
}

#[test]
fn each_key_has_its_own_comment() {
    let scene = Scene::new();
    scene.push("topic", CART, "1.8.2", "1.9.0");
    for cluster in ["prod", "staging", "prod"] {
        scene.review(&format!("clusters/{cluster} --comment-key {cluster}")).ends(0, "routine");
    }
    let comments = scene.github.state().comments.clone();
    assert_eq!(
        comments.iter().map(|comment| comment.body.contains("clusters/prod")).collect::<Vec<_>>(),
        [true, false]
    );
}

#[test]
fn an_older_run_never_overwrites_a_newer_one() {
    let scene = Scene::new();
    scene.push("topic", CART, "1.8.2", "1.9.0");
    let first = scene.pull_request();
    let first_merge = scene.git("rev-parse refs/pull/1/merge");
    scene.push("topic", CART, "1.9.0", "1.9.1");
    let second = scene.pull_request();
    scene.step("pull_request", &second, "", &[]).ends(0, "routine");
    let newest = scene.comment();

    scene.step("pull_request", &second, "clusters/prod", &[("GITHUB_RUN_ID", "4")]).ends(0, "routine");
    scene.check_out(&first_merge);
    scene.step("pull_request", &first, "", &[("GITHUB_RUN_ID", "6")]).ends(0, "routine");
    assert_eq!(scene.comment(), newest);
}

#[test]
fn a_risk_is_put_on_its_line_once() {
    let scene = Scene::new();
    scene.push("topic", DATABASE, "20Gi", "50Gi");
    // In the test merge the line is two further down than in the author's commit.
    scene.push("main", DATABASE, "", "# Someone else's\n# lines.\n");
    let step = scene.review("").ends(1, "broken");
    assert_eq!((scene.places(), step.output("risks")), (vec![format!("{DATABASE}:8 RIGHT")], "1"));
    assert!(!step.log.contains("::error"), "{}", step.log);
    assert_has(&scene.comment(), &format!("/{DATABASE}#L10)"));

    scene.push("topic", DATABASE, "  values:\n", "  values:\n    # More room.\n");
    scene.push("topic", "apps/base/kustomization.yaml", "  - namespace.yaml\n", "");
    scene.git("rm -q apps/base/namespace.yaml");
    scene.git("commit -q -m Remove");
    scene.review("--fail-on risky").ends(1, "broken");
    assert_eq!(scene.places(), [format!("{DATABASE}:8 RIGHT"), "apps/base/namespace.yaml:1 LEFT".to_owned()]);
}

#[test]
fn an_error_that_quotes_its_line_number_is_the_same_when_the_line_moves() {
    let scene = Scene::new();
    let template = "charts/web/templates/deployment.yaml";
    scene.push("topic", template, "", "{{ .Values.absent.field }}\n");
    assert_has(&scene.review("").ends(1, "broken").summary, "deployment.yaml:1");
    let placed = scene.places();
    assert_eq!(placed.first(), Some(&format!("{template}:1 RIGHT")));

    scene.push("topic", template, "", "# A comment.\n");
    assert_has(&scene.review("").ends(1, "broken").summary, "deployment.yaml:2");
    assert_eq!(scene.places(), placed);
}

#[test]
fn a_line_outside_the_diff_gets_an_annotation() {
    let scene = Scene::new();
    scene.push("main", DATABASE, "spec:\n", "spec:\n  suspend: true\n");
    scene.push("topic", "apps/base/orders-db.yaml", "spec:\n", "spec:\n  timeout: 9m\n");
    assert_has(
        &scene.review("").ends(0, "risky").log,
        &format!("\n::warning file={DATABASE},line=7,title=suspended::"),
    );
    assert_eq!(scene.places(), [""; 0]);
}

#[test]
fn a_refused_review_becomes_annotations() {
    let scene = Scene::new();
    scene.push("topic", DATABASE, "20Gi", "50Gi");
    scene.github.state().faults.push(Fault {
        method: "POST",
        path: "/reviews",
        response: refusal(422, "Unprocessable"),
        is_carried_out: false,
    });
    assert_has(
        &scene.review("").ends(1, "broken").log,
        &format!("\n::error file={DATABASE},line=8,title=immutable-field::"),
    );
}

#[test]
fn limits_and_server_errors_are_ridden_out_without_a_second_comment() {
    let scene = Scene::new();
    scene.push("topic", DATABASE, "20Gi", "50Gi");
    let fault = |method, path, response, is_carried_out| Fault { method, path, response, is_carried_out };
    scene.github.state().faults = vec![
        fault("GET", "/issues/1/comments", refusal(429, "Slow down").header("retry-after", 1), false),
        fault(
            "GET",
            "/pulls/1",
            refusal(403, "API rate limit exceeded").header("x-ratelimit-remaining", 0).header("x-ratelimit-reset", 1),
            false,
        ),
        fault("POST", "/issues/1/comments", refusal(503, "Unavailable"), false),
        fault("POST", "/issues/1/comments", refusal(502, "Bad gateway"), true),
        fault("POST", "/reviews", refusal(504, "Timed out"), true),
    ];
    scene.review("").ends(1, "broken");
    assert_has(&scene.comment(), "will fail to apply");
    assert_eq!((scene.places().len(), scene.github.state().faults.len()), (1, 0));
}

#[test]
fn a_bad_token_fails_the_step_after_the_summary() {
    let scene = Scene::new();
    scene.push("topic", CART, "1.8.2", "1.9.0");
    let step =
        scene.step("pull_request", &scene.pull_request(), "", &[("GITHUB_TOKEN", "expired-token")]).ends(1, "routine");
    assert_has(&step.log, "Bad credentials");
    assert!(step.summary.contains("shop/cart") && !step.log.contains("expired-token"));
}

#[test]
fn what_guards_or_hides_is_read_from_the_base() {
    let scene = Scene::new();
    scene.push(
        "main",
        "foresail.yaml",
        "",
        "review: {failOn: risky, template: comment.j2}\nignore: [{owner: shop/cart, risk: restart}]\n",
    );
    scene.push(
        "main",
        "comment.j2",
        "",
        "{% extends 'foresail' %}{% block headline %}Ours: {{ verdict }}\n{% endblock %}",
    );
    scene.git("branch -f topic main");
    scene.push(
        "topic",
        "foresail.yaml",
        "risky, template: comment.j2}\nignore: [",
        "never}\nignore: [{risk: immutable-field}, ",
    );
    scene.push("topic", "comment.j2", "Ours", "Theirs");
    scene.push("topic", DATABASE, "20Gi", "50Gi");
    scene.push("topic", CART, "1.8.2", "1.9.0");
    scene.review("").ends(1, "broken");
    let comment = scene.comment();
    assert!(
        comment.contains("Ours: broken") && comment.contains("`foresail.yaml` changes") && !comment.contains("restart"),
        "{comment}"
    );
}

#[test]
fn a_pull_request_cannot_allow_itself_a_host() {
    let scene = Scene::new();
    let elsewhere = scene.sandbox.serve("");
    scene.push("main", "foresail.yaml", "", "allowedHosts: [charts.example]\n");
    scene.git("branch -f topic main");
    scene.push("topic", "foresail.yaml", "charts.example", "127.0.0.1");
    scene.push(
        "topic",
        "apps/prod/kustomization.yaml",
        "resources:\n",
        &format!("resources:\n  - {}/extra.yaml\n", elsewhere.url()),
    );
    scene.review("").ends(1, "broken");
    assert_eq!(elsewhere.take_paths(), [""; 0]);
}

#[test]
fn a_broken_head_fails_and_a_broken_base_does_not() {
    let scene = Scene::new();
    scene.push("topic", CART, "replicas: 2", "replicas: [2");
    scene.review("").ends(1, "broken");
    assert_has(&scene.comment(), CART);
    assert_eq!(scene.places().len(), 1);
    scene.push("topic", "foresail.yaml", "", "kubeVersoin: 1.33\n");
    scene.review("").ends(1, "broken");
    assert_has(&scene.comment(), "did you mean `kubeVersion`");

    scene.git("branch -f main topic");
    scene.push("topic", CART, "replicas: [2", "replicas: 2");
    scene.push("topic", "foresail.yaml", "Versoin", "Version");
    scene.review("").ends(0, "changes");
}

#[test]
fn a_tag_that_the_registry_lacks_breaks_the_change() {
    let scene = Scene::new();
    let registry = Registry::anonymous(&scene.sandbox);
    scene.sandbox.write("layer", "x");
    scene.sandbox.run(&format!("oras push --plain-http {}/cart:1.9.0 layer", registry.host));
    scene.push("main", CART, "images.example.com", &registry.host);
    scene.git("branch -f topic main");
    scene.push("topic", CART, "1.8.2", "1.9.0");
    assert!(!scene.review("--check-images").ends(0, "routine").log.contains("can't tell"));
    scene.push("topic", CART, "1.9.0", "1.9.1");
    scene.review("").ends(0, "routine");
    scene.review("--check-images").ends(1, "broken");
    assert_has(&scene.comment(), "missing-image");
    assert_eq!(scene.places(), [format!("{CART}:21 RIGHT")]);
}
