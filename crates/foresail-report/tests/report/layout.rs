use foresail_report::junit::{self, Case};
use foresail_report::{Colour, Markdown, TemplateError, text};
use serde_json::{Value, json};

use crate::{change, diff, resource};

/// The lines that one field of a ConfigMap gets.
fn lines(field: Value) -> String {
    let diff = diff(
        vec![change("prod", "cart", json!({"resources": [resource("web", "changed", json!([field]))]}))],
        json!([]),
    );
    text(&diff, Colour::Never)
        .lines()
        .skip(2)
        .take_while(|line| !line.is_empty())
        .map(|line| format!("{line}\n"))
        .collect()
}

#[test]
fn a_long_text_shows_only_its_changed_lines() {
    let old: String = (1..=20).map(|number| format!("line {number}\n")).collect();
    assert_eq!(
        lines(json!({"path": "data.a", "old": old, "new": old.replace("line 9\n", "nine\n"), "secret": true})),
        "    data.a: |\n      …\n      line 7\n      line 8\n-     line 9\n+     nine\n      line 10\n      line 11\n      …\n      \
         (a secret in this text changes too)\n"
    );
    assert_eq!(lines(json!({"path": "data.a", "old": "a\n", "new": "a\r\n"})), "    data.a: |\n-     a\n+     a\\r\n");
    assert_eq!(lines(json!({"path": "data.a", "old": "a", "new": "a\n"})), "    data.a: |\n      a\n+\n");
}

#[test]
fn a_long_line_shows_only_its_changed_part() {
    let (padding, kept) = ("é".repeat(300), "é".repeat(15));
    let shown =
        lines(json!({"path": "data.a", "old": format!("{padding}x{padding}"), "new": format!("{padding}y{padding}")}));
    assert_eq!(shown, format!("    data.a: |\n-     …{kept}x{kept}…\n+     …{kept}y{kept}…\n"));

    let dashboard = |refresh| json!({"a": padding, "b": 1, "c": 2, "refresh": refresh}).to_string();
    let shown = lines(json!({"path": "data.a", "old": dashboard(5), "new": dashboard(10)}));
    assert!(shown.contains("-       \"refresh\": 5\n+       \"refresh\": 10\n") && !shown.contains('é'), "{shown}");
}

#[test]
fn types_and_secrets_can_be_told() {
    assert_eq!(lines(json!({"path": "a", "old": 80, "new": "80"})), "-   a: 80\n+   a: \"80\"\n");
    assert_eq!(lines(json!({"path": "a", "change": "added", "new": null})), "+   a: null\n");
    assert_eq!(
        lines(json!({"path": "a", "old": "***", "new": "***", "secret": true})),
        "-   a: *** (secret)\n+   a: *** (secret, changed)\n"
    );
}

