//! What the engine promises by itself. Helm's recorded answers need a chart, so `foresail-helm` checks those.

mod errors;
mod functions;
mod limits;
mod properties;

use foresail_template::{Entropy, Error, Library, Map, Options, Session, Syntax, Template};

fn preview() -> Options {
    let mut options = Options::default();
    options.entropy = Entropy::Seeded(0);
    options
}

/// Runs `text` as the file `a.tpl`, with an empty map for its dot, on the stack that the limit on nesting asks for.
fn run_with(options: Options, text: &str) -> Result<String, Error> {
    let work = || {
        let template = Template::parse("a.tpl", text.as_bytes(), &Syntax::HELM)?;
        let mut library = Library::default();
        library.add("a.tpl", &template);
        let output = Session::new(&library, options).run_named("a.tpl", &Map::new().into(), &())?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    };
    let thread = std::thread::Builder::new().stack_size(Options::default().limits.stack_size());
    std::thread::scope(|scope| thread.spawn_scoped(scope, work).expect("a thread starts").join().expect("it ends well"))
}

fn run(text: &str) -> Result<String, Error> {
    run_with(preview(), text)
}
