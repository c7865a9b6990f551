//! The HTML report, in Chromium.

use serde_json::{Value, json};

use super::scene::{CART, DATABASE, Scene, project};
use crate::rig::browser::Browser;
use crate::rig::{Sandbox, assert_has, stdout};

const PLANTED: &str = "</details></script><script>window.planted = 1</script><img src=x onerror='window.planted = 1'>";
const DEPLOYMENT: &str = "#/clusters/prod/shop/app-10/Deployment_shop/app-10";

/// Makes `report.html` of the demo, with `both` files on both sides, and `edits` (a file, old, new) on the new one.
fn report(both: &[(&str, &str)], edits: &[(&str, &str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for side in ["old", "new"] {
        stdout(sandbox.command("cp -r").arg(project().join("fixtures/demo/before")).arg(side));
        for (file, more) in both {
            let text = std::fs::read_to_string(sandbox.path(side).join(file)).unwrap_or_default();
            sandbox.write(&format!("{side}/{file}"), &(text + more));
        }
    }
    for (file, old, new) in edits {
        let file = format!("new/{file}");
        let text = sandbox.read(&file);
        assert_has(&text, old);
        sandbox.write(&file, &text.replace(old, new));
    }
    let output = sandbox.command("foresail diff --repo new --base-dir old --format html").output().unwrap();
    assert!(!output.stdout.is_empty(), "{output:?}");
    sandbox.write("report.html", &String::from_utf8(output.stdout).unwrap());
    sandbox
}

/// A new version of the chart of 30 releases changes their selector, and prod's database grows.
fn bump() -> Sandbox {
    let cart = std::fs::read_to_string(project().join("fixtures/demo/before").join(CART)).unwrap();
    let releases: String = (10..38).map(|n| format!("---\n{}", cart.replace("cart", &format!("app-{n}")))).collect();
    let notes = "3.0.0\nannotations:\n  artifacthub.io/changes: '- Mind the gap'";
    report(
        &[(CART, &releases)],
        &[
            ("charts/web/Chart.yaml", "2.3.0", notes),
            ("charts/web/templates/_helpers.tpl", "io/name", "io/instance"),
            (DATABASE, "20Gi", "50Gi"),
        ],
    )
}

/// One line changes in the middle of a long text, and every line of a longer one.
fn long_texts() -> Sandbox {
    let text = |line: fn(usize) -> String, lines| (0..lines).map(|n| format!("    {}\n", line(n))).collect::<String>();
    let (few, many) = (text(|n| format!("line {n}."), 40), text(|n| format!("row {n} is old"), 700));
    let map = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: texts, namespace: shop}\ndata:\n";
    report(
        &[(CART, &format!("{map}  few: |\n{few}  many: |\n{many}"))],
        &[(CART, "line 20.", "line twenty."), (CART, "is old", "is new")],
    )
}

/// The text of each element that `selector` finds and that is shown.
fn shown(browser: &mut Browser, selector: &str) -> Vec<String> {
    let all = format!("[...document.querySelectorAll({})]", json!(selector));
    serde_json::from_value(browser.evaluate(&format!("{all}.filter(e => e.checkVisibility()).map(e => e.textContent)")))
        .unwrap()
}

fn releases(browser: &mut Browser) -> Vec<String> {
    shown(browser, ".entry > summary > b")
}

fn findings(browser: &mut Browser) -> Vec<String> {
    shown(browser, ".alert > .tag")
}

/// The text of the element that has the focus, which must be in the window and not under the search bar.
#[track_caller]
fn focused(browser: &mut Browser) -> String {
    let text = browser.evaluate("document.activeElement.textContent");
    let is_seen = "(r => document.activeElement.contains(document.elementFromPoint(r.x + 9, r.y + 9)))(document.activeElement.getBoundingClientRect())";
    assert_eq!(browser.evaluate(is_seen), true, "{text}");
    text.as_str().unwrap().to_owned()
}

fn search(browser: &mut Browser, words: &str) {
    browser.press("Escape /");
    browser.call("Input.insertText", json!({"text": words}));
}

/// It asked for nothing but itself, and the console is empty.
#[track_caller]
fn assert_quiet(browser: &Browser) {
    let events = |method: &str| browser.events.iter().filter(|event| event["method"] == method).collect::<Vec<_>>();
    assert_eq!(events("Network.requestWillBeSent").len(), 1);
    assert_eq!([events("Runtime.exceptionThrown"), events("Log.entryAdded")].concat(), Vec::<&Value>::new());
}

#[test]
fn the_first_screen_says_what_was_edited_and_why_it_fails() {
    let sandbox = bump();
    let browser = &mut Browser::open(&sandbox, "report.html");
    let above_the_fold = "[...document.querySelectorAll('h1, li > p')].filter(e => e.getBoundingClientRect().bottom <= innerHeight).map(e => e.textContent).join()";
    let screen = browser.evaluate(above_the_fold);
    let screen = screen.as_str().unwrap();
    for part in ["31 will fail", "web 2.3.0 → 3.0.0 changes 30 releases", "charts/web/Chart.yaml:4", "io/instance"] {
        assert_has(screen, part);
    }
    assert_eq!(screen.matches("spec.selector").count(), 1, "{screen}");

    browser.resize(360, 720);
    assert_has(browser.evaluate(above_the_fold).as_str().unwrap(), "web 2.3.0 → 3.0.0");
    browser.press("e");
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true);
    assert_quiet(browser);
}

