use std::fs;
use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::Args;
use foresail_helm::{Capabilities, Chart, ChartFiles, Context, Entropy, PrintOptions, Release, set};
use foresail_tree::HostTree;
use foresail_yaml::{Map, Node, Origin, helm};

use crate::errors::located;
use crate::exit::Outcome;
use crate::output;

/// Render one chart, as `helm template` does
#[derive(Args)]
#[command(after_help = "\
Examples:
  foresail template cart charts/web -n shop -f values.yaml --set image.tag=1.9.0
  foresail template cart web-2.4.1.tgz --show-only templates/deployment.yaml

Nothing is redacted.")]
pub(crate) struct Arguments {
    /// The release's name
    name: String,
    /// The chart's folder or archive
    chart: PathBuf,
    /// The release's namespace
    #[arg(short, long, default_value = "default")]
    namespace: String,
    /// A values file; - is standard input
    #[arg(short = 'f', long = "values", value_name = "FILE", value_delimiter = ',')]
    files: Vec<PathBuf>,
    /// Set values: a.b=1,c[0]=x
    #[arg(long, value_name = "KEY=VALUE", allow_hyphen_values = true)]
    set: Vec<String>,
    /// Set values as text
    #[arg(long, value_name = "KEY=VALUE", allow_hyphen_values = true)]
    set_string: Vec<String>,
    /// Set one value to all the text after the =
    #[arg(long, value_name = "KEY=VALUE", allow_hyphen_values = true)]
    set_literal: Vec<String>,
    /// Set values from JSON
    #[arg(long, value_name = "KEY=JSON", allow_hyphen_values = true)]
    set_json: Vec<String>,
    /// Set values to the content of files
    #[arg(long, value_name = "KEY=FILE", allow_hyphen_values = true)]
    set_file: Vec<String>,
    /// The Kubernetes version that templates see
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<String>,
    /// APIs that templates see beyond Helm's own list
    #[arg(short, long, value_name = "API", value_delimiter = ',')]
    api_versions: Vec<String>,
    /// Print the files of crds/ too
    #[arg(long)]
    include_crds: bool,
    /// Leave hooks out
    #[arg(long)]
    no_hooks: bool,
    /// Leave tests out
    #[arg(long)]
    skip_tests: bool,
    /// Don't check the values against values.schema.json
    #[arg(long)]
    skip_schema_validation: bool,
    /// Set .Release.IsUpgrade instead of .Release.IsInstall
    #[arg(long)]
    is_upgrade: bool,
    /// Print only what these templates give
    #[arg(short, long, value_name = "TEMPLATE")]
    show_only: Vec<String>,
    /// Ignore map.yaml and expandValues, as Helm does
    #[arg(long)]
    stock_flux: bool,
}

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    let failed = |error: foresail_helm::Error| located(&error, error.origin());
    let values = arguments.values()?;
    let (tree, path) = HostTree::open(&arguments.chart)?;
    let chart = ChartFiles::read(&tree, &path).and_then(Chart::load).map_err(failed)?;
    let capabilities =
        Capabilities::offline(arguments.kube_version.as_deref())?.with_api_versions(arguments.api_versions);
    let mut release = Release::install(arguments.name, arguments.namespace);
    release.is_upgrade = arguments.is_upgrade;
    let mut context = Context::new(release, &capabilities, Entropy::System);
    context.extensions = !arguments.stock_flux;
    context.validate_schema = !arguments.skip_schema_validation;
    let rendered = foresail_helm::render(&chart, &values, &context).map_err(failed)?;
    rendered.warnings.iter().for_each(|warning| output::warn(warning));
    let mut options = PrintOptions::default();
    options.include_crds = arguments.include_crds;
    options.no_hooks = arguments.no_hooks;
    options.skip_tests = arguments.skip_tests;
    options.show_only = arguments.show_only;
    output::print(rendered.print(&options)?)?;
    // Freeing a large chart takes a tenth of the run, and the process is about to end.
    std::mem::forget((rendered, chart));
    Ok(Outcome::Fine)
}

impl Arguments {
    /// In Helm's order, whatever the order on the command line.
    fn values(&self) -> Result<Node> {
        let mut values = Node::from(Map::new());
        for file in &self.files {
            let name = file.to_string_lossy();
            let bytes = read(&name).with_context(|| format!("can't read `{name}`"))?;
            let start = Origin::start_of(name);
            let parsed = helm::read_values(&bytes, Some(&start));
            helm::merge_values(&mut values, &parsed.map_err(|error| located(&error, error.origin()))?);
        }
        let text_of = |name: &str| {
            read(name)
                .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
                .map_err(|error| format!("can't read `{name}`: {error}"))
        };
        let families = [
            (set::Kind::Json, &self.set_json),
            (set::Kind::Typed, &self.set),
            (set::Kind::String, &self.set_string),
            (set::Kind::File(&text_of), &self.set_file),
            (set::Kind::Literal, &self.set_literal),
        ];
        for (kind, assignments) in families {
            assignments.iter().try_for_each(|text| set::apply(&mut values, kind, text))?;
        }
        Ok(values)
    }
}

fn read(name: &str) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if name == "-" { std::io::stdin().read_to_end(&mut bytes).map(|_| bytes) } else { fs::read(name) }
}
