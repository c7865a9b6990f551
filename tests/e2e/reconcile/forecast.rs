//! After random edits, `reconcile` deletes exactly what `diff` has said will be deleted.
//!
//! Every object is a claim, since `diff` names each claim that will be deleted in a `data-loss` risk.

use std::collections::BTreeSet;

use super::fleet::{Fleet, SOURCE, claim, helm_release, marked};

const SEEDS: std::ops::Range<u64> = 0..10;
const FLAGS: &str = "--all --prune --allow-data-loss --prune-limit 100";

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Kustomization,
    Release,
    Claim,
}

#[derive(Debug, Clone)]
struct Item {
    kind: Kind,
    name: String,
    /// The position of what holds it, which comes earlier; none for the cluster's folder.
    owner: Option<usize>,
    /// Whether its `releaseName` differs from its name.
    has_release_name: bool,
    is_in_git: bool,
    is_marked: bool,
    is_suspended: bool,
    prune: &'static str,
    deletion_policy: &'static str,
}

/// xorshift64*
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 ^= self.0 >> 12;
        self.0 ^= self.0 << 25;
        self.0 ^= self.0 >> 27;
        (self.0.wrapping_mul(0x2545_f491_4f6c_dd1d) >> 33) as usize % bound
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Something that comes before position `at`, and can hold an item of `kind`.
    fn owner(&mut self, items: &[Item], at: usize, kind: Kind) -> Option<usize> {
        let can_hold = |owner: Kind| owner == Kind::Kustomization || (owner == Kind::Release && kind == Kind::Claim);
        let owners = (0..at).filter(|&other| can_hold(items[other].kind)).map(Some);
        self.pick(&owners.chain([None]).collect::<Vec<_>>())
    }

    fn prune(&mut self) -> &'static str {
        self.pick(&["prune: true, ", "prune: true, ", "prune: true, ", "prune: false, ", ""])
    }

    fn items(&mut self) -> Vec<Item> {
        let mut items = Vec::new();
        for kind in [[Kind::Kustomization].repeat(5), [Kind::Release].repeat(4), [Kind::Claim].repeat(30)].concat() {
            items.push(Item {
                kind,
                name: format!("{}{}", format!("{kind:?}")[..1].to_lowercase(), items.len()),
                owner: self.owner(&items, items.len(), kind),
                has_release_name: false,
                is_in_git: true,
                is_marked: self.below(7) == 0,
                is_suspended: false,
                prune: self.prune(),
                deletion_policy: self.pick(&["", "", "", "deletionPolicy: Orphan, ", "deletionPolicy: Delete, "]),
            });
        }
        items
    }

    fn edit(&mut self, items: &mut [Item]) {
        let bound = self.pick(&[9, items.len(), items.len()]);
        let at = self.below(bound);
        let owner = self.owner(items, at, items[at].kind);
        let item = &mut items[at];
        match self.below(9) {
            0 => item.owner = owner,
            1 => item.name.push('x'),
            2 => item.prune = self.prune(),
            3 => item.is_suspended ^= true,
            4 => item.is_marked ^= true,
            5 => item.has_release_name = true,
            _ => item.is_in_git = false,
        }
    }
}

