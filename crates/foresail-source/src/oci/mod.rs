//! OCI registries: charts, Flux's artifacts, and the tags of images.

mod artifact;
mod cosign;
mod image;
mod manifest;
mod registry;
mod session;
mod tags;

use std::sync::Arc;

use foresail_flux::fetch::Access;
use foresail_runtime::Memo;
use url::Url;

pub(crate) use self::image::created;
use self::registry::Repository;
use crate::context::Context;
use crate::{Result, failed};

#[derive(Default)]
pub(crate) struct Registries {
    repositories: Memo<(Url, String, Access), Arc<Repository>>,
}

impl Registries {
    /// The repository of an image, in which a first part is a host only if it looks like one.
    pub(crate) fn image(&self, context: &Context, image: &str) -> Result<Arc<Repository>> {
        let image = image.strip_prefix("oci://").unwrap_or(image);
        let (host, name) = match image.split_once('/') {
            Some((host, name)) if host.contains(['.', ':']) || host == "localhost" => (host, name),
            _ => ("docker.io", image),
        };
        self.repository(context, &format!("oci://{host}/{name}"), &Access::default())
    }

    fn repository(&self, context: &Context, address: &str, access: &Access) -> Result<Arc<Repository>> {
        let malformed = || {
            failed(format!(
                "`{}` is not of the form oci://HOST/NAME, with no tag",
                foresail_compat::without_credentials(address)
            ))
        };
        let (host, name) =
            address.strip_prefix("oci://").and_then(|rest| rest.split_once('/')).ok_or_else(malformed)?;
        let name = name.trim_matches('/');
        if host.contains(['@', '?', '#', '\\']) || !name.split('/').all(is_word) {
            return Err(malformed());
        }
        let (host, name) = match host {
            "docker.io" | "index.docker.io" if !name.contains('/') => {
                ("registry-1.docker.io", format!("library/{name}"))
            }
            "docker.io" | "index.docker.io" => ("registry-1.docker.io", name.to_owned()),
            _ => (host, name.to_owned()),
        };
        let scheme = if access.insecure { "http" } else { "https" };
        let server = Url::parse(&format!("{scheme}://{host}/")).map_err(|_| malformed())?;
        context.options.policy.check_url(&server)?;
        let key = (server.clone(), name.clone(), access.clone());
        Ok(self.repositories.get_or(&key, || Arc::new(Repository::new(server, name, access.clone()))))
    }
}

/// Whether `text` can be a tag, or a part of a repository's name. Nothing else gets into a request's path.
fn is_word(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('.')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}
