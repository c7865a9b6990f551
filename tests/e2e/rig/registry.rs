//! The `docker-registry` program.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use super::Sandbox;

pub(crate) struct Registry {
    /// `127.0.0.1:PORT`.
    pub(crate) host: String,
    process: Child,
}

impl Registry {
    pub(crate) fn anonymous(sandbox: &Sandbox) -> Self {
        Self::start(sandbox, "", "")
    }

    /// For the user `alice`, with the password `secret`.
    pub(crate) fn with_password(sandbox: &Sandbox) -> Self {
        sandbox.write("htpasswd", &sandbox.run("htpasswd -Bbn alice secret"));
        Self::start(sandbox, "auth: {htpasswd: {realm: test, path: htpasswd}}", "")
    }

    /// Over TLS and HTTP/2, with the self-signed certificate `tls.crt`.
    pub(crate) fn with_tls(sandbox: &Sandbox) -> Self {
        let subject = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1";
        sandbox.run(&format!("openssl req -x509 -newkey rsa:2048 -nodes -keyout tls.key -out tls.crt {subject}"));
        Self::start(sandbox, "", "tls: {certificate: tls.crt, key: tls.key}")
    }

    fn start(sandbox: &Sandbox, auth: &str, tls: &str) -> Self {
        let storage = format!("storage: {{filesystem: {{rootdirectory: {:?}}}}}", sandbox.path("registry"));
        sandbox
            .write("registry.yml", &format!("version: 0.1\n{storage}\nhttp: {{addr: '127.0.0.1:0', {tls}}}\n{auth}\n"));
        let mut command = sandbox.command("docker-registry serve registry.yml");
        let process = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().expect("docker-registry should run");
        let mut registry = Self { host: String::new(), process };
        let mut log = BufReader::new(registry.process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let address = |line: String| Some(line.split_once("listening on ")?.1.split(['"', ',']).next()?.to_owned());
        registry.host = log.find_map(address).expect("the registry should say where it listens");
        std::thread::spawn(move || log.count());
        registry
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
