//! OpenSSH's server, started for each connection as by inetd.

use std::net::TcpListener;
use std::os::fd::OwnedFd;

use super::Sandbox;

/// Lets the current user in with the keys in `authorized_keys`, and gives the port. Its own keys are `host-TYPE`.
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
            let (input, output) = (OwnedFd::from(stream.try_clone().unwrap()), OwnedFd::from(stream));
            let mut process = command.stdin(input).stdout(output).spawn().unwrap();
            // The command must not keep the connection open.
            command.stdin(std::process::Stdio::null()).stdout(std::process::Stdio::null());
            std::thread::spawn(move || process.wait());
        }
    });
    port
}
