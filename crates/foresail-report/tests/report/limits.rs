use foresail_diff::Diff;
use foresail_report::Markdown;
use serde_json::json;

use crate::{change, diff, resource};

/// Releases with `lines` changed fields each, of which the first `risky` have a risk of their own.
fn fleet(releases: usize, lines: usize, risky: usize) -> Diff {
    let one = |number: usize| {
        let fields: Vec<_> = (0..lines)
            .map(|line| json!({"path": format!("data.k{line}"), "old": "ä", "new": format!("ö{number}")}))
            .collect();
        let risk = json!({"code": "data-loss", "severity": "warning", "message": format!("Claim {number} will be deleted, and all its data with it.")});
        let risks = Vec::from_iter((number < risky).then_some(risk));
        change(
            "prod",
            &format!("app-{number:04}"),
            json!({"resources": [resource("web", "changed", fields.into())], "risks": risks}),
        )
    };
    diff((0..releases).map(one).collect(), json!([]))
}

fn within(limit: usize, diff: &Diff) -> String {
    let mut markdown = Markdown::default();
    (markdown.limit, markdown.links.full_report) = (Some(limit), Some("https://git.example/run".into()));
    let text = markdown.render(diff);
    assert!(text.len() <= limit, "{} > {limit}", text.len());
    assert_eq!(text.matches("<details>").count(), text.matches("</details>").count());
    assert_eq!(text.matches("```diff\n").count(), text.matches("```\n").count());
    text
}

#[test]
fn nothing_is_cut_until_it_must_be() {
    let diff = fleet(5, 20, 1);
    let whole = within(usize::MAX, &diff);
    assert_eq!(within(whole.len(), &diff), whole);
    let cut = within(whole.len() - 1, &diff);
    assert_eq!(
        (
            cut.matches("<details>").count(),
            cut.matches("+ data.k19").count(),
            cut.split("<details>").next().unwrap().matches("shop/app-0004").count()
        ),
        (4, 4, 1)
    );
    assert!(cut.contains("[the full report](https://git.example/run)"));
}

#[test]
fn one_vast_section_does_not_crowd_out_the_others() {
    let mut diff = fleet(3, 1, 1);
    diff.changes[0] = fleet(1, 1000, 1).changes.remove(0);
    let text = within(4000, &diff);
    assert!(text.matches("<details>").count() == 2 && text.contains("Claim 0 "), "{text}");
}

#[test]
fn risks_outlast_rows() {
    let text = within(65_000, &fleet(2000, 2, 400));
    assert_eq!(text.matches("will be deleted").count(), 400);
    assert!(
        text.starts_with("### 2000 releases change in 1 cluster. 400 risks need a look.") && text.contains("<details>")
    );
}

#[test]
fn risks_that_cannot_all_be_spelled_out_are_all_named() {
    let diff = fleet(1000, 1, 1000);
    let text = within(65_000, &diff);
    assert!((0..1000).all(|number| text.contains(&format!("shop/app-{number:04}"))));
    assert!(within(1000, &diff).contains("`data-loss` × 999: shop/app-0001, "));
}

#[test]
fn the_verdict_and_the_worst_finding_stay_at_any_size() {
    let diff = fleet(30, 1, 30);
    for limit in (80..1200).step_by(37) {
        let text = within(limit, &diff);
        assert!(text.contains("Claim 0 will be") && text.contains("risk"), "{limit}: {text}");
    }
    assert_eq!(within(5, &diff), "risky");
}
