//! What is asked of the server.

use foresail_yaml::Node;

/// How an object is sent, which decides what becomes of a field that its schema lacks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Method {
    /// A server-side apply of the object as it is written. An unknown field or a repeated key of a list is refused.
    Apply,
    /// A server-side apply by a client that first reads a built-in kind into its Go type, and so drops unknown fields.
    TypedApply,
    /// A plain create. The server drops unknown fields, and takes most repeated keys.
    Create,
}

/// Tells which parts of an object only stand in for a value that is not known.
pub trait Unknowns {
    /// Whether the real value of this node could be any other. What it holds is asked about separately.
    fn hide(&self, node: &Node) -> bool;

    /// Whether the real key could be any other.
    fn hide_key(&self, key: &str) -> bool;
}

/// Whether a node, or anything in it, is unknown.
pub(crate) fn has_unknowns(node: &Node, unknowns: &dyn Unknowns) -> bool {
    unknowns.hide(node)
        || node.items().iter().any(|item| has_unknowns(item, unknowns))
        || node.entries().any(|(key, child)| unknowns.hide_key(key) || has_unknowns(child, unknowns))
}

/// For objects in which every value is real.
#[derive(Debug, Clone, Copy)]
pub struct AllKnown;

impl Unknowns for AllKnown {
    fn hide(&self, _: &Node) -> bool {
        false
    }

    fn hide_key(&self, _: &str) -> bool {
        false
    }
}

/// An object on its way to the server.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The object as it is sent.
    pub object: &'a Node,
    /// Where it goes if its kind has namespaces and it names none. With `None`, that is refused.
    pub default_namespace: Option<&'a str>,
    /// How it is sent.
    pub method: Method,
    /// Whether it only adds to an object that the cluster has, so that just its fields and types can be judged.
    pub is_partial: bool,
    /// What in it is not known.
    pub unknowns: &'a dyn Unknowns,
}

impl<'a> Request<'a> {
    /// A server-side apply of a whole, known object, from the namespace `default`.
    pub fn apply(object: &'a Node) -> Self {
        Self {
            object,
            default_namespace: Some("default"),
            method: Method::Apply,
            is_partial: false,
            unknowns: &AllKnown,
        }
    }
}
