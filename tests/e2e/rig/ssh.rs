//! OpenSSH's server, started for each connection as by inetd.

use std::io::Read;
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use super::Sandbox;

/// Lets the current user in with the keys in `authorized_keys`, and gives the port. Its own keys are `host-TYPE`.
/// It reads `sshd_config` anew for each connection.
pub(crate) fn serve(sandbox: &Sandbox) -> u16 {
    let mut config = "StrictModes no\nUsePAM no\nAuthenticationMethods publickey\nAcceptEnv GIT_PROTOCOL\n".to_owned();
    config += &format!("AuthorizedKeysFile {}\n", sandbox.path("authorized_keys").display());
    for kind in ["ed25519", "ecdsa"] {
        super::stdout(sandbox.command(&format!("ssh-keygen -q -t {kind} -f host-{kind} -N")).arg(""));
        config += &format!("HostKey {}\n", sandbox.path(&format!("host-{kind}")).display());
    }
    sandbox.write("sshd_config", &config);
    // Run by root, sshd wants this empty folder, which its service would make.
    _ = std::fs::create_dir("/run/sshd");
    sandbox.run("/usr/sbin/sshd -t -f sshd_config");
    let mut command = sandbox.command("/usr/sbin/sshd -i -f sshd_config -E sshd.log");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let input = OwnedFd::from(stream.try_clone().unwrap());
            let output = OwnedFd::from(stream);
            let mut process = command.stdin(input).stdout(output).spawn().unwrap();
            // The command must not keep the connection open.
            command.stdin(Stdio::null()).stdout(Stdio::null());
            std::thread::spawn(move || process.wait());
        }
    });
    port
}

pub(crate) struct Agent {
    pub(crate) socket: PathBuf,
    process: Child,
}

impl Agent {
    pub(crate) fn holding(sandbox: &Sandbox, key: &str) -> Self {
        let socket = sandbox.path("agent");
        let process = sandbox.command("ssh-agent -D -a").arg(&socket).stdout(Stdio::piped()).spawn().unwrap();
        let mut agent = Self { socket, process };
        // It speaks once it listens.
        agent.process.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        super::stdout(sandbox.command("ssh-add").arg(key).env("SSH_AUTH_SOCK", &agent.socket));
        agent
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
