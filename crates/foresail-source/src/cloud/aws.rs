//! AWS: keys in the environment, a role for a service account (IRSA), or EKS Pod Identity.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foresail_flux::fetch::Access;
use object_store::aws::{AwsAuthorizer, AwsCredential};
use serde_json::{Value, json};
use url::Url;

use super::{Identities, SHORT_LIFETIME, is_host, read_token, required, trusted_host, until};
use crate::credentials::{Credential, Login, may_see_own};
use crate::net::{self, Call, MAX_TOKEN_REPLY, Reply};
use crate::{Result, failed};

const REGION: &str = r"[a-z]{2,4}(-[a-z]+)+-\d";
const SESSION: &str = "foresail";

/// One service in one region.
pub(crate) struct Service<'a> {
    /// As signatures name it: `ecr`, `kms`, `sts`.
    pub(crate) name: &'a str,
    pub(crate) region: &'a str,
}

impl Identities {
    /// None if the environment has no identity.
    pub(crate) fn aws(&self) -> Result<Option<Arc<AwsCredential>>> {
        let variable = |name| self.environment.get(name);
        if let Some((id, secret)) = variable("AWS_ACCESS_KEY_ID").zip(variable("AWS_SECRET_ACCESS_KEY")) {
            return Ok(Some(keys(id, secret, variable("AWS_SESSION_TOKEN"))));
        }
        if let Some((role, file)) = variable("AWS_ROLE_ARN").zip(variable("AWS_WEB_IDENTITY_TOKEN_FILE")) {
            return self.aws.get("web identity", || self.exchange_web_identity(role, file)).map(Some);
        }
        let agent = variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
        agent.map(|url| self.aws.get("agent", || self.ask_agent(url))).transpose()
    }

    pub(crate) fn aws_region(&self) -> &str {
        self.environment.get("AWS_REGION").or(self.environment.get("AWS_DEFAULT_REGION")).unwrap_or("us-east-1")
    }

    /// Whether `url` is S3, or what the environment puts in its place. Anyone can have a host below `amazonaws.com`.
    pub(crate) fn is_s3(&self, url: &Url, access: &Access) -> bool {
        let public = format!(r"s3(-fips)?(\.dualstack)?([.-]{REGION})?");
        let private = format!(r"bucket\.vpce-[a-z0-9-]+\.s3\.{REGION}\.vpce");
        let own = self.own_endpoint("s3").and_then(|own| Url::parse(own).ok());
        own.is_some_and(|own| own.origin() == url.origin() && may_see_own(url, access))
            || trusted_host(url, access)
                .is_some_and(|host| is_host(&format!(r"({public}|{private})\.amazonaws\.com(\.cn)?"), host))
    }

    fn own_endpoint(&self, service: &str) -> Option<&str> {
        let own = self.environment.get(&format!("AWS_ENDPOINT_URL_{}", service.to_uppercase()));
        own.or(self.environment.get("AWS_ENDPOINT_URL"))
    }

    fn endpoint(&self, Service { name, region }: &Service) -> Result<String> {
        if !is_host(REGION, region) {
            return Err(failed(format!("`{region}` is no region of AWS")));
        }
        let prefix = if *name == "ecr" { "api." } else { "" };
        let suffix = if region.starts_with("cn-") { ".cn" } else { "" };
        let usual = || format!("https://{prefix}{name}.{region}.amazonaws.com{suffix}");
        Ok(self.own_endpoint(name).map_or_else(usual, str::to_owned))
    }

    fn exchange_web_identity(&self, role: &str, file: &str) -> Result<(Arc<AwsCredential>, Duration)> {
        let token = read_token(file)?;
        let fields = [
            ("Action", "AssumeRoleWithWebIdentity"),
            ("Version", "2011-06-15"),
            ("RoleArn", role),
            ("RoleSessionName", self.environment.get("AWS_ROLE_SESSION_NAME").unwrap_or(SESSION)),
            ("WebIdentityToken", &token),
        ];
        assumed_role(self.post_form(&self.endpoint(&Service { name: "sts", region: self.aws_region() })?, &fields)?)
    }

    fn ask_agent(&self, url: &str) -> Result<(Arc<AwsCredential>, Duration)> {
        let token = self.environment.get("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE").map(read_token).transpose()?;
        let token = token.as_deref().or(self.environment.get("AWS_CONTAINER_AUTHORIZATION_TOKEN"));
        let url = net::parse_url(url)?;
        let login = Login::anonymous(&url);
        let call = Call { is_signed: true, ..Call::get(url, &login, MAX_TOKEN_REPLY) };
        let answer = self
            .network
            .send(&token.into_iter().fold(call, |call, token| call.header("authorization", token)))?
            .json()?;
        let found =
            keys(required(&answer, "AccessKeyId")?, required(&answer, "SecretAccessKey")?, answer["Token"].as_str());
        Ok((found, until(answer["Expiration"].as_str())))
    }

