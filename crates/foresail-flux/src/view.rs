//! What all views are made of.

use std::time::Duration;

use foresail_kube::field::text;
use foresail_yaml::Node;

/// Declares a view of a node.
macro_rules! view {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy)]
        pub struct $name<'a>(pub &'a foresail_yaml::Node);

        impl<'a> $name<'a> {
            /// The node that it views.
            pub fn node(self) -> &'a foresail_yaml::Node {
                self.0
            }
        }
    };
}

pub(crate) use view;

/// A field that is not null.
pub(crate) fn present(field: &Node) -> Option<&Node> {
    Some(field).filter(|field| !field.is_null())
}

/// A duration in Go's notation.
pub(crate) fn duration(field: &Node) -> Option<Duration> {
    foresail_compat::Duration::parse(text(field)?).ok().map(foresail_compat::Duration::to_std)
}
