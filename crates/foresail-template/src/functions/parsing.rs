//! What the `from…` functions share: their price, and the shape of their results.

use foresail_yaml::{self as yaml, Node};

use super::Call;
use crate::error::Result;
use crate::{Error, ErrorKind, List, ListKind, Map, Value};

/// Accounts for going through the first argument.
pub(super) fn pay_for_text(call: &Call<'_>) -> Result<()> {
    let length = call.string(0).len();
    call.budget().spend(length / 4)?;
    call.budget().allocate(length)
}

/// What `read` makes of the first argument, paid for. The inner error is the text's, for the template to see.
pub(super) fn parsed(
    call: &Call<'_>,
    read: impl FnOnce() -> Result<Node, yaml::Error>,
) -> Result<Result<Node, yaml::Error>> {
    pay_for_text(call)?;
    match read() {
        Ok(node) => {
            // Each node is made again as a value, and those of an alias every time.
            call.budget().allocate_many(node.count() * 2 * size_of::<Node>())?;
            Ok(Ok(node))
        }
        Err(error) if error.is_limit() => {
            Err(Error::of(ErrorKind::Limit, format_args!("{} can't read its text: {error}", call.function.name())))
        }
        Err(error) => Ok(Err(error)),
    }
}

/// What one of Helm's `from…` functions gives. They put their error in the result.
#[derive(Clone, Copy)]
pub(super) enum Wanted {
    Map,
    List,
}

impl Wanted {
    pub(super) fn empty(self) -> Value {
        match self {
            Self::Map => Map::new().into(),
            Self::List => List::of(ListKind::Any, Vec::new()).into(),
        }
    }

    pub(super) fn failure(self, message: String) -> Value {
        match self {
            Self::Map => Map::from_iter([("Error", message)]).into(),
            Self::List => List::from_iter([message]).into(),
        }
    }

    pub(super) fn take(self, node: &Node, context: &str) -> Value {
        let found = match (&node.value, self) {
            (yaml::Value::Map(_), Self::Map) | (yaml::Value::List(_), Self::List) => return node.into(),
            (yaml::Value::Null, Self::Map) => return Map::nil().into(),
            (yaml::Value::Null, Self::List) => return List::nil(ListKind::Any).into(),
            (yaml::Value::Map(_), _) => "object",
            (yaml::Value::List(_), _) => "array",
            (yaml::Value::String(_), _) => "string",
            (yaml::Value::Bool(_), _) => "bool",
            (yaml::Value::Int(_) | yaml::Value::Float(_), _) => "number",
        };
        self.failure(format!(
            "{context}json: cannot unmarshal {found} into Go value of type {}",
            self.empty().type_name()
        ))
    }
}
