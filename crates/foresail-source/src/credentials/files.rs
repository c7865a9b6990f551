//! What `docker login`, `helm registry login` and `helm repo add` have saved. A file
//! that can't be read counts as empty.

use std::fs;
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Credential;
use crate::net::Tls;
use crate::{Environment, Result, failed};

/// An entry of Helm's `repositories.yaml`.
pub(super) struct HelmRepository {
    pub(super) url: String,
    pub(super) credential: Option<Credential>,
    pub(super) pass_credentials: bool,
    ca_file: Option<String>,
    identity_files: Option<(String, String)>,
}

impl HelmRepository {
    pub(super) fn certificates(&self) -> Result<Tls> {
        let read = |file: &String| fs::read(file).map_err(|error| failed(format!("can't read `{file}`: {error}")));
        let identity =
            self.identity_files.as_ref().map(|(cert, key)| Result::Ok([read(cert)?, read(key)?].join(&b'\n')));
        Ok(Tls { authorities: self.ca_file.as_ref().map(read).transpose()?, identity: identity.transpose()? })
    }
}

fn helm_file(environment: &Environment, variable: &str, name: &str) -> Option<PathBuf> {
    let usual = if cfg!(target_os = "macos") { "Library/Preferences" } else { ".config" };
    let settings = environment.path("XDG_CONFIG_HOME").or_else(|| environment.path("APPDATA"));
    let home =
        environment.path("HELM_CONFIG_HOME").or_else(|| Some(settings.or(environment.in_home(usual))?.join("helm")));
    environment.path(variable).or_else(|| Some(home?.join(name)))
}

pub(super) fn helm_repositories(environment: &Environment) -> Vec<HelmRepository> {
    let text = helm_file(environment, "HELM_REPOSITORY_CONFIG", "repositories.yaml")
        .and_then(|file| fs::read_to_string(file).ok());
    let document = text.and_then(|text| foresail_yaml::helm::parse(&text, None).ok());
    let entries = document.iter().filter_map(|document| document.get("repositories")).flat_map(|list| list.items());
    entries
        .filter_map(|entry| {
            let text = |key| entry.get(key)?.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
            Some(HelmRepository {
                url: text("url")?,
                credential: text("username")
                    .zip(text("password"))
                    .map(|(user, password)| Credential::Password { user, password }),
                pass_credentials: entry.get("pass_credentials_all").and_then(|flag| flag.as_bool()) == Some(true),
                ca_file: text("caFile"),
                identity_files: text("certFile").zip(text("keyFile")),
            })
        })
        .collect()
}

/// Helm's settings for registries, then Docker's.
fn registry_files(environment: &Environment) -> impl Iterator<Item = Vec<u8>> {
    let docker = environment.path("DOCKER_CONFIG").or_else(|| environment.in_home(".docker"));
    let files = [
        helm_file(environment, "HELM_REGISTRY_CONFIG", "registry/config.json"),
        docker.map(|folder| folder.join("config.json")),
    ];
    files.into_iter().filter_map(|file| fs::read(file?).ok())
}

pub(super) fn registries(environment: &Environment) -> Vec<(String, Credential)> {
    registry_files(environment).filter_map(|json| docker_config(&json)).flatten().collect()
}

/// The name of the credential helper for a registry: that of `credHelpers`, or else `credsStore`.
pub(super) fn helper_for(environment: &Environment, registry: &str) -> Option<String> {
    let configs: Vec<serde_json::Value> =
        registry_files(environment).filter_map(|json| serde_json::from_slice(&json).ok()).collect();
    let mut listed = configs.iter().filter_map(|config| config["credHelpers"].as_object()).flatten();
    let own = listed.find(|(key, _)| registry_name(key) == registry).and_then(|(_, name)| name.as_str());
    let name = own.or_else(|| configs.iter().find_map(|config| config["credsStore"].as_str()))?;
    (!name.is_empty()).then(|| name.to_owned())
}

pub(super) fn docker_config(json: &[u8]) -> Option<Vec<(String, Credential)>> {
    let config: serde_json::Value = serde_json::from_slice(json).ok()?;
    let entries = config["auths"].as_object().into_iter().flatten().filter_map(|(key, entry)| {
        let text = |key: &str| entry[key].as_str().filter(|text| !text.is_empty());
        let joined = text("auth").and_then(|auth| String::from_utf8(STANDARD.decode(auth).ok()?).ok());
        let pair =
            joined.as_deref().and_then(|joined| joined.split_once(':')).or(text("username").zip(text("password")));
        let credential = (text("identitytoken").map(|token| Credential::Refresh(token.to_owned())))
            .or(text("registrytoken").map(|token| Credential::Bearer(token.to_owned())))
            .or(pair.map(|(user, password)| Credential::password(user, password)));
        Some((registry_name(key), credential?))
    });
    Some(entries.collect())
}

/// One spelling of a registry: `https://index.docker.io/v1/` is `docker.io`.
pub(super) fn registry_name(written: &str) -> String {
    let name = written.trim().rsplit("://").next().unwrap_or_default().trim_end_matches('/').to_ascii_lowercase();
    match name.trim_end_matches("/v1").trim_end_matches("/v2") {
        "index.docker.io" | "registry-1.docker.io" => "docker.io".to_owned(),
        name => name.to_owned(),
    }
}
