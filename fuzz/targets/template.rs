//! No template panics the parser, the evaluator or a function, and each ends within its limits.
#![no_main]

use foresail_template::{Entropy, Library, Options, Session, Syntax, Template, Value};

const DATA: &str = "Values: {a: 1, b: text, c: [1, two, {d: null}], e: {f: true, g: 1.5}}";
/// These are slow by design, and would use up the whole run.
const SLOW: [&str; 7] = ["genPrivateKey", "genCA", "genSelfSigned", "genSigned", "bcrypt", "htpasswd", "derivePassword"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if SLOW.iter().any(|name| memchr::memmem::find(bytes, name.as_bytes()).is_some()) {
        return;
    }
    let Ok(template) = Template::parse("input", bytes, &Syntax::HELM) else { return };
    let mut options = Options::default();
    options.entropy = Entropy::Seeded(0);
    options.limits.steps = 20_000;
    options.limits.size = 1 << 16;
    options.limits.memory = 1 << 22;
    options.limits.depth = 100;
    let data = Value::from(&foresail_yaml::helm::parse(DATA, None).expect("the data should be YAML"));
    _ = Session::new(&Library::default(), options).run(&template, &data, &());
});
