use crate::error::Result;
use crate::{Error, Value};

/// Answers what a template can't work out by itself. `()` is a host with no cluster and no functions.
pub trait Host {
    /// Helm's `lookup`: the object, or with an empty name the list of objects; `None` if there is none.
    fn lookup(&self, _api_version: &str, _kind: &str, _namespace: &str, _name: &str) -> Result<Option<Value>> {
        Ok(None)
    }

    /// Runs a function from [`Function::hosted`](crate::Function::hosted). The arguments fit its parameters.
    fn call(&self, name: &str, _arguments: &[Value]) -> Result<Value> {
        Err(Error::new(format_args!("`{name}` is not available here")))
    }
}

impl Host for () {}
