use foresail_yaml::Node;

use crate::Document;

/// A document that runs at some point of a release's life instead of being part of it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Hook {
    /// The document.
    pub document: Document,
    /// When it runs.
    pub events: Vec<HookEvent>,
    /// Lighter hooks run first.
    pub weight: i64,
    /// When it is deleted, as it says itself. With none, Helm deletes it before it is created again.
    pub delete_policies: Vec<DeletePolicy>,
}

/// Defines an enum whose variants Helm knows by these names.
macro_rules! named {
    ($(#[$doc:meta])* $type:ident { $($variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $type {
            $(#[doc = concat!("`", $name, "`.")] $variant,)*
        }

        impl $type {
            /// Helm's name for it.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What Helm's `name` stands for.
            pub fn parse(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

named! {
    /// When a hook runs.
    HookEvent {
        PreInstall = "pre-install",
        PostInstall = "post-install",
        PreUpgrade = "pre-upgrade",
        PostUpgrade = "post-upgrade",
        PreRollback = "pre-rollback",
        PostRollback = "post-rollback",
        PreDelete = "pre-delete",
        PostDelete = "post-delete",
        Test = "test",
    }
}

named! {
    /// When a hook is deleted.
    DeletePolicy {
        BeforeHookCreation = "before-hook-creation",
        HookSucceeded = "hook-succeeded",
        HookFailed = "hook-failed",
    }
}

impl HookEvent {
    /// The events at which `object` runs. None if it is no hook, or has an event that Helm doesn't know.
    pub fn all_of(object: &Node) -> Option<Vec<Self>> {
        let listed = annotation(object, "helm.sh/hook")?;
        let event = |name: &str| Self::parse(name).or((name == "test-success").then_some(Self::Test));
        listed.split(',').map(str::trim).map(event).collect()
    }

    /// Whether it comes with an install.
    pub fn is_of_install(self) -> bool {
        matches!(self, Self::PreInstall | Self::PostInstall)
    }

    /// Whether it comes with an upgrade.
    pub fn is_of_upgrade(self) -> bool {
        matches!(self, Self::PreUpgrade | Self::PostUpgrade)
    }
}

impl DeletePolicy {
    /// The policies that `hook` names.
    pub fn all_of(hook: &Node) -> Vec<Self> {
        let listed = annotation(hook, "helm.sh/hook-delete-policy").unwrap_or_default();
        listed.split(',').map(str::trim).filter_map(Self::parse).collect()
    }

    /// Whether `hook` has it, by name or by default.
    pub fn holds_for(self, hook: &Node) -> bool {
        match annotation(hook, "helm.sh/hook-delete-policy") {
            Some(_) => Self::all_of(hook).contains(&self),
            None => self == Self::BeforeHookCreation,
        }
    }
}

fn annotation(object: &Node, key: &str) -> Option<String> {
    Some(object["metadata"]["annotations"].get(key)?.scalar_text()?.to_lowercase())
}

pub(super) enum Class {
    Plain(Document),
    Hook(Hook),
    /// With the warning to give.
    Dropped(String),
}

impl Hook {
    /// Whether `helm test` runs it.
    pub fn is_test(&self) -> bool {
        self.events.contains(&HookEvent::Test)
    }

    pub(super) fn classify(document: Document) -> Class {
        let node = &document.node;
        let Some(listed) = annotation(node, "helm.sh/hook") else { return Class::Plain(document) };
        let Some(events) = HookEvent::all_of(node) else {
            let Document { template, kind, name, .. } = &document;
            return Class::Dropped(format!(
                "Helm drops {kind} {name} of {template}: it doesn't know the hook `{listed}`"
            ));
        };
        let weight = annotation(node, "helm.sh/hook-weight").and_then(|weight| weight.parse().ok()).unwrap_or(0);
        let delete_policies = DeletePolicy::all_of(node);
        Class::Hook(Self { document, events, weight, delete_policies })
    }
}
