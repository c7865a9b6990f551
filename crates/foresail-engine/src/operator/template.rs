//! The templates of a `ResourceSet`.

use foresail_template::{
    Entropy, Error, Function, Host, Library, MissingKey, Options, Param, Session, Syntax, Template, Value,
};
use foresail_yaml::{Node, helm};

static FUNCTIONS: [Function; 3] = [
    Function::hosted("inputs", &[]),
    Function::hosted("slugify", &[Param::String]),
    Function::hosted("toYaml", &[Param::Any]),
];

/// The longest slug, as long as a label may be.
const MAX_SLUG: usize = 63;

pub(super) fn render(template: &str, inputs: &Node) -> Result<String, String> {
    let syntax = Syntax::HELM.with_delimiters("<<", ">>").with_functions(&FUNCTIONS);
    let mut options = Options::default();
    options.missing_key = MissingKey::Error;
    options.entropy = Entropy::Seeded(0);
    let run = || {
        let template = Template::parse("resources", template.as_bytes(), &syntax)?;
        Session::new(&Library::default(), options).run(&template, &Value::from(&Node::null()), &Inputs(inputs))
    };
    run().map(|output| String::from_utf8_lossy(&output).into_owned()).map_err(|error| error.to_string())
}

struct Inputs<'a>(&'a Node);

impl Host for Inputs<'_> {
    fn call(&self, name: &str, arguments: &[Value]) -> Result<Value, Error> {
        let text = match (name, arguments) {
            ("slugify", [text]) => slugify(text.to_node()?.as_str().unwrap_or_default()),
            ("toYaml", [value]) => helm::to_yaml(&value.to_node()?),
            _ => return Ok(Value::from(self.0)),
        };
        Ok(Value::from(&Node::from(text)))
    }
}

/// Whole words only, unless the first is too long.
fn slugify(text: &str) -> String {
    let text = text.to_lowercase().replace('&', " and ").replace('@', " at ").replace(['\'', '"'], "");
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug: String = words.next().unwrap_or_default().chars().take(MAX_SLUG).collect();
    for word in words {
        if slug.len() + 1 + word.len() > MAX_SLUG {
            break;
        }
        slug.extend(["-", word]);
    }
    slug
}