#[test]
fn a_finding_and_its_diff_lead_to_each_other() {
    let sandbox = bump();
    let browser = &mut Browser::open(&sandbox, "report.html");
    let dead = "[...document.querySelectorAll('a[href^=\"#\"]')].map(a => a.hash).filter(to => document.querySelectorAll(`[id='${to.slice(1)}']`).length != 1)";
    assert_eq!(browser.evaluate(dead), json!([]));

    browser.click(&format!(".alert a[href='{DEPLOYMENT}']"));
    assert_has(&focused(browser), "Deployment shop/app-10");
    assert_has(&shown(browser, ":target + .diff .ins").concat(), "app.kubernetes.io/instance: app-10");
    browser.click(":target > .tag");
    assert_has(&focused(browser), "spec.selector");

    browser.click(":target .narrow");
    assert_eq!((releases(browser).len(), shown(browser, "#shown")), (30, vec!["30 of 31".to_owned()]));
    browser.click("#clear");
    assert_eq!(releases(browser).len(), 31);

    search(browser, "50Gi");
    browser.evaluate(&format!("location.hash = '{DEPLOYMENT}'"));
    assert_has(&focused(browser), "Deployment shop/app-10");
    assert_quiet(browser);

    for (address, title) in [(DEPLOYMENT, "Deployment shop/app-10"), ("#/clusters/prod/shop/app-37", "shop/app-37")] {
        let colleague = &mut Browser::open(&sandbox, &format!("report.html{address}"));
        assert_has(&focused(colleague), title);
        assert_eq!(shown(colleague, ".entry[open]").len(), 1);
    }
}

#[test]
fn one_search_finds_releases_with_their_findings() {
    let sandbox = bump();
    let browser = &mut Browser::open(&sandbox, "report.html");
    // A word of a diff, and one of a finding.
    for word in ["requests", "cascade=ORPHAN"] {
        search(browser, word);
        assert_eq!(releases(browser), ["shop/orders-db"]);
        assert_eq!(findings(browser), ["immutable-field"]);
        assert_eq!((shown(browser, ".cause").len(), shown(browser, ".entry[open]").len()), (1, 1));
        assert_ne!(browser.evaluate("CSS.highlights.get('found').size"), 0);
    }
    // The findings name this release, and hold for 29 others.
    search(browser, "app-10");
    assert_eq!(releases(browser), ["shop/app-10"]);
    assert_eq!(findings(browser), ["immutable-field", "major-upgrade"]);

    search(browser, "mind gap");
    assert_has(&shown(browser, ".chart pre").concat(), "Mind the gap");
    assert!(shown(browser, "#nothing").is_empty());
    search(browser, "nowhere");
    assert_eq!(shown(browser, "section, #nothing"), ["Nothing matches."]);
    browser.press("Escape");
    assert_eq!((releases(browser).len(), shown(browser, ".entry[open]").len()), (31, 0));

    browser.press("c ArrowDown ArrowDown");
    assert_eq!(browser.evaluate("cluster.value"), "clusters/staging");
    assert_eq!((releases(browser).len(), findings(browser).len(), shown(browser, ".chart").len()), (30, 2, 1));
    browser.press("Escape r ArrowDown ArrowDown");
    assert_eq!((releases(browser).len(), findings(browser)), (30, vec!["major-upgrade".to_owned()]));
    assert_quiet(browser);
}

