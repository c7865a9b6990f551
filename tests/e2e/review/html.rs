use serde_json::{Value, json};

use super::scene::{CART, DATABASE, Scene};
use crate::rig::browser::Browser;

const PLANTED: &str =
    "</td></table></details><script>window.planted = 1</script><img src=x onerror='window.planted = 1'>";

fn shown(browser: &mut Browser) -> Value {
    browser.evaluate("[...document.querySelectorAll('.entry')].filter(e => e.checkVisibility()).map(e => e.querySelector('b').textContent)")
}

#[test]
fn the_report_works_in_a_browser() {
    let scene = Scene::new();
    scene.push("topic", CART, "1.8.2", "1.9.0");
    scene.push("topic", CART, "DATABASE_HOST: orders-db", &format!("DATABASE_HOST: \"{PLANTED}\""));
    scene.push("topic", DATABASE, "20Gi", "50Gi");
    scene.review("--no-comment --output ../reports").ends(0, "risky");
    let browser = &mut Browser::open(&scene.sandbox, "reports/report.html");
    let both = json!(["shop/orders-db", "shop/cart"]);
    assert_eq!(shown(browser), both);

    let row = "(row => [row.cells[0].getBoundingClientRect().right <= row.cells[1].getBoundingClientRect().left, ...[...row.querySelectorAll('del, ins')].map(e => e.textContent)])";
    assert_eq!(
        browser.evaluate(&format!("{row}(document.querySelector('del').closest('tr'))")),
        json!([true, "20Gi", "50Gi"])
    );

    browser.press("/ 1 . 9 . 0");
    assert_eq!(shown(browser), json!(["shop/cart"]));
    browser.press("Escape / Tab ArrowDown ArrowDown");
    assert_eq!((browser.evaluate("cluster.value"), shown(browser)), (json!("clusters/staging"), json!(["shop/cart"])));
    assert_eq!(browser.evaluate("document.querySelector('.alert').checkVisibility()"), false);
    browser.press("Escape Tab ArrowDown");
    assert_eq!(
        (browser.evaluate("effect.value"), shown(browser)),
        (json!("immutable-field"), json!(["shop/orders-db"]))
    );
    browser.press("Escape");
    assert_eq!(shown(browser), both);

    let open = "[...document.querySelectorAll('.entry')].map(e => e.open)";
    browser.press("/ Enter j Enter");
    assert_eq!(browser.evaluate(open), json!([true, false]));
    browser.press("k Enter");
    assert_eq!(browser.evaluate(open), json!([false, false]));
    browser.press("e");
    assert_eq!(browser.evaluate(open), json!([true, true]));

    let background = "getComputedStyle(document.body).backgroundColor";
    browser
        .call("Emulation.setEmulatedMedia", json!({"features": [{"name": "prefers-color-scheme", "value": "dark"}]}));
    assert_eq!(browser.evaluate(background), "rgb(13, 17, 23)");
    browser.press("t");
    assert_eq!(browser.evaluate(background), "rgb(255, 255, 255)");

    browser.call(
        "Emulation.setDeviceMetricsOverride",
        json!({"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": false}),
    );
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true);

    assert!(browser.evaluate("document.body.innerText").as_str().unwrap().contains(PLANTED));
    assert_eq!(
        browser.evaluate("[window.planted, document.images.length, document.scripts.length]"),
        json!([null, 0, 1])
    );
    let count = |method: &str| browser.events.iter().filter(|event| event["method"] == method).count();
    assert_eq!(["Network.requestWillBeSent", "Runtime.exceptionThrown", "Log.entryAdded"].map(count), [1, 0, 0]);
}
