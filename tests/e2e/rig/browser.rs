//! Headless Chromium, driven over its debugging pipe. No host name resolves in it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::Sandbox;

pub(crate) struct Browser {
    process: Child,
    output: BufReader<ChildStdout>,
    session: Value,
    calls: u64,
    /// All that it has told unasked.
    pub(crate) events: Vec<Value>,
}

impl Browser {
    /// Opens a file of the sandbox, in a laptop's window. A fragment may follow its name.
    pub(crate) fn open(sandbox: &Sandbox, file: &str) -> Self {
        let flags = "--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --disable-background-networking --no-first-run";
        let script = format!(
            "exec chromium {flags} '--host-resolver-rules=MAP * ~NOTFOUND' --remote-debugging-pipe 3<&0 4>&1 </dev/null >/dev/null"
        );
        let mut command = sandbox.command("sh -c");
        let mut process =
            command.arg(script).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, output, session: Value::Null, calls: 0, events: Vec::new() };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        browser.session =
            browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}))["sessionId"].take();
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.resize(1280, 720);
        browser.call("Page.navigate", json!({"url": format!("file://{}", sandbox.path(file).display())}));
        while browser.evaluate_now("location.protocol + document.readyState") != "file:complete" {}
        browser
    }

    pub(crate) fn resize(&mut self, width: u32, height: u32) {
        let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", metrics);
    }

    /// Sets the system's colour scheme, `light` or `dark`.
    pub(crate) fn prefer(&mut self, scheme: &str) {
        self.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    pub(crate) fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.calls += 1;
        let mut message = json!({"id": self.calls, "method": method, "params": parameters});
        if !self.session.is_null() {
            message["sessionId"] = self.session.clone();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{message}\0").expect("chromium should run");
        loop {
            let mut bytes = Vec::new();
            self.output.read_until(0, &mut bytes).unwrap();
            let mut reply: Value =
                serde_json::from_slice(bytes.strip_suffix(b"\0").expect("chromium should answer")).unwrap();
            if reply["id"] == self.calls {
                assert!(reply["error"].is_null(), "{method}: {reply}");
                return reply["result"].take();
            }
            self.events.push(reply);
        }
    }

    /// The value of `expression`, once the page has answered what was done to it.
    pub(crate) fn evaluate(&mut self, expression: &str) -> Value {
        // An event, an observer and what they lay out each take a frame.
        self.evaluate_now("(async () => { for (const _ of [1, 2, 3, 4]) await new Promise(requestAnimationFrame) })()");
        self.evaluate_now(expression)
    }

    fn evaluate_now(&mut self, expression: &str) -> Value {
        let parameters = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        let mut reply = self.call("Runtime.evaluate", parameters);
        assert!(reply["exceptionDetails"].is_null(), "{expression}: {reply}");
        reply["result"]["value"].take()
    }

    /// What axe-core, from the file that `FORESAIL_AXE` names, finds serious or critical in the page as it is now.
    pub(crate) fn barriers(&mut self) -> Value {
        if self.evaluate("typeof axe") == "undefined" {
            let path = std::env::var_os("FORESAIL_AXE")
                .expect("FORESAIL_AXE should name axe-core/axe.min.js in what .ci/install-page-tools gets");
            self.evaluate_now(&(std::fs::read_to_string(path).unwrap() + ";null"));
        }
        self.evaluate_now(
            "axe.run().then(({violations}) => violations.filter(({impact}) => ['serious', 'critical'].includes(impact))
                .map(({id, nodes: [first]}) => [id, first.html, first.failureSummary]))",
        )
    }

    /// Clicks the middle of the first element that `selector` finds.
    pub(crate) fn click(&mut self, selector: &str) {
        let element = format!("document.querySelector({})", json!(selector));
        self.evaluate(&format!("{element}.scrollIntoView({{block: 'center'}})"));
        let at =
            self.evaluate(&format!("(r => [r.x + r.width / 2, r.y + r.height / 2])({element}.getClientRects()[0])"));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": at[0], "y": at[1], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// Presses keys, whose names are separated by spaces.
    pub(crate) fn press(&mut self, keys: &str) {
        for key in keys.split(' ') {
            let (text, code) = match key {
                "Enter" => ("\r", 13),
                "Escape" => ("", 27),
                "Tab" => ("", 9),
                "ArrowDown" => ("", 40),
                _ => (key, 0),
            };
            self.call(
                "Input.dispatchKeyEvent",
                json!({"type": "keyDown", "key": key, "text": text, "windowsVirtualKeyCode": code}),
            );
            self.call("Input.dispatchKeyEvent", json!({"type": "keyUp", "key": key, "windowsVirtualKeyCode": code}));
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // It ends, with its helpers, when its pipe closes.
        drop(self.process.stdin.take());
        _ = self.process.wait();
    }
}
