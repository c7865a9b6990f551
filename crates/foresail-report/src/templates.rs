//! The template engine, set up so that a template escapes unless it is told not to.

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, UndefinedBehavior, Value};

/// An environment in which every value that isn't marked safe passes through `escape`.
pub(crate) fn environment<'a>(escape: fn(&str) -> String) -> Environment<'a> {
    let mut environment = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build();
    environment.set_syntax(syntax.expect("the delimiters are the default ones"));
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    // This makes what macros and `set` blocks yield safe. The formatter below does the escaping itself.
    environment.set_auto_escape_callback(|_| minijinja::AutoEscape::Custom("foresail".into()));
    environment.set_formatter(move |output, _, value| {
        let text = if value.is_none() { String::new() } else { value.to_string() };
        output.write_str(&if value.is_safe() { text } else { escape(&text) }).map_err(Error::from)
    });
    environment
}

/// A filter whose result needs no more escaping.
pub(crate) fn safe(filter: fn(&str) -> String) -> impl Fn(String) -> Value + Send + Sync + 'static {
    move |text| Value::from_safe_string(filter(&text))
}
