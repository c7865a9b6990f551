//! Repositories made by `git`, and served by `git http-backend`.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use super::Sandbox;
use super::server::{Request, Response, Server};

impl Sandbox {
    /// Writes `files` in the repository `name`, which is made if need be, commits everything, and gives the hash.
    pub(crate) fn commit(&self, name: &str, files: &[(&str, &str)]) -> String {
        if !self.path(name).join(".git").exists() {
            self.run(&format!("git init -q -b main {name}"));
        }
        files.iter().for_each(|(file, content)| self.write(&format!("{name}/{file}"), content));
        self.run(&format!("git -C {name} add --all"));
        self.run(&format!("git -C {name} commit -q --allow-empty -m Change"));
        self.run(&format!("git -C {name} rev-parse HEAD"))
    }

    /// Serves each repository at `/NAME`.
    pub(crate) fn serve_git(&self) -> Server {
        let root = self.path("");
        Server::start(move |request| backend(&root, request, request.header("git-protocol")))
    }
}

/// Runs git for a forge's stand-in, with an index of its own. Gives its output, or its complaint.
pub(crate) fn plumbing(repository: &Path, arguments: &[&str], input: &[u8]) -> Result<String, String> {
    let mut command = Command::new("git");
    command.args(["-c", "user.name=app", "-c", "user.email=app@example.com"]).args(arguments).current_dir(repository);
    command.env("GIT_INDEX_FILE", repository.join(".git/api-index")).env("GIT_CONFIG_GLOBAL", "/dev/null");
    let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    process.stdin.take().unwrap().write_all(input).unwrap();
    let output = process.wait_with_output().unwrap();
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    Ok(String::from_utf8(output.stdout).unwrap())
}

/// With no `protocol`, git answers in its oldest.
pub(crate) fn backend(root: &Path, request: &Request, protocol: Option<&str>) -> Response {
    let mut process = Command::new("git")
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", root)
        .envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REQUEST_METHOD", &request.method),
            ("PATH_INFO", &request.path),
            ("QUERY_STRING", &request.query),
            ("CONTENT_TYPE", request.header("content-type").unwrap_or_default()),
            ("HTTP_CONTENT_ENCODING", request.header("content-encoding").unwrap_or_default()),
            ("GIT_PROTOCOL", protocol.unwrap_or_default()),
        ])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .expect("git should run");
    _ = process.stdin.take().unwrap().write_all(&request.body);
    let output = process.wait_with_output().unwrap().stdout;
    let end = output.windows(4).position(|window| window == b"\r\n\r\n").unwrap();
    let headers = str::from_utf8(&output[..end]).unwrap().lines().filter_map(|line| line.split_once(": "));
    headers.fold(Response::ok(&output[end + 4..]), |response, (name, value)| match name {
        "Status" => Response { status: value[..3].parse().unwrap(), ..response },
        _ => response.header(name, value),
    })
}
