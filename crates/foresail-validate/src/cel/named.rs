//! Kubernetes' named formats: `format.dns1123Label().validate(name)`.

use cel::common::types::{CelOptional, CelString};
use cel::common::value::{CowVal, Val};
use cel::{DeclarationError, Env, add_member_overload, add_overload};

use super::value::{opaque, strings};
use crate::form::{self, Form};

/// A format by its name. One whose name ends in `Prefix` is for text that gets a random end, so it may end in a dash.
const FORMATS: [(&str, Form); 13] = [
    ("byte", form::BASE64),
    ("date", form::DATE),
    ("datetime", form::DATE_TIME),
    ("dns1035Label", form::LETTER_LABEL),
    ("dns1035LabelPrefix", form::LETTER_LABEL),
    ("dns1123Label", form::DNS_LABEL),
    ("dns1123LabelPrefix", form::DNS_LABEL),
    ("dns1123Subdomain", form::SUBDOMAIN),
    ("dns1123SubdomainPrefix", form::SUBDOMAIN),
    ("labelValue", form::LABEL_VALUE),
    ("qualifiedName", form::LABEL_KEY),
    ("uri", Form { fits: super::text::is_absolute_url, rule: "be a URI" }),
    ("uuid", form::UUID),
];

/// Its place in [`FORMATS`].
#[derive(Debug, Clone, PartialEq)]
struct Format(usize);
opaque!(Format, "kubernetes.NamedFormat");

pub(super) fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    for (position, (name, _)) in FORMATS.iter().enumerate() {
        let name = format!("format.{name}");
        env.add_overload_with(&name, &name, vec![], move |_| Ok(CowVal::owned(Format(position))))?;
    }
    add_overload!(env, fn named: (CelString) -> CelOptional, name = "format.named")?;
    add_member_overload!(env, fn validate: (Format, CelString) -> CelOptional)
}

fn named(name: &CelString) -> CelOptional<'static> {
    let position = FORMATS.iter().position(|(known, _)| *known == name.inner());
    position.map(|position| Box::new(Format(position)) as Box<dyn Val>).into()
}

fn validate(format: &Format, text: &CelString) -> CelOptional<'static> {
    let (name, form) = FORMATS[format.0];
    let start = text.strip_suffix('-').filter(|start| name.ends_with("Prefix") && !start.is_empty());
    let fits = start.map_or_else(|| (form.fits)(text), |start| (form.fits)(&format!("{start}a")));
    (!fits).then(|| Box::new(strings([format!("must {}", form.rule)])) as Box<dyn Val>).into()
}