#[test]
fn the_keys_reach_what_the_mouse_does() {
    let sandbox = bump();
    let browser = &mut Browser::open(&sandbox, "report.html");
    for stop in shown(browser, "li, .chart > summary") {
        browser.press("j");
        assert_eq!(focused(browser), stop);
    }
    browser.press("Enter");
    assert_has(&shown(browser, ".chart pre").concat(), "Mind the gap");

    search(browser, "cascade");
    browser.press("Enter j Enter");
    assert_has(&focused(browser), "StatefulSet shop/orders-db");
    browser.press("Enter");
    assert_has(&focused(browser), "--cascade=orphan");
    browser.press("j Tab j");
    assert_has(&focused(browser), "values");
    browser.press("k Enter");
    assert!(shown(browser, ".entry[open]").is_empty());

    browser.press("Escape e");
    assert_eq!(shown(browser, ".entry[open]").len(), 31);
    browser.press("e");
    assert!(shown(browser, "[open]").is_empty());

    let background = "getComputedStyle(document.body).backgroundColor";
    browser.prefer("dark");
    assert_eq!(browser.evaluate(background), "rgb(13, 17, 23)");
    browser.press("t");
    assert_eq!(browser.evaluate(background), "rgb(255, 255, 255)");
    assert_quiet(browser);
}

#[test]
fn folds_open_and_a_phone_gets_one_column() {
    let sandbox = long_texts();
    let browser = &mut Browser::open(&sandbox, "report.html");
    assert_eq!(shown(browser, ".pair:has(+ .same) :is(del, ins)"), ["20.", "twenty."]);
    let text = |browser: &mut Browser| shown(browser, ".diff").concat();
    assert!(["line 3.", "line 39.", "row 699"].iter().all(|folded| !text(browser).contains(folded)));
    browser.click(".unfold");
    assert_has(&focused(browser), "line 3.");
    browser.press("j Enter");
    assert_has(&focused(browser), "line 39.");
    browser.press("j Enter");
    assert_has(&text(browser), "row 699 is new");
    assert!(shown(browser, ".diff button").is_empty());

    let sides = "(([a, b]) => [a.right <= b.left && a.top == b.top, a.bottom <= b.top && a.left == b.left])(['.del', '.ins'].map(side => document.querySelector(side).getBoundingClientRect()))";
    assert_eq!(browser.evaluate(sides), json!([true, false]));
    browser.resize(360, 720);
    assert_eq!(browser.evaluate(sides), json!([false, true]));
    assert_quiet(browser);
}

#[test]
fn what_a_pull_request_says_stays_text() {
    let scene = Scene::new();
    scene.push("topic", CART, "DATABASE_HOST: orders-db", &format!("DATABASE_HOST: \"{PLANTED}\""));
    scene.push("topic", DATABASE, "20Gi", "50Gi");
    scene.review("--no-comment --output ../reports");
    let browser = &mut Browser::open(&scene.sandbox, "reports/report.html");
    assert_has(&shown(browser, ".ins").concat(), PLANTED);
    search(browser, PLANTED);
    assert_eq!(releases(browser), ["shop/cart"]);
    let planted = "[window.planted, document.images.length, document.scripts.length]";
    assert_eq!(browser.evaluate(planted), json!([null, 0, 1]));
    assert_quiet(browser);
    assert_eq!(browser.barriers(), json!([]));
}

#[test]
fn axe_finds_nothing_serious() {
    let sandbox = bump();
    let browser = &mut Browser::open(&sandbox, &format!("report.html{DEPLOYMENT}"));
    browser.click(".chart > summary");
    for (width, scheme) in [(1280, "light"), (1280, "dark"), (360, "light"), (360, "dark")] {
        browser.resize(width, 720);
        browser.prefer(scheme);
        assert_eq!(browser.barriers(), json!([]), "{width} {scheme}");
    }
    search(browser, "nowhere");
    assert_eq!(browser.barriers(), json!([]));

    browser.evaluate("search.removeAttribute('aria-label'), search.removeAttribute('placeholder')");
    assert_eq!(browser.barriers()[0][0], "label");
}
