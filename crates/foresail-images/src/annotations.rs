//! Flux v1's annotations, which name images by their paths and say how they are updated.

use std::sync::Arc;

use foresail_engine::{Code, Diagnostic};
use foresail_yaml::{Node, Path};

use crate::policy::Policy;
use crate::scalar::text_of;
use crate::shapes::{Field, Shape};

const DOMAINS: [&str; 2] = ["fluxcd.io", "flux.weave.works"];

pub(crate) struct Annotations<'a>(&'a Node);

impl<'a> Annotations<'a> {
    pub(crate) fn of(release: &'a Node) -> Self {
        Self(&release["metadata"]["annotations"])
    }

    /// The annotation `<prefix><domain>/<name>`.
    fn get(&self, prefix: &str, name: &str) -> Option<&'a Node> {
        DOMAINS.iter().find_map(|domain| self.0.get(&format!("{prefix}{domain}/{name}")))
    }

    /// What follows `<prefix><domain>/<start>` in any key, with its annotation.
    fn names(&self, prefix: &str, start: &str) -> Vec<(&'a str, &'a Node)> {
        let name = |key: &'a str| {
            DOMAINS.iter().find_map(|domain| {
                key.strip_prefix(prefix)?.strip_prefix(domain)?.strip_prefix('/')?.strip_prefix(start)
            })
        };
        self.0.entries().filter_map(|(key, node)| Some((name(key)?, node))).collect()
    }

    pub(crate) fn is_automated(&self) -> bool {
        let is_on = |name| self.get("", name).and_then(Node::scalar_text).is_some_and(|text| text == "true");
        is_on("automated") && !is_on("locked") && !is_on("ignore")
    }

    /// The names that have a filter.
    pub(crate) fn filtered(&self) -> Vec<(&'a str, &'a Node)> {
        [self.names("filter.", ""), self.names("", "tag.")].concat()
    }

    pub(crate) fn policy(&self, name: &str) -> Result<Arc<Policy>, Diagnostic> {
        let Some(filter) = self.get("filter.", name).or_else(|| self.get("", &format!("tag.{name}"))) else {
            return Ok(Arc::new(Policy::same_shape()));
        };
        Policy::parse(&text_of(filter)).map(Arc::new).map_err(|cause| {
            let hint = "write it as `glob:1.2-*`, `semver:~1.2` or `regexp:^1\\.2`";
            Diagnostic::error(Code::ImageInvalid, format!("the filter of image `{name}` is malformed: {cause}"))
                .at(filter)
                .with_hint(hint)
        })
    }

    /// The images that are named by their paths in `values`.
    pub(crate) fn shapes<'v>(&self, values: &'v Node) -> Vec<(&'a str, Result<Shape<'v>, Diagnostic>)> {
        let field = |annotation: &Node| {
            let written = text_of(annotation);
            let found = written.parse::<Path>().ok().and_then(|path| Some(Field { node: values.at(&path)?, path }));
            found.filter(|field| field.node.scalar_text().is_some()).ok_or_else(|| {
                let mut known = Vec::new();
                values.for_each_leaf(|path, _| known.push(path.to_string()));
                let nearest = foresail_compat::nearest(&written, known.iter().map(String::as_str));
                let hint = nearest.map_or("give the keys that lead to it, separated by dots".to_owned(), |path| {
                    format!("did you mean `{path}`?")
                });
                Diagnostic::error(Code::ImageInvalid, format!("the values have no text at `{written}`"))
                    .at(annotation)
                    .with_hint(hint)
            })
        };
        let shape = |name: &str, repository: &Node| {
            let other = |prefix| self.get(prefix, name).map(field).transpose();
            let registry = other("registry.")?.map(|field| field.node);
            Ok(Shape {
                name: name.to_owned(),
                registry,
                tag: other("tag.")?,
                is_evident: true,
                ..Shape::alone(field(repository)?)
            })
        };
        self.names("repository.", "").into_iter().map(|(name, repository)| (name, shape(name, repository))).collect()
    }
}
