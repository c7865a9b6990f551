//! Go's regular expressions, and Kubernetes' functions of URLs.

use std::sync::Arc;

use cel::common::types::{CelBool, CelInt, CelList, CelString};
use cel::{DeclarationError, Env, ExecutionError, add_member_overload, add_overload};
use foresail_compat::Regex;

use super::budget;
use super::value::{opaque, strings};
use crate::compiled;

/// An absolute URL or path, in the parts that Go reads it into.
#[derive(Debug, Clone, PartialEq)]
struct Url {
    scheme: String,
    host: String,
    path: String,
}
opaque!(Url, "kubernetes.URL");

pub(super) fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    add_overload!(env, fn matches: (CelString, CelString) -> Result<CelBool>)?;
    add_member_overload!(env, fn matches: (CelString, CelString) -> Result<CelBool>, id = "string.matches()")?;
    add_member_overload!(env, fn find: (CelString, CelString) -> Result<CelString>)?;
    add_member_overload!(env, fn find_all: (CelString, CelString) -> Result<CelList>)?;
    add_member_overload!(env, fn find_some: (CelString, CelString, CelInt) -> Result<CelList>, name = "findAll")?;

    add_overload!(env, fn url: (CelString) -> Result<Url>)?;
    add_overload!(env, fn is_url: (CelString) -> CelBool, name = "isURL")?;
    add_member_overload!(env, fn get_scheme: (Url) -> CelString)?;
    add_member_overload!(env, fn get_host: (Url) -> CelString)?;
    add_member_overload!(env, fn get_hostname: (Url) -> CelString)?;
    add_member_overload!(env, fn get_port: (Url) -> CelString)?;
    add_member_overload!(env, fn get_escaped_path: (Url) -> Result<CelString>)?;
    Ok(())
}

fn regex(pattern: &str) -> Result<Arc<Regex>, ExecutionError> {
    /// Compiling takes far longer than any other step, and a loop can make a new pattern at each turn.
    const COST: u64 = 200;
    let regex = compiled::regex(pattern).ok_or_else(|| ExecutionError::function_error("matches", "a bad pattern"))?;
    budget::pay(if regex.is_large() { COST * 500 } else { COST })?;
    Ok(regex)
}

fn matches(text: &CelString, pattern: &CelString) -> Result<CelBool, ExecutionError> {
    Ok(regex(pattern)?.is_match(text.inner()).into())
}

fn find(text: &CelString, pattern: &CelString) -> Result<CelString<'static>, ExecutionError> {
    Ok(regex(pattern)?.find(text.inner()).unwrap_or_default().to_owned().into())
}

fn find_all(text: &CelString, pattern: &CelString) -> Result<CelList<'static>, ExecutionError> {
    find_some(text, pattern, &CelInt::from(-1))
}

fn find_some(text: &CelString, pattern: &CelString, most: &CelInt) -> Result<CelList<'static>, ExecutionError> {
    Ok(strings(regex(pattern)?.find_all(text.inner(), usize::try_from(**most).ok())))
}

impl Url {
    fn parse(text: &str) -> Option<Self> {
        let is_scheme = |scheme: &str| {
            scheme.starts_with(|c: char| c.is_ascii_alphabetic())
                && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
        };
        if text.contains(|c: char| c.is_ascii_control()) {
            return None;
        }
        let (scheme, rest) = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
        let rest = rest.split('?').next().unwrap_or_default();
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) if !scheme.is_empty() => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            _ if rest.starts_with('/') => ("", rest),
            _ if !scheme.is_empty() => ("", ""),
            _ => return None,
        };
        let host = authority.rsplit('@').next().unwrap_or_default();
        let url =
            Self { scheme: scheme.to_lowercase(), host: host.to_owned(), path: path.split('#').next()?.to_owned() };
        let is_escape = |rest: &str| rest.len() >= 2 && rest.bytes().take(2).all(|byte| byte.is_ascii_hexdigit());
        let is_sound = !host.contains([' ', '#', '\\', '^', '`', '{', '|', '}'])
            && host.starts_with('[') == host.contains(']')
            && url.name_and_port().1.bytes().all(|byte| byte.is_ascii_digit())
            && path.split('%').skip(1).all(is_escape);
        is_sound.then_some(url)
    }

    fn name_and_port(&self) -> (&str, &str) {
        let (name, port) =
            self.host.rsplit_once(':').filter(|(_, port)| !port.contains(']')).unwrap_or((&self.host, ""));
        (name.trim_start_matches('[').trim_end_matches(']'), port)
    }
}

fn url(text: &CelString) -> Result<Url, ExecutionError> {
    Url::parse(text).ok_or_else(|| ExecutionError::function_error("url", "not a URL"))
}

fn is_url(text: &CelString) -> CelBool {
    Url::parse(text).is_some().into()
}

fn get_scheme(url: &Url) -> CelString<'static> {
    url.scheme.clone().into()
}

fn get_host(url: &Url) -> CelString<'static> {
    url.host.clone().into()
}

fn get_hostname(url: &Url) -> CelString<'static> {
    url.name_and_port().0.to_owned().into()
}

fn get_port(url: &Url) -> CelString<'static> {
    url.name_and_port().1.to_owned().into()
}

fn get_escaped_path(url: &Url) -> Result<CelString<'static>, ExecutionError> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~!$&'()*+,;=:@/[]%".contains(&byte);
    if !url.path.bytes().all(is_plain) {
        return Err(ExecutionError::function_error("getEscapedPath", "it would have to be escaped"));
    }
    Ok(url.path.clone().into())
}

pub(super) fn is_absolute_url(text: &str) -> bool {
    Url::parse(text).is_some()
}