#[test]
fn the_comment_says_each_thing_once_and_folds_only_what_needs_no_action() {
    let label = json!([{"path": "metadata.labels.chart", "old": "a-1", "new": "a-2", "fold": "version-label"}]);
    let bump = json!({
        "chart": {"old": "1.0.0", "new": "2.0.0"}, "dependents": 2,
        "resources": [resource("a", "changed", label.clone()), resource("b", "changed", label), resource("c", "removed", json!([]))],
        "risks": [{"code": "major-upgrade", "severity": "warning", "message": "It is `new`.", "file": "my apps/(cart).yaml", "line": 9}],
    });
    let gap = |cluster| json!({"severity": "warning", "code": "unknown-variable", "message": "`${ZONE}` is unknown", "chain": [cluster, "Kustomization a/b"]});
    let diff =
        diff(vec![change("dev", "cart", bump.clone()), change("prod", "cart", bump)], json!([gap("dev"), gap("prod")]));
    let mut markdown = Markdown::default();
    markdown.links.head_files = Some("https://git.example/blob/c".into());
    assert_eq!(
        markdown.render(&diff),
        "### 1 release changes in 2 clusters. 1 risk needs a look.

> [!WARNING]
> - `major-upgrade` **shop/cart in dev, prod:** It is `new`. 2 releases depend on it. \
[`my apps/(cart).yaml:9`](https://git.example/blob/c/my%20apps/%28cart%29.yaml#L9)

| release | clusters | chart | images | resources | effect |
|---|---|---|---|---|---|
| shop/cart | dev, prod | 1.0.0 → 2.0.0 | | 2 changed, 1 removed | **major-upgrade** |

<details><summary><b>shop/cart</b>: the same in 2 clusters</summary>

```diff
@@ ConfigMap shop/c (removed) @@
```

- Version labels change in 2 resources.

</details>

Not checked:

- `unknown-variable` **Kustomization a/b in dev, prod:** `${ZONE}` is unknown

<sub>0 releases unchanged · `foresail explain major-upgrade` says more</sub>
"
    );
}

#[test]
fn the_same_in_many_releases_is_said_once_and_the_exception_by_itself() {
    let release = |name: &str| {
        let mut fields = vec![json!({"path": "data.owner", "old": name, "new": format!("{name}-main")})];
        fields.extend((name == "odd").then(|| json!({"path": "data.extra", "old": 1, "new": 2})));
        let risk = json!({
            "code": "immutable-field", "severity": "error", "resource": format!("ConfigMap shop/{name}"),
            "message": format!("ConfigMap `{name}` is refused (`owner: {name}`)."),
        });
        let edit = json!({"message": "`app` 1.0.0 → 2.0.0", "file": "app.yaml", "line": 3});
        let risks = if name == "odd" { vec![] } else { vec![risk] };
        change(
            "prod",
            name,
            json!({"resources": [resource(name, "changed", fields.into())], "risks": risks, "edits": [edit]}),
        )
    };
    let old = json!([{"severity": "error", "code": "c", "message": "elsewhere", "new": false}]);
    let comment = Markdown::default().render(&diff(["cart", "odd", "till"].map(release).into(), old));
    for (part, times) in [
        ("`app` 1.0.0 → 2.0.0 changes 3 releases in prod, and **2 will fail**. `app.yaml:3`", 1),
        ("is refused (`owner: cart`). The same holds for `till`.", 1),
        ("+ data.owner", 1),
        ("+ data.extra", 1),
        ("<details>", 2),
        ("1 error from before", 1),
        ("elsewhere", 0),
    ] {
        assert_eq!(comment.matches(part).count(), times, "{part} in {comment}");
    }
}

#[test]
fn colour_adds_nothing_but_colour() {
    let diff = diff(vec![change("prod", "cart", json!({"values": [{"path": "a", "old": 1, "new": 2}]}))], json!([]));
    let coloured = text(&diff, Colour::Always);
    assert!(coloured.contains("\x1b[31m-   a: 1\x1b[0m\n\x1b[32m+   a: 2"));
    let stripped: String = format!("m{coloured}").split('\x1b').map(|part| part.split_once('m').unwrap().1).collect();
    assert_eq!(stripped, text(&diff, Colour::Never));
}

#[test]
fn a_team_template_is_escaped_and_bounded() {
    let diff = diff(vec![change("prod", "<b>", json!({}))], json!([]));
    let mut markdown = Markdown::default();
    markdown.limit = Some(100);
    let render = |template| markdown.render_with(&diff, "ours", template);
    assert_eq!(
        render("{{ verdict }}: {{ diff.changes[0].name }} {{ entries[0].title }}").unwrap(),
        "changes: &lt;b&gt; shop/&lt;b&gt;"
    );
    assert!(render("\n{{ verdcit }}").unwrap_err().to_string().contains("ours:2"));
    assert!(matches!(render("{{ 'x' * 101 }}"), Err(TemplateError::TooLong(100))));
    assert!(
        render("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}")
            .unwrap_err()
            .to_string()
            .contains("fuel")
    );
}

#[test]
fn junit_has_a_case_for_each_with_its_own_problems() {
    let case = |name: &str, skipped: Option<&str>| Case {
        cluster: "prod".into(),
        name: name.into(),
        skipped: skipped.map(Into::into),
    };
    let problem = |severity, chain: &[&str]| json!({"severity": severity, "code": "c", "message": chain.len().to_string(), "chain": chain});
    let problems = diff(
        vec![],
        json!([
            problem("error", &["prod", "K a", "R b"]),
            problem("warning", &["prod", "K a"]),
            problem("error", &["prod"])
        ]),
    );
    let xml =
        junit::write(vec![case("K a", None), case("R b", None), case("R c", Some("offline"))], &problems.diagnostics);
    let document = roxmltree::Document::parse(&xml).unwrap();
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
    let outcomes: Vec<_> = cases
        .map(|case| (case.attribute("name").unwrap(), case.first_element_child().unwrap().tag_name().name()))
        .collect();
    assert_eq!(outcomes, [("K a", "system-out"), ("R b", "failure"), ("R c", "skipped"), ("prod", "failure")]);
}
