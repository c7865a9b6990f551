//! Setting up the client for a bucket's service. Each is given its credential, or told to sign nothing, since it would
//! otherwise ask a metadata service.

use std::sync::Arc;

use foresail_flux::fetch::Provider;
use object_store::aws::AmazonS3Builder;
use object_store::azure::{AzureAccessKey, AzureCredential, MicrosoftAzureBuilder, split_sas};
use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder};
use object_store::list::PaginatedListStore;
use object_store::{ObjectStore, StaticCredentialProvider};
use url::Url;

use super::Bucket;
use super::transport::Transport;
use crate::cloud::{aws, trusted_host};
use crate::credentials::{Credential, route, text};
use crate::net;
use crate::{Result, failed};

pub(super) trait Objects: ObjectStore + PaginatedListStore {}

impl<T: ObjectStore + PaginatedListStore> Objects for T {}

pub(super) struct Store {
    pub(super) objects: Box<dyn Objects>,
    pub(super) transport: Transport,
}

impl Bucket<'_> {
    pub(super) fn open(&self, url: &Url) -> Result<Store> {
        match self.access.provider {
            Provider::Azure => self.azure(url),
            Provider::Gcp => self.google(url),
            Provider::Aws | Provider::Generic | Provider::GitHub => self.s3(url),
        }
    }

    fn field(&self, key: &str) -> Option<&str> {
        text(self.access.secret.as_ref(), key).map(str::trim)
    }

    fn transport(&self, url: &Url, is_signed: bool) -> Result<Transport> {
        Ok(Transport::new(self.context.network.clone(), route(url, self.access)?, is_signed))
    }

    fn s3(&self, url: &Url) -> Result<Store> {
        let identities = &self.context.identities;
        let keys = if let Some((id, secret)) = self.field("accesskey").zip(self.field("secretkey")) {
            Some(aws::keys(id, secret, None))
        } else if let Some(Credential::Password { user, password }) =
            self.context.keychain.for_http(url, self.access)?.credential
        {
            Some(aws::keys(&user, &password, None))
        } else if self.access.provider == Provider::Aws && identities.is_s3(url, self.access) {
            identities.aws()?
        } else {
            None
        };
        let transport = self.transport(url, keys.is_some())?;
        let builder = AmazonS3Builder::new()
            .with_endpoint(net::show(url))
            .with_bucket_name(self.name)
            .with_region(self.region.or(url.host_str().and_then(aws::region_in)).unwrap_or(identities.aws_region()))
            .with_http_connector(transport.clone())
            .with_skip_signature(keys.is_none());
        let keys = keys.unwrap_or_else(|| aws::keys("", "", None));
        let builder = builder.with_access_key_id(&keys.key_id).with_secret_access_key(&keys.secret_key);
        let builder = keys.token.iter().fold(builder, AmazonS3Builder::with_token);
        Ok(Store { objects: Box::new(builder.build().map_err(failed)?), transport })
    }

    fn google(&self, url: &Url) -> Result<Store> {
        let identities = &self.context.identities;
        let token = match self.field("serviceaccount") {
            Some(key) => Some(identities.gcp_with_key(key)?),
            None if trusted_host(url, self.access) == Some("storage.googleapis.com") => identities.gcp()?,
            None => None,
        };
        let transport = self.transport(url, token.is_some())?;
        let builder = GoogleCloudStorageBuilder::new()
            .with_base_url(net::show(url).trim_end_matches('/'))
            .with_bucket_name(self.name)
            .with_http_connector(transport.clone())
            .with_skip_signature(token.is_none())
            .with_credentials(Arc::new(StaticCredentialProvider::new(GcpCredential {
                bearer: token.unwrap_or_default(),
            })));
        Ok(Store { objects: Box::new(builder.build().map_err(failed)?), transport })
    }

    fn azure(&self, url: &Url) -> Result<Store> {
        let malformed = |key: &str| failed(format!("the Secret's `{key}` is malformed"));
        let credential = if let Some(key) = self.field("accountKey") {
            Some(AzureCredential::AccessKey(AzureAccessKey::try_new(key).map_err(|_| malformed("accountKey"))?))
        } else if let Some(signature) = self.field("sasKey").or(url.query()) {
            Some(AzureCredential::SASToken(split_sas(signature).map_err(|_| malformed("sasKey"))?))
        } else {
            self.context.identities.azure_storage(url, self.access)?.map(AzureCredential::BearerToken)
        };
        let transport = self.transport(url, credential.is_some())?;
        let builder = MicrosoftAzureBuilder::new()
            .with_endpoint(net::show(url))
            .with_account(url.host_str().and_then(|host| host.split('.').next()).unwrap_or_default())
            .with_container_name(self.name)
            .with_http_connector(transport.clone())
            .with_skip_signature(credential.is_none())
            .with_credentials(Arc::new(StaticCredentialProvider::new(
                credential.unwrap_or(AzureCredential::SASToken(Vec::new())),
            )));
        Ok(Store { objects: Box::new(builder.build().map_err(failed)?), transport })
    }
}
