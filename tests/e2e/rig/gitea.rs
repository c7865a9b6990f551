//! The `gitea` program, with the account `team`, and `stranger`, who may only read its repositories.

use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use super::github::REPOSITORY;
use super::{Sandbox, stdout};

const PASSWORD: &str = "a-test-password";

pub(crate) struct Gitea {
    pub(crate) url: String,
    /// Of `team`.
    pub(crate) token: String,
    pub(crate) strangers_token: String,
    process: Child,
    home: Sandbox,
}

/// Gitea refuses to run as root, so for root it runs in a user namespace, where that account has another name.
fn gitea(home: &Sandbox, arguments: &str) -> Command {
    let is_root = std::fs::metadata(home.path("")).unwrap().uid() == 0;
    let wrapper = if is_root { "unshare --user --map-user=65534" } else { "" };
    home.command(&format!("{wrapper} gitea -c {} {arguments}", home.path("app.ini").display()))
}

impl Gitea {
    /// With the empty repository `team/fleet`.
    pub(crate) fn start() -> Self {
        let home = Sandbox::new();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let url = format!("http://{address}");
        let settings = format!(
            "WORK_PATH = {}\n[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {}\nROOT_URL = {url}/\nOFFLINE_MODE = true\n\
             DISABLE_SSH = true\n[security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1\n\
             [database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\nSQLITE_TIMEOUT = 20000\n\
             [cron.update_checker]\nENABLED = false\n[api]\nMAX_RESPONSE_ITEMS = 2\n[log]\nLEVEL = Error\n",
            home.path("").display(),
            address.port()
        );
        home.write("app.ini", &settings);
        stdout(&mut gitea(&home, "migrate"));
        let [token, strangers_token] = ["team", "stranger"].map(|name| {
            let account = format!("--username {name} --password {PASSWORD} --email {name}@example.com");
            let said = stdout(&mut gitea(
                &home,
                &format!("admin user create {account} --access-token --must-change-password=false"),
            ));
            said.rsplit(' ').next().unwrap().to_owned()
        });
        let process =
            gitea(&home, "web").stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("gitea should run");
        let gitea = Self { url, token, strangers_token, process, home };
        eventually(|| TcpStream::connect(address).is_ok());
        gitea.call_as(
            &gitea.token,
            "POST",
            "user/repos",
            &serde_json::json!({"name": "fleet", "default_branch": "main"}),
        );
        gitea
    }

    /// The repository's address, with the right to push.
    pub(crate) fn origin(&self) -> String {
        format!("{}/{REPOSITORY}.git", self.url.replace("://", &format!("://team:{}@", self.token)))
    }

    /// The variables that its runners set for every job.
    pub(crate) fn environment(&self) -> [(&'static str, String); 5] {
        [
            ("GITEA_ACTIONS", "true".to_owned()),
            ("GITHUB_API_URL", format!("{}/api/v1", self.url)),
            ("GITHUB_SERVER_URL", format!("{}/", self.url)),
            ("GITHUB_REPOSITORY", REPOSITORY.to_owned()),
            ("GITHUB_TOKEN", self.token.clone()),
        ]
    }

    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Value {
        self.call("GET", path, &Value::Null)
    }

    /// `path` is under the repository.
    #[track_caller]
    pub(crate) fn call(&self, method: &str, path: &str, body: &Value) -> Value {
        self.call_as(&self.token, method, &format!("repos/{REPOSITORY}/{path}"), body)
    }

    #[track_caller]
    pub(crate) fn call_as(&self, token: &str, method: &str, path: &str, body: &Value) -> Value {
        let mut curl = self.home.command(&format!("curl -sS --fail -X {method} {}/api/v1/{path}", self.url));
        curl.args(["-H", &format!("Authorization: token {token}")]);
        if !body.is_null() {
            curl.args(["--json", &body.to_string()]);
        }
        serde_json::from_str(&stdout(&mut curl)).unwrap_or_default()
    }
}

/// Gitea takes note of a push in a queue of its own.
#[track_caller]
pub(crate) fn eventually(holds: impl Fn() -> bool) {
    for _ in 0..1200 {
        if holds() {
            return;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    panic!("Gitea has not got there");
}

impl Drop for Gitea {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
