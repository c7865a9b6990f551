//! MinIO, Vault, and moto in the place of AWS.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{Sandbox, stdout};

/// A proxy that isn't there, so that a program which would call home reaches nothing.
pub(crate) const NO_WAY_OUT: [(&str, &str); 3] =
    [("HTTPS_PROXY", "http://127.0.0.1:1"), ("AWS_EC2_METADATA_DISABLED", "true"), ("CHECKPOINT_DISABLE", "1")];

pub(crate) struct Service {
    /// `http://127.0.0.1:PORT`.
    pub(crate) url: String,
    process: Child,
}

impl Service {
    /// With the access key `alice` and the secret key `her-secret`.
    pub(crate) fn minio(sandbox: &Sandbox) -> Self {
        let variables = [
            ("MINIO_ROOT_USER", "alice"),
            ("MINIO_ROOT_PASSWORD", "her-secret"),
            ("MINIO_UPDATE", "off"),
            ("MINIO_BROWSER", "off"),
        ];
        Self::start(sandbox, "minio server --address 127.0.0.1:PORT minio", &variables, "minio/health/cluster")
    }

    /// With the token `root`.
    pub(crate) fn vault(sandbox: &Sandbox) -> Self {
        let line = "vault server -dev -dev-no-store-token -dev-root-token-id=root -dev-listen-address=127.0.0.1:PORT";
        Self::start(sandbox, line, &[], "v1/sys/health")
    }

    /// It takes any keys, until [`Self::demand_signatures`].
    pub(crate) fn moto(sandbox: &Sandbox) -> Self {
        Self::start(sandbox, "moto_server -H 127.0.0.1 -p PORT", &[], "moto-api/data.json")
    }

    fn start(sandbox: &Sandbox, line: &str, variables: &[(&str, &str)], health: &str) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = sandbox.command(&line.replace("PORT", &address.port().to_string()));
        command.envs(NO_WAY_OUT).envs(variables.iter().copied()).stdout(Stdio::null()).stderr(Stdio::null());
        let service =
            Self { url: format!("http://{address}"), process: command.spawn().expect("the service should run") };
        let mut probe = sandbox.command(&format!("curl -fso /dev/null {}/{health}", service.url));
        let started = Instant::now();
        while TcpStream::connect(address).is_err() || !probe.status().unwrap().success() {
            assert!(started.elapsed() < Duration::from_secs(120), "`{line}` doesn't come up");
            std::thread::sleep(Duration::from_millis(100));
        }
        service
    }

    /// `curl` to `path`, signed for a service of AWS.
    pub(crate) fn signed(&self, sandbox: &Sandbox, service: &str, path: &str) -> Command {
        sandbox.command(&format!(
            "curl -fsS --aws-sigv4 aws:amz:us-east-1:{service} -u alice:her-secret {}/{path}",
            self.url
        ))
    }

    /// Makes a key in moto's KMS, and gives its ARN.
    pub(crate) fn kms_key(&self, sandbox: &Sandbox) -> String {
        let headers = ["-H", "x-amz-target: TrentService.CreateKey", "-H", "content-type: application/x-amz-json-1.1"];
        let made: Value =
            serde_json::from_str(&stdout(self.signed(sandbox, "kms", "").args(headers).args(["-d", "{}"]))).unwrap();
        made["KeyMetadata"]["Arn"].as_str().unwrap().to_owned()
    }

    /// From now on moto checks signatures. These are the access key and the secret key that it takes.
    pub(crate) fn demand_signatures(&self, sandbox: &Sandbox) -> [String; 2] {
        let policy = r#"{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"*","Resource":"*"}]}"#;
        let iam = |action: &str| {
            let mut call = self.signed(sandbox, "iam", "");
            call.args(["-d", &format!("Action={action}&UserName=bob&PolicyName=all")]);
            stdout(call.args(["--data-urlencode", &format!("PolicyDocument={policy}")]))
        };
        let [_, _, keys] = ["CreateUser", "PutUserPolicy", "CreateAccessKey"].map(iam);
        sandbox.run(&format!("curl -fsS -H content-type:text/plain --data-binary 0 {}/moto-api/reset-auth", self.url));
        ["<AccessKeyId>", "<SecretAccessKey>"]
            .map(|tag| keys.split(tag).nth(1).unwrap().split('<').next().unwrap().to_owned())
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
