//! Docker's credential helpers: `docker-credential-NAME get`.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use super::Credential;
use crate::Environment;

const MAX_ANSWER: u64 = 1 << 20;

/// None if the helper has nothing, or fails: the registry may well let anyone in.
pub(super) fn ask(environment: &Environment, name: &str, registry: &str, timeout: Duration) -> Option<Credential> {
    let program = format!("docker-credential-{name}");
    let server = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry };
    let answer = run(environment, &program, server, timeout);
    let answer = answer.inspect_err(|cause| tracing::debug!("{program} gave no login: {cause}")).ok()?;
    let secret = answer["Secret"].as_str().filter(|secret| !secret.is_empty())?;
    Some(match answer["Username"].as_str()? {
        "<token>" => Credential::Refresh(secret.to_owned()),
        user => Credential::password(user, secret),
    })
}

/// What the helper prints is never quoted.
fn run(
    environment: &Environment,
    program: &str,
    server: &str,
    timeout: Duration,
) -> std::io::Result<serde_json::Value> {
    // The current folder is the repository under review, which must supply neither the program nor its settings.
    let folders =
        std::env::split_paths(environment.get("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute());
    let file = format!("{program}{}", std::env::consts::EXE_SUFFIX);
    let path = folders.map(|folder| folder.join(&file)).find(|path| path.is_file());
    let path = path.ok_or_else(|| std::io::Error::other("it is not on PATH"))?;
    let mut child = Command::new(&path)
        .arg("get")
        .env_clear()
        .envs(environment.all())
        .current_dir(path.parent().unwrap_or(&path))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    _ = child.stdin.take().map(|mut input| input.write_all(server.as_bytes()));
    let output = child.stdout.take();
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut answer = Vec::new();
        _ = output.map(|output| output.take(MAX_ANSWER).read_to_end(&mut answer));
        sender.send(answer)
    });
    let answer = receiver.recv_timeout(timeout);
    _ = child.kill();
    child.wait()?;
    let answer = answer.map_err(|_| std::io::Error::other("it timed out"))?;
    serde_json::from_slice(&answer).map_err(|_| std::io::Error::other("it has none for this registry"))
}
