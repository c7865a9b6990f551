use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use super::server::{Response, Server};

/// A scratch folder that is also the home of the programs run in it. They see nothing of the user's settings.
pub(crate) struct Sandbox(TempDir);

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// A program and its arguments, separated by spaces. `foresail` is the binary that `FORESAIL_BIN` names.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = match words.next().unwrap() {
            "foresail" => Command::new(std::env::var_os("FORESAIL_BIN").expect("FORESAIL_BIN should name the binary")),
            program => Command::new(program),
        };
        command.args(words).current_dir(self.0.path()).env_clear();
        command
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.0.path())
            .env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "test").env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        command
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub(crate) fn run(&self, line: &str) -> String {
        stdout(&mut self.command(line))
    }

    /// Serves the files of a folder.
    pub(crate) fn serve(&self, folder: &str) -> Server {
        let root = self.path(folder);
        Server::start(move |request| {
            fs::read(root.join(&request.path[1..])).map_or(Response::status(404), Response::ok)
        })
    }
}

/// The output of a command that must succeed, without its last line end.
#[track_caller]
pub(crate) fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("can't run {:?}: {error}", command.get_program()));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}
