//! `git-upload-pack` over SSH, with no `ssh` program. A server whose key isn't known is never trusted.

use std::fs;
use std::io::{self, Cursor, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use foresail_flux::fetch::Access;
use gix_transport::Protocol;
use gix_transport::client::git::ConnectMode;
use gix_transport::client::git::blocking_io::Connection;
use russh::client::{Config, GexParams, Handle, Msg};
use russh::keys::{Algorithm, PrivateKey, PrivateKeyWithHashAlg, PublicKey, PublicKeyOrCertificate, decode_secret_key};
use russh::{ChannelMsg, ChannelReadHalf, ChannelWriteHalf, kex};

use super::address::SshAddress;
use super::failure_slot::FailureSlot;
use super::http::MAX_PACK_SIZE;
use super::known_hosts;
use crate::context::Context;
use crate::credentials::text;
use crate::net::{self, Turn, runtime};
use crate::{Environment, Result, failed, unreachable};

/// How much of the server's standard error is kept for a message, in bytes.
const MAX_COMPLAINT: usize = 1000;

pub(super) fn connect(
    context: &Context,
    address: &SshAddress,
    access: &Access,
    failure: FailureSlot,
) -> Result<Connection<Output, Input>> {
    let host = format!("{}:{}", address.host, address.port);
    let timeout = context.options.timeout;
    let turn = runtime()?.block_on(context.network.turn(&host))?;
    let opening = async {
        let session = log_in(context, address, access).await?;
        let channel = session.channel_open_session().await.map_err(failed)?;
        channel.set_env(false, "GIT_PROTOCOL", "version=2").await.map_err(failed)?;
        let path = address.path.strip_prefix('/').filter(|path| path.starts_with('~')).unwrap_or(&address.path);
        channel.exec(false, format!("git-upload-pack '{}'", path.replace('\'', r"'\''"))).await.map_err(failed)?;
        Ok((session, channel.split()))
    };
    let opened =
        within(timeout, opening).inspect(|_| turn.note_answer()).inspect_err(|_| turn.note_timeout(&address.path));
    let (session, (from, to)) = opened.flatten().map_err(|error| error.within(&format!("ssh://{host}")))?;
    let output = Output { from, host, timeout, failure, unread: Cursor::default(), received: 0, complaint: Vec::new() };
    let input = Input { to, timeout, _session: session, _turn: turn };
    Ok(Connection::new(
        output,
        input,
        Protocol::V2,
        address.path.as_str(),
        None::<(String, _)>,
        ConnectMode::Process,
        false,
    ))
}

/// Fails if `work` takes too long.
fn within<T>(timeout: Duration, work: impl Future<Output = T>) -> Result<T> {
    runtime()?.block_on(async { tokio::time::timeout(timeout, work).await.map_err(|_| unreachable("it timed out")) })
}

struct KnownKeys(Vec<PublicKey>);

impl russh::client::Handler for KnownKeys {
    type Error = russh::Error;

    async fn check_server_key(&mut self, offered: &PublicKeyOrCertificate) -> std::result::Result<bool, Self::Error> {
        let PublicKeyOrCertificate::PublicKey { key, .. } = offered else { return Ok(false) };
        Ok(self.0.iter().any(|known| known.key_data() == key.key_data()))
    }
}

async fn log_in(context: &Context, address: &SshAddress, access: &Access) -> Result<Handle<KnownKeys>> {
    let environment = &context.options.environment;
    let secret = access.secret.as_ref();
    let listed = text(secret, "known_hosts").map(str::to_owned).or_else(|| own_file(environment, "known_hosts"));
    let known = known_hosts::keys_for(&listed.unwrap_or_default(), &address.host, address.port);
    if known.is_empty() {
        return Err(failed("the host is not in `known_hosts`, of the source's Secret or else of ~/.ssh"));
    }
    let mut config = Config::default();
    // Those that Flux offers. Azure DevOps has nothing but Diffie-Hellman.
    let exchanges = [
        kex::CURVE25519,
        kex::CURVE25519_PRE_RFC_8731,
        kex::ECDH_SHA2_NISTP256,
        kex::ECDH_SHA2_NISTP384,
        kex::ECDH_SHA2_NISTP521,
        kex::DH_G14_SHA256,
        kex::DH_GEX_SHA256,
    ];
    let offered = config.preferred.kex.to_mut();
    offered.retain(|name| !exchanges.contains(name));
    offered.splice(..0, exchanges);
    config.gex = GexParams::new(2048, 3072, 8192).map_err(failed)?;
    // A server has keys of several kinds, and must show the one that is known.
    let is_rsa = |algorithm: &Algorithm| matches!(algorithm, Algorithm::Rsa { .. });
    let same_kind = |one: &Algorithm, other: Algorithm| *one == other || (is_rsa(one) && is_rsa(&other));
    config.preferred.key.to_mut().retain(|offer| known.iter().any(|key| same_kind(offer, key.algorithm())));

    let addresses = net::resolve(&context.options.policy, &address.host, address.port).await?;
    let connected = russh::client::connect(Arc::new(config), addresses.as_slice(), KnownKeys(known)).await;
    let mut session = connected.map_err(|error| match error {
        russh::Error::UnknownKey => failed("the host's key is not the one in `known_hosts`"),
        russh::Error::IO(cause) => unreachable(cause),
        other => failed(other),
    })?;
    let keys = match text(secret, "identity") {
        Some(key) => {
            let unreadable = |_| failed("the Secret's `identity` is no private key, or its `password` is wrong");
            vec![
                decode_secret_key(key, text(secret, "password"))
                    .or_else(|_| decode_secret_key(key, None))
                    .map_err(unreadable)?,
            ]
        }
        #[cfg(unix)]
        None if ask_agent(&mut session, environment, &address.user).await == Some(true) => return Ok(session),
        None => own_keys(environment),
    };
    for key in keys {
        let hash = if is_rsa(&key.algorithm()) {
            session.best_supported_rsa_hash().await.map_err(failed)?.flatten()
        } else {
            None
        };
        let answer =
            session.authenticate_publickey(&address.user, PrivateKeyWithHashAlg::new(Arc::new(key), hash)).await;
        if answer.map_err(failed)?.success() {
            return Ok(session);
        }
    }
    Err(failed(format!(
        "no key lets `{}` in: give `identity` in the source's Secret, or a key in ~/.ssh",
        address.user
    )))
}

#[cfg(unix)]
async fn ask_agent(session: &mut Handle<KnownKeys>, environment: &Environment, user: &str) -> Option<bool> {
    let mut agent =
        russh::keys::agent::client::AgentClient::connect_uds(environment.path("SSH_AUTH_SOCK")?).await.ok()?;
    for identity in agent.request_identities().await.ok()? {
        let key = identity.public_key().into_owned();
        let hash =
            if key.algorithm().is_rsa() { session.best_supported_rsa_hash().await.ok()?.flatten() } else { None };
        if session.authenticate_publickey_with(user, key, hash, &mut agent).await.ok()?.success() {
            return Some(true);
        }
    }
    Some(false)
}

fn own_file(environment: &Environment, name: &str) -> Option<String> {
    fs::read_to_string(environment.in_home(".ssh")?.join(name)).ok()
}

fn own_keys(environment: &Environment) -> Vec<PrivateKey> {
    let read = |name| decode_secret_key(&own_file(environment, name)?, None).ok();
    ["id_ed25519", "id_ecdsa", "id_rsa"].into_iter().filter_map(read).collect()
}

/// The standard output of the program on the server.
pub(super) struct Output {
    from: ChannelReadHalf,
    host: String,
    timeout: Duration,
    failure: FailureSlot,
    unread: Cursor<Vec<u8>>,
    received: u64,
    complaint: Vec<u8>,
}

fn check_size(received: u64) -> Result<()> {
    let too_large = || failed(format!("it sends more than the limit of {} MiB", MAX_PACK_SIZE >> 20));
    (received <= MAX_PACK_SIZE).then_some(()).ok_or_else(too_large)
}

impl Output {
    /// Empty at the end.
    async fn next_chunk(&mut self) -> Result<Vec<u8>> {
        loop {
            match self.from.wait().await {
                Some(ChannelMsg::Data { data }) if !data.is_empty() => {
                    self.received += data.len() as u64;
                    return check_size(self.received).map(|()| data.to_vec());
                }
                Some(ChannelMsg::ExtendedData { data, .. }) => {
                    self.complaint.extend(data.iter().take(MAX_COMPLAINT - self.complaint.len()));
                }
                Some(ChannelMsg::Close) | None if self.received == 0 => {
                    return Err(failed(format!("it hung up: {}", String::from_utf8_lossy(&self.complaint).trim())));
                }
                Some(ChannelMsg::Close) | None => return Ok(Vec::new()),
                Some(_) => {}
            }
        }
    }
}

impl Read for Output {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.position() == self.unread.get_ref().len() as u64 {
            let chunk = within(self.timeout, self.next_chunk()).flatten().map_err(|error| {
                _ = self.failure.set(error.clone().within(&format!("ssh://{}", self.host)));
                io::Error::other(error)
            })?;
            self.unread = Cursor::new(chunk);
        }
        self.unread.read(buffer)
    }
}

/// The standard input of the program on the server.
pub(super) struct Input {
    to: ChannelWriteHalf<Msg>,
    timeout: Duration,
    _session: Handle<KnownKeys>,
    _turn: Turn,
}

impl Write for Input {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent = within(self.timeout, async { self.to.data_bytes(bytes.to_vec()).await.map_err(failed) });
        sent.flatten().map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fetch_may_reach_its_limit_but_not_pass_it() {
        assert_eq!(check_size(1 << 30), Ok(()));
        assert_eq!(check_size((1 << 30) + 1), Err(failed("it sends more than the limit of 1024 MiB")));
    }
}
