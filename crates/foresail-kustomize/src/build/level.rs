//! One kustomization: what it includes, and the order of its work.

use foresail_tree::EntryKind;
use foresail_yaml::{helm, json};

use super::plugins::{self, Plugin};
use super::provenance::{ORIGIN_ANNOTATION, Place};
use super::steps::Steps;
use super::{File, Folder, kustomization};
use crate::RemoteRef;
use crate::config::{Config, Tables};
use crate::error::{At, ErrorKind, Result, invalid};
use crate::limits::Budget;
use crate::resource::{Resource, objects, parse_objects};
use crate::resources::Resources;
use crate::schema::Schemas;
use crate::setting::Setting;
use crate::transform::variables::Variables;

/// What a kustomization hands to the one that includes it.
pub(super) struct Level<'a> {
    pub(super) resources: Resources<'a>,
    pub(super) config: Config,
    pub(super) variables: Variables,
}

/// How a folder is included.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// It is built on its own, and its result is added.
    Base,
    /// It works on the resources so far.
    Component,
}

impl<'a> Level<'a> {
    pub(super) fn new(schemas: &'a Schemas, budget: &'a Budget) -> Self {
        Self { resources: Resources::new(schemas, budget), config: Config::default(), variables: Variables::default() }
    }

    pub(super) fn run(&mut self, folder: &Folder, file_name: &str, kustomization: Setting) -> Result<()> {
        kustomization::check(kustomization)?;
        self.load_schema(folder, kustomization.get("openapi"))?;
        for item in [kustomization.get("resources").items()?, kustomization.get("bases").items()?].concat() {
            self.include(folder, item)?;
        }
        self.load_config(folder, kustomization)?;
        let steps = Steps { folder, kustomization, place: folder.place.as_ref().map(|place| place.join(file_name)) };
        steps.generate(&mut self.resources)?;
        plugins::generate(self.load_plugins(&steps, "generators")?, folder, &mut self.resources)?;
        for item in kustomization.get("components").items()? {
            let path = item.text()?;
            match RemoteRef::git(&path) {
                Some(remote) => self.include_remote(folder, &remote, Role::Component),
                None => self.include_folder(folder, &path, Role::Component),
            }
            .at(item.node)?;
        }
        steps.transform(self.config.tables(), &mut self.resources)?;
        plugins::transform(self.load_plugins(&steps, "transformers")?, folder, &mut self.resources)?;
        plugins::validate(self.load_plugins(&steps, "validators")?, folder, &mut self.resources)?;
        kustomization
            .get("vars")
            .items()?
            .into_iter()
            .try_for_each(|entry| self.variables.declare(entry, folder, &mut self.resources).at(entry.node))
    }

    fn load_schema(&self, folder: &Folder, openapi: Setting) -> Result<()> {
        openapi.pairs()?;
        let path = openapi.get("path");
        let version = openapi.get("version");
        if path.is_set() && version.is_set() {
            return Err(openapi.invalid("`openapi` has either a `path` or a `version`"));
        }
        if !["", "v1.21.2"].contains(&version.text()?.as_str()) {
            return Err(version.invalid("the only built-in schema is `v1.21.2`; give others as a `path`"));
        }
        if path.is_set() {
            self.resources.schemas.offer(json_or_yaml(&folder.read(path)?)?);
        }
        Ok(())
    }

    fn load_config(&mut self, folder: &Folder, kustomization: Setting) -> Result<()> {
        let mut own = Config::builtin();
        for path in kustomization.get("configurations").items()? {
            let file = folder.read(path)?.parse(helm::parse_keeping_integers)?;
            own.add(&Tables::read(Setting::strict(&file))?).at(path.node)?;
        }
        self.config.merge(own)?;
        for path in kustomization.get("crds").items()? {
            let tables = Tables::from_definitions(&json_or_yaml(&folder.read(path)?)?);
            self.config.add(&tables.at(path.node)?).at(path.node)?;
        }
        Ok(())
    }

    /// The plugins under `field`: first those written in place, then those in files and folders.
    fn load_plugins(&self, steps: &Steps, field: &'static str) -> Result<Vec<Plugin>> {
        let mut level = Self::new(self.resources.schemas, self.resources.budget);
        let mut paths = Vec::new();
        for item in steps.kustomization.get(field).items()? {
            let text = item.text()?;
            match parse_objects(&text, item.node.embedded_origin().as_ref()) {
                Ok(inline) => level.resources.push_nodes(inline)?,
                Err(error) if text.contains('\n') => return Err(error.at(item.node)),
                Err(_) => paths.push(item),
            }
        }
        paths.into_iter().try_for_each(|item| level.include(steps.folder, item))?;
        level.resources.into_vec().into_iter().map(|resource| Plugin::new(resource, steps.place.as_ref())).collect()
    }

