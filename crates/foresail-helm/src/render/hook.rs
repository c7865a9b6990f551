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
        let annotations = &document.node["metadata"]["annotations"];
        let annotation = |key| annotations.get(key).and_then(|node| node.scalar_text()).map(|text| text.to_lowercase());
        let Some(listed) = annotation("helm.sh/hook") else { return Class::Plain(document) };
        let event = |name: &str| HookEvent::parse(name).or((name == "test-success").then_some(HookEvent::Test));
        let Some(events) = listed.split(',').map(str::trim).map(event).collect() else {
            let Document { template, kind, name, .. } = &document;
            return Class::Dropped(format!(
                "Helm drops {kind} {name} of {template}: it doesn't know the hook `{listed}`"
            ));
        };
        let weight = annotation("helm.sh/hook-weight").and_then(|weight| weight.parse().ok()).unwrap_or(0);
        let policies = annotation("helm.sh/hook-delete-policy").unwrap_or_default();
        let delete_policies = policies.split(',').map(str::trim).filter_map(DeletePolicy::parse).collect();
        Class::Hook(Self { document, events, weight, delete_policies })
    }
}
