//! From what differs in one release or Kustomization back to the lines that were edited.

use std::collections::BTreeMap;

use foresail_compat::ImageReference;
use foresail_engine::Status;
use foresail_flux::paths;
use foresail_kube::names::without_hash;
use foresail_yaml::{Maskable, Node, Path};

use crate::edits::Edits;
use crate::fields::Delta;
use crate::images::{self, ImageChange};
use crate::model::{Edit, Location};
use crate::objects::{describe, enumerate};
use crate::subject::Subject;

/// A longer value is not quoted.
const LONGEST_VALUE: usize = 48;

/// Something that was edited, before it is put into words.
enum Input<'a> {
    /// A version, or a whole owner, which is worth a cause of its own.
    Told(String),
    Field {
        object: Option<&'a Node>,
        delta: &'a Delta,
    },
    Added(&'a Node),
    Removed(&'a Node),
}

/// The edits behind `subject`, sorted.
pub(crate) fn of(subject: &Subject<'_>, images: &[ImageChange], edits: &Edits) -> Vec<Edit> {
    let mut found = Vec::new();
    let mut by_file: BTreeMap<(Option<String>, bool), (Location, Vec<Input<'_>>)> = BTreeMap::new();
    for (written, clues, input) in inputs(subject, images, edits) {
        let clues: Vec<&str> = clues.iter().map(String::as_str).collect();
        let elsewhere = || edits.nearest(&written).or_else(|| edits.with_word_of(&clues)).or_else(|| edits.only());
        let traced = (!edits.has(&written)).then(elsewhere).flatten();
        let is_traced = traced.is_some() || !edits.has(&written);
        let location = Location { resource: None, edit_clues: None, ..traced.unwrap_or(written) };
        match input {
            Input::Told(message) => found.push(Edit { location, traced: is_traced, message }),
            other => by_file.entry((location.file.clone(), is_traced)).or_insert((location, Vec::new())).1.push(other),
        }
    }
    let grouped =
        by_file.into_iter().map(|((_, traced), (location, inputs))| Edit { location, traced, message: words(&inputs) });
    found.extend(grouped);
    found.iter_mut().for_each(|edit| edit.message = subject.cluster.gate.text(&edit.message).into_inner());
    found.sort();
    found.dedup();
    found
}

/// Each with where it is written, and the texts that an edit elsewhere would share with it.
fn inputs<'a>(
    subject: &'a Subject<'_>,
    images: &[ImageChange],
    edits: &Edits,
) -> Vec<(Location, Vec<String>, Input<'a>)> {
    let Some((_, head)) = subject.both() else { return vec![arrival(subject)] };
    let mut inputs = Vec::from_iter(chart(subject, edits));
    let mut field = |object: Option<&'a Node>, delta: &'a Delta| {
        let location = delta.location();
        let image = images
            .iter()
            .filter(|image| (&image.location.file, image.location.line) == (&location.file, location.line));
        let input = image.filter_map(retagging).next().map_or(Input::Field { object, delta }, Input::Told);
        let texts = delta.new.iter().chain(&delta.old).filter_map(Node::scalar_text).map(String::from);
        let clues = texts.chain(location.file.clone()).collect();
        if location.file.is_some() && !is_rehash(delta) {
            inputs.push((location, clues, input));
        }
    };
    let is_version = |delta: &&Delta| {
        [paths::CHART_VERSION, paths::CHART_OCI_REF].into_iter().any(|path| delta.is_under(path))
            && subject.chart().old != subject.chart().new
    };
    subject.spec.iter().filter(|delta| !is_version(delta)).chain(&subject.values).for_each(|delta| field(None, delta));
    let own = || subject.all_resources().filter(|_| head.release.is_none());
    for resource in own() {
        resource.deltas.iter().for_each(|delta| field(Some(resource.latest()), delta));
    }
    for resource in own() {
        match (&resource.old, &resource.new) {
            (None, Some(new)) => inputs.push(placed(Location::head(new.origin.as_ref()), new, Input::Added(new))),
            (Some(old), None) => inputs.push(placed(Location::base(old.origin.as_ref()), old, Input::Removed(old))),
            _ => {}
        }
    }
    if let Status::Failed(reason) = head.status
        && inputs.is_empty()
        && let Some(edit) = edits.nearest(&Location::head(reason.origin.as_ref())).or_else(|| edits.only())
    {
        let what = if edits.removes_file_of(&edit) { "Removing" } else { "An edit of" };
        let message = format!("{what} `{}`", edit.file.as_deref().unwrap_or_default());
        inputs.push((edit, Vec::new(), Input::Told(message)));
    }
    inputs
}

/// What only one side has comes or goes with the topmost owner that does.
fn arrival<'a>(subject: &Subject<'_>) -> (Location, Vec<String>, Input<'a>) {
    let is_added = subject.head.is_some();
    let along =
        subject.owners().take_while(|owner| owner.head.is_some() == is_added && owner.base.is_some() != is_added);
    let top = along.filter(|owner| owner.latest().object.origin.is_some()).last();
    let object = &top.as_ref().map_or(subject.latest(), |owner| owner.latest()).object;
    let (location, input) = if is_added {
        (Location::head(object.origin.as_ref()), Input::Added(object))
    } else {
        (Location::base(object.origin.as_ref()), Input::Removed(object))
    };
    placed(location, object, Input::Told(words(&[input])))
}