    /// Adds an item of `resources`: a file, a folder or a URL.
    fn include(&mut self, folder: &Folder, item: Setting) -> Result<()> {
        match item.text()?.as_str() {
            "" => Err(item.invalid("this item is empty; name a file or a folder, or remove its `-`")),
            written => self.include_path(folder, written).at(item.node),
        }
    }

    fn include_path(&mut self, folder: &Folder, written: &str) -> Result<()> {
        match &RemoteRef::candidates(written)[..] {
            [] => {}
            // What can't be fetched or read as a file may still be a repository.
            [file, git] => {
                return match self.include_remote(folder, file, Role::Base) {
                    Err(error) if !matches!(error.kind(), ErrorKind::Duplicate { .. }) => {
                        self.include_remote(folder, git, Role::Base)
                    }
                    done => done,
                };
            }
            [only, ..] => return self.include_remote(folder, only, Role::Base),
        }
        let path = folder.dir.join(written)?;
        if folder.tree.kind(&path)? == Some(EntryKind::Folder) {
            return self.include_folder(folder, written, Role::Base);
        }
        self.include_file(
            folder,
            &folder.read_in(folder.tree, &path)?,
            folder.place.as_ref().map(|place| place.join(written)),
        )
    }

    fn include_file(&mut self, folder: &Folder, file: &File, place: Option<Place>) -> Result<()> {
        let read = folder.parse_resources(file)?;
        self.resources.budget.add_values(read.values)?;
        for node in objects(read.strict()?)? {
            let mut resource = Resource::new(node, self.resources.schemas);
            if let Some(place) = &place {
                resource.annotations_mut().insert(ORIGIN_ANNOTATION, place.label());
            }
            self.resources.push(resource)?;
        }
        Ok(())
    }

    fn include_remote(&mut self, folder: &Folder, remote: &RemoteRef, role: Role) -> Result<()> {
        let (tree, path) = folder.fetch(remote)?;
        match remote {
            RemoteRef::File { .. } => self.include_file(
                folder,
                &folder.read_in(&*tree, &path)?,
                folder.place.as_ref().map(|_| Place::of(remote)),
            ),
            RemoteRef::Git { .. } => self.descend(&folder.enter_remote(&*tree, path, remote)?, role),
        }
    }

    fn include_folder(&mut self, folder: &Folder, written: &str, role: Role) -> Result<()> {
        if written.is_empty() || written.starts_with('/') {
            return Err(invalid("a folder must be named by a path from this one"));
        }
        self.descend(&folder.enter(folder.dir.join(written)?, written)?, role)
    }

    fn descend(&mut self, folder: &Folder, role: Role) -> Result<()> {
        let label = || folder.tree.label(&folder.dir);
        let Some(path) = kustomization::find_file(folder.tree, &folder.dir)? else {
            return Err(kustomization::absent(folder.tree, &folder.dir));
        };
        let node = kustomization::parse(&folder.read_in(folder.tree, &path)?)?;
        let kustomization = Setting::strict(&node);
        match (role, kustomization::is_component(kustomization)) {
            (Role::Component, true) => {
                self.run(folder, path.name(), kustomization)?;
                let config = std::mem::take(&mut self.config);
                self.config.merge(config)
            }
            (Role::Component, false) => {
                Err(invalid(format!("`{}` is no `kind: Component`; list it under `resources`", label())))
            }
            (Role::Base, true) => Err(invalid(format!("`{}` is a Component; list it under `components`", label()))),
            (Role::Base, false) => {
                let mut base = Self::new(self.resources.schemas, self.resources.budget);
                base.run(folder, path.name(), kustomization)?;
                self.absorb(base)
            }
        }
    }

    fn absorb(&mut self, base: Self) -> Result<()> {
        base.resources.into_vec().into_iter().try_for_each(|resource| self.resources.push(resource))?;
        self.config.merge(base.config)?;
        self.variables.merge(base.variables)
    }
}

fn json_or_yaml(file: &File) -> Result<foresail_yaml::Node> {
    file.parse(if file.bytes.starts_with(b"{") { json::parse } else { helm::parse })
}
