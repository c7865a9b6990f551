//! What a chart declares and locks, and what it has under `charts/`.

use std::collections::BTreeMap;

use foresail_yaml::{Node, helm};

use super::fields::Fields;
use super::tally::Tally;
use super::{ChartFile, ChartFiles, Dependency};
use crate::Error;
use crate::error::Result;

impl ChartFiles {
    pub(super) fn lock(&self) -> Result<Option<Node>> {
        let Some(file) = self.get("requirements.lock").or_else(|| self.get("Chart.lock")) else { return Ok(None) };
        let lock = file.parse(helm::parse_keeping_integers)?;
        Dependency::read_all(&lock)?;
        let fields = Fields::of(&file.name, &lock)?;
        fields.text("digest")?;
        match fields.get("generated").filter(|time| !time.as_str().is_some_and(looks_like_a_time)) {
            Some(time) => {
                Err(Error::chart("`generated` must be a time such as 2026-01-02T03:04:05Z").at(time.origin.as_ref()))
            }
            None => Ok(Some(lock)),
        }
    }

    /// The dependencies that the chart lists, with the versions from its lock file.
    fn declared_dependencies(&self) -> Result<Vec<Dependency>> {
        let mut declared = self.metadata()?.dependencies.unwrap_or_default();
        let locked = self.lock()?.as_ref().map(Dependency::read_all).transpose()?.flatten().unwrap_or_default();
        for dependency in &mut declared {
            let pin = locked.iter().find(|pin| pin.name == dependency.name && dependency.accepts(&pin.version));
            dependency.locked_version = pin.map(|pin| pin.version.clone());
        }
        Ok(declared)
    }

    /// The declared dependencies of which `charts/` has no version.
    pub fn missing_dependencies(&self) -> Result<Vec<Dependency>> {
        let mut missing = self.declared_dependencies()?;
        // An archive named as `helm package` names it needn't be unpacked to know what it is.
        missing.retain(|dependency| {
            let is_its_archive = |name: &str| {
                let version = name.strip_prefix(dependency.name.as_str()).and_then(|rest| rest.strip_prefix('-'));
                version.and_then(|rest| rest.strip_suffix(".tgz")).is_some_and(|version| dependency.accepts(version))
            };
            !self.files.keys().filter_map(|name| name.strip_prefix("charts/")).any(is_its_archive)
        });
        if !missing.is_empty() {
            let mut tally = Tally::default();
            for subchart in self.clone().take_subcharts() {
                let subchart = subchart?;
                tally.add_files(&subchart)?;
                let name = subchart.metadata()?.name;
                missing.retain(|dependency| dependency.name != name);
            }
        }
        Ok(missing)
    }

    /// Takes out what is under `charts/`, and gives each folder and archive there as a chart.
    pub(super) fn take_subcharts(&mut self) -> impl Iterator<Item = Result<Self>> + use<> {
        let mut subcharts: BTreeMap<String, Self> = BTreeMap::new();
        let is_of_subchart = |name: &String, _: &mut ChartFile| name.starts_with("charts/") && !name.ends_with(".prov");
        let taken: Vec<_> = self.files.extract_if(.., is_of_subchart).collect();
        for (path, file) in taken {
            let inside = &path["charts/".len()..];
            let (folder, name) = inside.split_once('/').unwrap_or((inside, ""));
            if !folder.starts_with(['_', '.']) {
                let new = || Self { label: self.label_of(&format!("charts/{folder}")), files: BTreeMap::new() };
                subcharts
                    .entry(folder.into())
                    .or_insert_with(new)
                    .files
                    .insert(name.into(), ChartFile { name: name.into(), ..file });
            }
        }
        subcharts.into_iter().map(|(folder, subchart)| match subchart.get("") {
            Some(archive) if folder.ends_with(".tgz") => Self::from_archive(&archive.content, &archive.label),
            Some(stray) => Err(Error::chart(format_args!(
                "`{}` is neither a chart's folder nor a .tgz; remove it, or name it in .helmignore",
                stray.label
            ))),
            None => Ok(subchart),
        })
    }
}

fn looks_like_a_time(text: &str) -> bool {
    let shape = text.replace(|character: char| character.is_ascii_digit(), "0");
    let Some(rest) = shape.strip_prefix("0000-00-00T00:00:00") else { return false };
    matches!(rest.strip_prefix(".0").map_or(rest, |rest| rest.trim_start_matches('0')), "Z" | "+00:00" | "-00:00")
}
