//! The layouts that have only keys and text: dotenv and INI.

use foresail_yaml::Node;

/// More steps than any of SOPS' own keys has.
const MAX_STEPS: usize = 8;

/// A section of an INI file. What comes before the first is called `DEFAULT`.
pub(super) struct Section {
    pub name: String,
    pub pairs: Vec<(String, String)>,
}

const DEFAULT_SECTION: &str = "DEFAULT";

/// SOPS' own data, from keys such as `age__list_0__map_enc`.
pub(super) fn metadata<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Node {
    let mut metadata = Node::null();
    for (key, value) in pairs {
        let mut steps = key.splitn(MAX_STEPS, "__");
        let first = metadata.entry(steps.next().unwrap_or_default());
        *steps.fold(first, |node, step| node.entry(step.strip_prefix("map_").unwrap_or(step))) =
            value.replace("\\n", "\n").into();
    }
    with_lists(&metadata)
}

/// The order of the items is lost from the tenth on, and matters to nothing here.
fn with_lists(node: &Node) -> Node {
    match node.entries().next() {
        None => node.clone(),
        Some((key, _)) if key.starts_with("list_") => node.entries().map(|(_, item)| with_lists(item)).collect(),
        Some(_) => {
            node.entries().map(|(key, child)| (key.clone(), with_lists(child))).collect::<foresail_yaml::Map>().into()
        }
    }
}

/// Reads what SOPS writes, without its comments.
pub(super) fn read_ini(text: &str) -> Option<Vec<Section>> {
    let mut sections = vec![Section { name: DEFAULT_SECTION.to_owned(), pairs: Vec::new() }];
    let mut lines = text.lines();
    while let Some(line) = lines.next().map(str::trim) {
        if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            sections.push(Section { name: name.to_owned(), pairs: Vec::new() });
        } else if !line.is_empty() && !line.starts_with([';', '#']) {
            let (key, value) = match line.strip_prefix('`') {
                Some(quoted) => quoted.split_once('`').and_then(|(key, rest)| Some((key, rest.split_once('=')?.1)))?,
                None => line.split_once('=')?,
            };
            let mut value = value.trim().to_owned();
            while value.starts_with(r#"""""#) && (value.len() < 6 || !value.ends_with(r#"""""#)) {
                value.extend(["\n", lines.next()?]);
            }
            let bare =
                [r#"""""#, "`", "\""].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
            sections.last_mut()?.pairs.push((key.trim().to_owned(), bare.unwrap_or(&value).to_owned()));
        }
    }
    Some(sections)
}

/// As `sops` writes it, with the equals signs of a section in one column.
pub(super) fn write_ini(sections: &[Section], plain: impl Fn(&str) -> String) -> String {
    let write = |section: &Section| {
        let mut text = if section.name == DEFAULT_SECTION { String::new() } else { format!("[{}]\n", section.name) };
        let quoted = |key: &str| if key.contains(['"', '=', ':']) { format!("`{key}`") } else { key.to_owned() };
        let width = section.pairs.iter().map(|(key, _)| quoted(key).len()).max().unwrap_or_default();
        for (key, value) in &section.pairs {
            let value = plain(value);
            let quote = match &value {
                _ if value.contains(['\n', '`']) => r#"""""#,
                _ if value.contains(['#', ';']) => "`",
                _ if value.trim() != value => "\"",
                _ => "",
            };
            text.push_str(&format!("{:width$} = {quote}{value}{quote}\n", quoted(key)));
        }
        text
    };
    sections.iter().map(write).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}
