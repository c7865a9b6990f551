//! The demo repository on a GitHub stand-in, with a pull request from the branch `topic`.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::rig::Sandbox;
use crate::rig::github::{GitHub, LOGIN, Pull, REPOSITORY};
use crate::rig::registry::Registry;

pub(super) const CART: &str = "apps/base/cart.yaml";
pub(super) const STOREFRONT: &str = "apps/base/storefront.yaml";
pub(super) const DATABASE: &str = "apps/prod/orders-db.yaml";

pub(super) fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().to_owned()
}

pub(super) struct Scene {
    pub(super) github: GitHub,
    pub(super) sandbox: Sandbox,
}

/// What a step did.
#[derive(Debug)]
pub(super) struct Step {
    pub(super) status: i32,
    pub(super) log: String,
    pub(super) summary: String,
    outputs: String,
}

impl Step {
    #[track_caller]
    pub(super) fn output(&self, name: &str) -> &str {
        let found = self.outputs.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
        found.unwrap_or_else(|| panic!("no output `{name}`: {}", self.log))
    }

    #[track_caller]
    pub(super) fn ends(self, status: i32, verdict: &str) -> Self {
        assert_eq!((self.status, self.output("verdict")), (status, verdict), "{}", self.log);
        self
    }

    /// The names of what changes, each once.
    pub(super) fn changed(&self) -> Vec<String> {
        let diff: Value = serde_json::from_slice(&std::fs::read(self.output("json")).unwrap()).unwrap();
        let names =
            diff["changes"].as_array().unwrap().iter().map(|change| change["name"].as_str().unwrap().to_owned());
        names.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }
}

impl Scene {
    pub(super) fn new() -> Self {
        Self::of(|sandbox| {
            sandbox.write(&format!("{REPOSITORY}/.gitignore"), "");
            crate::rig::stdout(sandbox.command("cp -r").arg(project().join("fixtures/demo/before/.")).arg(REPOSITORY));
            sandbox.commit(REPOSITORY, &[]);
        })
    }

    /// `make` makes the repository, on the branch `main`.
    pub(super) fn of(make: impl FnOnce(&Sandbox)) -> Self {
        let sandbox = Sandbox::new();
        make(&sandbox);
        let scene = Self { github: GitHub::start(&sandbox), sandbox };
        scene.git("branch topic");
        scene.git("config uploadpack.allowAnySHA1InWant true");
        scene.github.state().pulls.push(Pull {
            head_repository: REPOSITORY.to_owned(),
            branch: "topic".to_owned(),
            ..Pull::default()
        });
        scene
    }

    pub(super) fn git(&self, line: &str) -> String {
        self.sandbox.run(&format!("git -C {REPOSITORY} {line}"))
    }

    /// Lets `images update` move the images of `cart` and `storefront`, which are then in `registry`.
    pub(super) fn automate_images(&self, registry: &Registry) {
        for file in [CART, STOREFRONT] {
            self.push("main", file, "images.example.com", &registry.host);
            self.push("main", file, "metadata:\n", "metadata:\n  annotations: {fluxcd.io/automated: \"true\"}\n");
        }
        self.sandbox.write("layer", "x");
        self.publish(registry, "cart:1.8.2");
        self.publish(registry, "storefront:0.0.1");
    }

    pub(super) fn publish(&self, registry: &Registry, image: &str) {
        self.sandbox.run(&format!("oras push --plain-http {}/{image} layer", registry.host));
    }

    /// Commits a replacement in one file. With nothing to replace, it goes at the start of the file, which may be new.
    pub(super) fn push(&self, branch: &str, file: &str, old: &str, new: &str) -> String {
        self.git(&format!("checkout -q {branch}"));
        let text = std::fs::read_to_string(self.sandbox.path(REPOSITORY).join(file)).unwrap_or_default();
        assert!(text.contains(old), "{file} lacks {old:?}");
        self.sandbox.commit(REPOSITORY, &[(file, &text.replacen(old, new, 1))])
    }

    /// Makes `work` what `actions/checkout` makes: one commit, with no history.
    pub(super) fn check_out(&self, revision: &str) {
        _ = std::fs::remove_dir_all(self.sandbox.path("work"));
        self.sandbox.run("git init -q work");
        let commit = self.git(&format!("rev-parse {revision}"));
        for line in [
            format!("remote add origin {}", self.github.origin()),
            format!("fetch -q --depth 1 origin {commit}:refs/remotes/checkout"),
            format!("checkout -q {commit}"),
        ] {
            self.sandbox.run(&format!("git -C work {line}"));
        }
    }

    /// Makes the test merge and checks it out, as GitHub does, and gives the event.
    pub(super) fn pull_request(&self) -> Value {
        self.git("checkout -q --detach main");
        self.git("merge -q --no-ff --no-edit topic");
        self.git("update-ref refs/pull/1/merge HEAD");
        self.check_out("refs/pull/1/merge");
        let side = |branch: &str| json!({"ref": branch, "sha": self.git(&format!("rev-parse {branch}"))});
        json!({"number": 1, "pull_request": {"number": 1, "base": side("main"), "head": side("topic")}})
    }

    pub(super) fn review(&self, arguments: &str) -> Step {
        self.step("pull_request", &self.pull_request(), arguments, &[])
    }

    /// Runs `foresail review` in `work`.
    pub(super) fn step(&self, name: &str, event: &Value, arguments: &str, variables: &[(&str, &str)]) -> Step {
        let mut command = self.sandbox.command(&format!("foresail review {arguments}"));
        for (variable, file, content) in [
            ("GITHUB_EVENT_PATH", "event.json", event.to_string()),
            ("GITHUB_OUTPUT", "outputs", String::new()),
            ("GITHUB_STEP_SUMMARY", "summary.md", String::new()),
        ] {
            self.sandbox.write(file, &content);
            command.env(variable, self.sandbox.path(file));
        }
        command.envs(self.github.environment()).envs([
            ("GITHUB_ACTIONS", "true"),
            ("GITHUB_EVENT_NAME", name),
            ("GITHUB_RUN_ID", "5"),
        ]);
        command.env("RUNNER_TEMP", self.sandbox.path("temp")).envs(variables.iter().copied());
        let output = command.current_dir(self.sandbox.path("work")).output().unwrap();
        Step {
            status: output.status.code().unwrap(),
            log: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
            summary: self.sandbox.read("summary.md"),
            outputs: self.sandbox.read("outputs"),
        }
    }

    /// The text of our comment, of which there must be exactly one.
    #[track_caller]
    pub(super) fn comment(&self) -> String {
        let own: Vec<String> = self
            .github
            .state()
            .comments
            .iter()
            .filter(|comment| comment.author == LOGIN)
            .map(|comment| comment.body.clone())
            .collect();
        assert_eq!(own.len(), 1, "{own:#?}");
        own[0].clone()
    }

    /// Where the review comments are.
    pub(super) fn places(&self) -> Vec<String> {
        self.github.state().review_comments.iter().map(|comment| comment.place.clone()).collect()
    }
}