    pub(crate) fn assume_role(&self, own: &AwsCredential, region: &str, role: &str) -> Result<Arc<AwsCredential>> {
        let renew = || {
            let service = Service { name: "sts", region };
            let url = net::parse_url(&self.endpoint(&service)?)?;
            let login = Login::anonymous(&url);
            let fields =
                [("Action", "AssumeRole"), ("Version", "2011-06-15"), ("RoleArn", role), ("RoleSessionName", SESSION)];
            assumed_role(self.send_signed(Call::form(url, &login, &fields), &service, own)?)
        };
        let holder = crate::digest::Digest::of(own.secret_key.as_bytes());
        self.aws.get(&format!("{role} {holder}"), renew)
    }

    /// An operation of a service that speaks JSON.
    pub(crate) fn call_aws(
        &self,
        service: &Service,
        keys: &AwsCredential,
        operation: &str,
        input: &Value,
    ) -> Result<Value> {
        let url = net::parse_url(&self.endpoint(service)?)?;
        let login = Login::anonymous(&url);
        let call =
            Call::post(url, &login, "application/x-amz-json-1.1", input.to_string()).header("x-amz-target", operation);
        self.send_signed(call, service, keys)?.json()
    }

    fn send_signed(&self, call: Call, service: &Service, keys: &AwsCredential) -> Result<Reply> {
        let request = call
            .headers
            .iter()
            .fold(http::Request::post(call.url.as_str()), |request, (name, value)| request.header(name, value));
        let mut request = request.body(call.body.clone().into()).map_err(failed)?;
        let signed = AwsAuthorizer::new(keys, service.name, service.region).try_authorize(&mut request, None);
        signed.map_err(|_| failed("the keys for AWS can't be used"))?;
        self.network.send(&call.signed_with(request.headers()))
    }
}

pub(crate) fn keys(id: &str, secret: &str, token: Option<&str>) -> Arc<AwsCredential> {
    Arc::new(AwsCredential {
        key_id: id.trim().to_owned(),
        secret_key: secret.trim().to_owned(),
        token: token.map(str::to_owned),
    })
}

pub(crate) fn region_in(host: &str) -> Option<&str> {
    host.split('.').find(|label| is_host(REGION, label))
}

fn assumed_role(reply: Reply) -> Result<(Arc<AwsCredential>, Duration)> {
    let text = String::from_utf8(reply.success()?.body).unwrap_or_default();
    let answer = roxmltree::Document::parse(&text).map_err(|_| failed("the answer of STS is not XML"))?;
    let field = |name: &str| answer.descendants().find(|node| node.tag_name().name() == name)?.text();
    let (id, secret) = field("AccessKeyId").zip(field("SecretAccessKey")).ok_or_else(|| failed("STS gave no keys"))?;
    Ok((keys(id, secret, field("SessionToken")), until(field("Expiration"))))
}

/// ECR's host is `ACCOUNT.dkr.ecr.REGION.amazonaws.com`.
pub(super) fn registry_login(identities: &Identities, host: &str) -> Result<Option<Credential>> {
    let classic = format!(r"\d{{12}}\.dkr\.ecr(-fips)?\.{REGION}\.amazonaws\.com(\.cn)?");
    let dual_stack = format!(r"\d{{12}}\.dkr-ecr(-fips)?\.{REGION}\.on\.aws");
    let Some(region) = region_in(host).filter(|_| is_host(&format!("{classic}|{dual_stack}"), host)) else {
        return Ok(None);
    };
    let Some(keys) = identities.aws()? else { return Ok(None) };
    let renew = || {
        let operation = "AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken";
        let answer = identities.call_aws(&Service { name: "ecr", region }, &keys, operation, &json!({}))?;
        let granted = &answer["authorizationData"][0];
        let left = granted["expiresAt"].as_f64().map(|end| end - jiff::Timestamp::now().as_second() as f64);
        let lifetime = left.map_or(SHORT_LIFETIME, |left| Duration::try_from_secs_f64(left).unwrap_or_default());
        Ok((required(granted, "authorizationToken")?.to_owned(), lifetime))
    };
    let pair = STANDARD.decode(identities.tokens.get(&format!("ecr {region}"), renew)?).unwrap_or_default();
    let pair = String::from_utf8_lossy(&pair);
    let (user, password) = pair.split_once(':').ok_or_else(|| failed("ECR's token is no user and password"))?;
    Ok(Some(Credential::password(user, password)))
}