fn placed<'a>(location: Location, object: &Node, input: Input<'a>) -> (Location, Vec<String>, Input<'a>) {
    let name = object["metadata"]["name"].as_str().map(str::to_owned);
    (location.clone(), location.file.into_iter().chain(name).collect(), input)
}

fn chart<'a>(subject: &Subject<'_>, edits: &Edits) -> Option<(Location, Vec<String>, Input<'a>)> {
    let (base, head) = subject.both_releases()?;
    let chart = subject.chart();
    let name = chart.name?;
    // What follows the `+` is a commit or a digest, which moves with the edit and is not the edit.
    let [old, new] =
        [chart.old?, chart.new?].map(|version| version.part(|version| version.split('+').next().unwrap_or_default()));
    let is_edited = base.chart.git_content != head.chart.git_content;
    let in_git = head.loaded_chart.as_ref().filter(|_| is_edited).map(|chart| {
        let mut location = Location { edit_clues: Some(Vec::new()), ..Location::head(Some(&chart.metadata().origin)) };
        edits.trace_into_chart(&mut location);
        location
    });
    let message = match &in_git {
        _ if old != new => format!("`{name}` {old} → {new}"),
        Some(_) => format!("An edit of the chart `{name}`"),
        None if chart.old != chart.new && head.chart.git_content.is_none() => format!("A new build of `{name}` {new}"),
        None => return None,
    };
    let location =
        in_git.filter(|location| edits.has(location) || old == new).unwrap_or_else(|| subject.chart_location());
    Some((location, vec![new.expose().to_owned()], Input::Told(message)))
}

/// "`cart` 1.8.2 → 1.9.0".
fn retagging(image: &ImageChange) -> Option<String> {
    let (old, new) = image.replaced().filter(|(old, new)| !old.is_masked() && !new.is_masked())?;
    let (repository, ..) = images::retagged(old.expose(), new.expose())?;
    let [old, new] = [old, new].map(|image| ImageReference::split(image.expose()));
    let name = repository.rsplit('/').next()?;
    Some(match old.tag.zip(new.tag) {
        Some((old, new)) if old != new => format!("`{name}` {old} → {new}"),
        _ => format!("A new digest of `{name}`"),
    })
}

/// A generated name follows its content, whose own edit is the cause.
fn is_rehash(delta: &Delta) -> bool {
    let stem = |name: &Maskable| without_hash(name.expose()).map(str::to_owned);
    delta.texts().is_some_and(|(old, new)| stem(&old).is_some() && stem(&old) == stem(&new))
}

/// The inputs of one file, as the subject of a sentence.
fn words(inputs: &[Input<'_>]) -> String {
    let mut added = Vec::new();
    let mut removed = Vec::new();
    let mut fields: Vec<(Option<&Node>, &Delta)> = Vec::new();
    for input in inputs {
        match input {
            Input::Added(object) => added.push(describe(object)),
            Input::Removed(object) => removed.push(describe(object)),
            Input::Field { object, delta } => fields.push((*object, delta)),
            Input::Told(_) => {}
        }
    }
    let mut objects: Vec<String> = fields.iter().filter_map(|(object, _)| object.map(describe)).collect();
    objects.dedup();
    let within = objects.first().map(|object| format!(" in {object}")).unwrap_or_default();
    let edited = match &fields[..] {
        [] => None,
        _ if objects.len() > 1 => Some(format!("editing {}", enumerate(objects))),
        [(_, delta)] => Some(movement(delta) + &within),
        _ => {
            let mut seen = std::collections::HashSet::new();
            let names = fields.iter().map(|(_, delta)| name(delta)).filter(|name| seen.insert(name.clone()));
            Some(format!("editing {}{within}", enumerate(names)))
        }
    };
    let listed = |verb: &str, names: Vec<String>| (!names.is_empty()).then(|| format!("{verb} {}", enumerate(names)));
    let text = enumerate([listed("adding", added), listed("removing", removed), edited].into_iter().flatten());
    text.get(..1).map(str::to_uppercase).unwrap_or_default() + text.get(1..).unwrap_or(&text)
}

/// The end of a field's path.
fn name(delta: &Delta) -> String {
    const STEPS: usize = 2;
    let segments = delta.shown_path().segments();
    let keys = segments.iter().enumerate().filter(|(_, segment)| matches!(segment, foresail_yaml::Segment::Key(_)));
    let start = keys.rev().take(STEPS).last().map_or(0, |(at, _)| at);
    format!("`{}`", segments[start..].iter().cloned().collect::<Path>())
}

fn movement(delta: &Delta) -> String {
    let quote = |side: &Option<Node>| {
        let text = side.as_ref()?.scalar_text()?;
        (text.len() <= LONGEST_VALUE && !text.is_empty() && !text.contains(['\n', '`'])).then(|| format!("`{text}`"))
    };
    let [old, new] = delta.shown_values();
    let name = name(delta);
    match (&old, &new, quote(&old), quote(&new)) {
        (_, _, Some(old), Some(new)) if old != new => format!("{name} {old} → {new}"),
        (None, _, _, Some(new)) => format!("setting {name} to {new}"),
        (None, ..) => format!("setting {name}"),
        (_, None, ..) => format!("removing {name}"),
        _ => format!("editing {name}"),
    }
}