fn write(fleet: &Fleet, items: &[Item]) {
    let folder = |owner: Option<usize>| owner.map_or("cluster".to_owned(), |at| format!("folder{at}"));
    let held_by = |owner| items.iter().enumerate().filter(move |(_, item)| item.owner == owner && item.is_in_git);
    let manifest = |(at, item): (usize, &Item)| {
        let suspend = if item.is_suspended { "suspend: true, " } else { "" };
        let object = match item.kind {
            Kind::Claim => claim(&item.name),
            Kind::Release => {
                let claims = held_by(Some(at)).map(|(_, own)| format!("{}: {}", own.name, own.is_marked));
                let values = format!("values: {{claims: {{{}}}}}", claims.collect::<Vec<_>>().join(", "));
                let no_wait =
                    ["install", "upgrade", "uninstall"].map(|action| format!("{action}: {{disableWait: true}}, "));
                let name =
                    if item.has_release_name { format!("releaseName: {}-new, ", item.name) } else { String::new() };
                helm_release(&item.name, "claims", &[suspend, &name, &no_wait.concat(), &values].concat())
            }
            Kind::Kustomization => {
                let spec = [suspend, item.prune, item.deletion_policy, SOURCE].concat();
                format!(
                    "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {}, namespace: NS}}\n\
                     spec: {{interval: 1m, path: {}, {spec}}}\n",
                    item.name,
                    folder(Some(at))
                )
            }
        };
        format!("---\n{}", if item.is_marked { marked(&object, "prune: disabled") } else { object })
    };
    let kustomizations = (0..items.len()).filter(|&at| items[at].kind == Kind::Kustomization);
    for owner in kustomizations.map(Some).chain([None]) {
        fleet.write(&format!("{}/all.yaml", folder(owner)), &held_by(owner).map(manifest).collect::<String>());
    }
}

/// The claims that are not being deleted.
fn claims(fleet: &Fleet) -> BTreeSet<String> {
    let list = fleet.get("persistentvolumeclaims");
    let all = list["items"].as_array().unwrap().iter().map(|claim| &claim["metadata"]);
    all.filter(|metadata| metadata["deletionTimestamp"].is_null())
        .map(|own| own["name"].as_str().unwrap().into())
        .collect()
}

#[test]
fn reconcile_deletes_what_diff_says() {
    let template = claim("'{{ $.Release.Name }}-{{ $name }}'").replacen(
        "metadata: {",
        "metadata: { {{ if $keep }}annotations: {helm.sh/resource-policy: keep}, {{ end }}",
        1,
    );
    let mut deleted_in_all = 0;
    for seed in SEEDS {
        let mut random = Random(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1);
        let fleet = Fleet::new();
        fleet.write("charts/claims/Chart.yaml", "{apiVersion: v2, name: claims, version: 1.0.0}");
        let range = "{{- range $name, $keep := .Values.claims }}\n";
        fleet.write("charts/claims/templates/all.yaml", &[range, &template, "{{- end }}"].concat());
        let apply = |items: &[Item]| {
            write(&fleet, items);
            let ended = fleet.run(FLAGS);
            assert_eq!(ended.code, Some(0), "seed {seed}: {}", ended.text);
        };
        let mut items = random.items();
        apply(&items);
        items[random.below(9)].is_suspended = true;
        apply(&items);
        let base = fleet.sandbox.commit("repo", &[]);
        let before = claims(&fleet);

        (0..12).for_each(|_| random.edit(&mut items));
        write(&fleet, &items);
        let diff =
            fleet.sandbox.command(&format!("foresail diff cluster --repo repo --base {base} --format json")).output();
        let diff: serde_json::Value = serde_json::from_slice(&diff.unwrap().stdout).unwrap();
        let risks = diff["changes"].as_array().unwrap().iter().flat_map(|change| change["risks"].as_array().unwrap());
        let losses: Vec<&str> =
            risks.filter(|risk| risk["code"] == "data-loss").map(|risk| risk["message"].as_str().unwrap()).collect();
        let is_foretold =
            |name: &&String| losses.iter().any(|loss| loss.contains(&format!("`{name}` will be deleted.")));
        let foretold: BTreeSet<&String> = before.iter().filter(is_foretold).collect();

        // What is suspended waits, as `diff` says, so the rest goes once it is resumed.
        apply(&items);
        items.iter_mut().for_each(|item| item.is_suspended = false);
        apply(&items);
        let after = claims(&fleet);
        let deleted: BTreeSet<&String> = before.difference(&after).collect();
        assert_eq!(deleted, foretold, "seed {seed}: {}\n{losses:#?}", fleet.tool("git -C repo diff -U99"));
        deleted_in_all += deleted.len();
    }
    assert!(deleted_in_all > 2 * SEEDS.count(), "only {deleted_in_all} claims were deleted");
}
