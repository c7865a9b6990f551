//! Go's `text/template`, Go's values, and the functions that Helm offers to templates.
//!
//! A [`Template`] is parsed once and shared between threads. A [`Session`] runs templates on one thread, against
//! [`Value`]s, whose maps are shared and mutable as Go's are. Named templates come from a [`Library`]; what only the
//! caller can answer (`lookup`, functions of its own) comes from a [`Host`]. Templates never see a path on disk, the
//! environment or the network.
//!
//! ```
//! use foresail_template::{Library, Map, Options, Session, Syntax, Template, Value};
//!
//! let template = Template::parse("greeting", r#"{{ .name | default "world" | title }}!"#.as_bytes(), &Syntax::HELM)?;
//! let data = Value::from(Map::from_iter([("name", "ada")]));
//! let library = Library::default();
//! let output = Session::new(&library, Options::default()).run(&template, &data, &())?;
//! assert_eq!(output, b"Ada!");
//! # Ok::<(), foresail_template::Error>(())
//! ```

mod budget;
mod context;
mod error;
mod eval;
mod format;
mod functions;
mod strconv;
mod syntax;
mod time;
mod value;
mod x509;

pub use budget::Limits;
pub use context::{Entropy, Guesses, Host, MissingKey, Options};
pub use error::{Error, ErrorKind, Place};
pub use eval::{Library, Session, without_no_value};
pub use functions::{Function, Param, PathPattern};
pub use syntax::{Syntax, Template};
pub use value::{IntKind, KubeVersion, List, ListKind, Map, MapKind, Object, Reads, Str, Value};
