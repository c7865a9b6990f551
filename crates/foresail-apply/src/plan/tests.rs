//! Each decision to delete or to spare, as a row.
//!
//! A repository is written as paths, such as `apps/Cart/pvc`. A word that starts with a capital is a HelmRelease, the
//! names in [`OBJECTS`] are objects, and any other word is a Kustomization that prunes. All lie below `root`. A word
//! may have marks, as in `apps+noprune`. A row has the repository that was applied, and then what git has at each
//! later run. It gives what the last of those does.

use serde_json::{Value, json};

use super::*;
use crate::api::Reference;
use crate::error::Error;
use crate::installation::Installation;
use crate::kustomization::{Inventory, InventoryEntry};
use crate::ledger::Stored;
use crate::lineage::Link;
use crate::release::{Address, Entry, Failures, History, Provenance, Receipt, history};
use crate::settings::Settings;
use foresail_flux::{Kind, ObjectKey};
use foresail_kube::ObjectId;

const OBJECTS: [(&str, &str); 4] =
    [("map", "ConfigMap"), ("map2", "ConfigMap"), ("pvc", "PersistentVolumeClaim"), ("ns", "Namespace")];

fn installation() -> Installation {
    Installation::new("ops", "foresail", "host/fleet", "prod")
}

fn key(name: &str) -> ObjectKey {
    let kind = if name.starts_with(char::is_uppercase) { Kind::HelmRelease } else { Kind::Kustomization };
    ObjectKey::new(kind, ObjectId::new("shop", name))
}

fn address(name: &str) -> Address {
    Address { namespace: "shop".into(), name: name.into() }
}

type Tamper = fn(&mut Observed);

/// One state of git.
#[derive(Default)]
struct Git {
    desired: Desired,
    turns: Turns,
    /// Each object as it would be in the cluster, with its owner and whether it is marked to be kept.
    objects: Vec<(ObjectKey, Value, bool)>,
}

impl Git {
    fn of(paths: &str) -> Self {
        let mut git = Self::default();
        git.desired.installation = installation();
        git.declare("root", &[]);
        for path in paths.split_whitespace() {
            let mut owner = key("root");
            for word in path.split('/').filter(|word| *word != "root") {
                let name = word.split('+').next().unwrap();
                match OBJECTS.iter().find(|(known, _)| *known == name) {
                    Some((_, kind)) => git.hold(&owner, kind, word),
                    None if name == "root" => git.declare(word, &[]),
                    None => {
                        if !git.desired.has(&key(name)) {
                            git.declare(word, &git.desired.declared[&owner].links.clone());
                        }
                        owner = key(name);
                    }
                }
            }
        }
        git
    }

    fn declare(&mut self, word: &str, owners: &[Link]) {
        let name = word.split('+').next().unwrap();
        let has = |mark: &str| word.split('+').any(|part| part == mark);
        let key = key(name);
        let link = Link {
            kind: key.kind.to_string(),
            namespace: "shop".into(),
            name: name.into(),
            prunes: !has("noprune"),
            cascades: has("delete") || !(has("noprune") || has("orphan") || has("suspend")),
            is_marked: has("keep"),
            allow_data_loss: word
                .split('+')
                .find_map(|part| part.strip_prefix("allow="))
                .map(|list| list.replace(':', "/")),
        };
        let provenance = Provenance {
            installation: installation(),
            namespace: "shop".into(),
            name: name.into(),
            target_namespace: "shop".into(),
            owners: owners.to_vec(),
            is_kept: link.is_marked || !link.cascades,
            allow_data_loss: link.allow_data_loss.clone(),
            ..Provenance::default()
        };
        let mut address = address(word.split('+').find_map(|part| part.strip_prefix("as=")).unwrap_or(name));
        if has("elsewhere") {
            address.namespace = "vault".into();
        }
        let release =
            (key.kind == Kind::HelmRelease).then_some(DeclaredRelease { address, provenance, ..Default::default() });
        if let Some(release) = &release {
            self.desired.addresses.insert(release.address.clone(), vec![key.clone()]);
            self.desired.marks.insert(release.mark(), vec![key.clone()]);
        }
        let is_below_paused = owners.iter().filter_map(Link::key).any(|owner| self.desired.declared[&owner].is_paused);
        let is_paused = has("suspend") || is_below_paused;
        if has("failed") {
            self.turns.failed.insert(key.clone());
        } else if !has("blocked") && !has("unnamed") && !has("unseen") {
            self.turns.applied.insert(key.clone());
        }
        let declared = Declared {
            links: [&[link], owners].concat(),
            share: if has("unnamed") { Share::Nobody } else { Share::Own },
            skip_reason: is_paused.then(|| SkipReason::Suspended(String::new())),
            is_paused,
            are_contents_known: !has("unseen"),
            is_in_a_file: true,
            service_account: None,
            release,
        };
        self.desired.declared.insert(key, declared);
    }

    fn hold(&mut self, owner: &ObjectKey, kind: &str, word: &str) {
        let name = word.split('+').next().unwrap();
        let labels = json!({"kustomize.toolkit.fluxcd.io/name": owner.id.name.as_str(), "kustomize.toolkit.fluxcd.io/namespace": "shop"});
        let live = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "labels": labels}});
        let is_kept = word.ends_with("+keep");
        if owner.kind != Kind::HelmRelease {
            self.desired.objects.insert(Reference::of(&live).identity(), is_kept);
        }
        self.objects.push((owner.clone(), live, is_kept));
    }

    /// The cluster after a run has applied all of it.
    fn applied(&self) -> Observed {
        let mut observed = Observed::default();
        for (key, declared) in &self.desired.declared {
            let Some(DeclaredRelease { address, provenance, .. }) = &declared.release else {
                let entry = |(_, live, is_kept): &(_, Value, bool)| InventoryEntry {
                    reference: Reference::of(live),
                    is_kept: *is_kept,
                    ..InventoryEntry::default()
                };
                let objects = self.objects.iter().filter(|(owner, ..)| owner == key).map(entry).collect();
                let inventory = Inventory { owners: declared.links.clone(), objects, ..Inventory::default() };
                observed.inventories.insert(key.clone(), inventory);
                continue;
            };
            let receipt = Receipt { number: 1, inputs: "a".into(), is_deployed: true, ..Receipt::default() };
            let document = Entry {
                address: address.clone(),
                provenance: provenance.clone(),
                revisions: vec![receipt],
                failures: None,
            };
            observed.entries.insert(address.clone(), Stored { document, ..Stored::default() });
            observed.histories.insert(address.clone(), stamped(provenance));
        }
        observed
    }
}

fn stamped(provenance: &Provenance) -> History {
    let mut history = history("deployed:a");
    history.revisions[0].stamp.as_mut().unwrap().provenance = provenance.clone();
    history
}

fn unlimited() -> Settings {
    Settings { prune_limit: 100, ..Settings::default() }
}

/// `states` are separated by `|`. `tamper` changes the cluster once the first has been applied.
fn last_run(states: &str, settings: &Settings, tamper: Tamper) -> String {
    let states: Vec<Git> = states.split('|').map(Git::of).collect();
    let mut observed = states[0].applied();
    tamper(&mut observed);
    for git in &states[1..] {
        upkeep(&git.desired, &mut observed, settings);
    }
    let Git { desired, turns, objects } = states.last().unwrap();
    let mut findings = Findings::default();
    for address in observed.entries.keys() {
        findings.of_releases.insert(address.clone(), Ok(Vec::new()));
    }
    for (owner, live, is_kept) in &states[0].objects {
        let is_taker = |(other, wanted, _): &&(ObjectKey, Value, bool)| {
            other != owner && Reference::of(wanted) == Reference::of(live)
        };
        let found =
            Found { live: live.clone(), next_owner: objects.iter().find(is_taker).map(|(other, ..)| other.clone()) };
        match states[0].desired.release(owner).and_then(|release| findings.of_releases.get_mut(&release.address)) {
            Some(_) if *is_kept => {}
            Some(all) => all.as_mut().unwrap().push(found),
            None => drop(findings.of_inventories.insert(Reference::of(live).identity(), found)),
        }
    }
    let candidates = Candidates::of(desired, &observed, turns);
    if !candidates.concern(desired) {
        return String::new();
    }
    let Ok(actions) = prune(desired, &observed, settings, turns, &candidates, &findings) else {
        return "refused".into();
    };
    let names =
        |objects: &[Value]| objects.iter().map(|live| format!("-{}", Reference::of(live).name)).collect::<Vec<_>>();
    let mut words = Vec::new();
    for action in &actions {
        match action {
            Action::DeleteRecords(entry, _) => words.push(format!("{}=moved", entry.provenance.name)),
            Action::Uninstall(entry, objects) => {
                words.extend([vec![format!("-{}", entry.provenance.name)], names(objects)].concat())
            }
            Action::Sweep(sweep) => words.extend(names(&sweep.objects)),
            Action::Refuse { key, reason: Error::Blocked(_), .. } => words.push(format!("{}=blocked", key.id.name)),
            Action::Refuse { key, .. } => words.push(format!("{}=failed", key.id.name)),
        }
    }
    words.sort();
    words.join(" ")
}

#[track_caller]
fn check(settings: &Settings, rows: &[(&str, &str)]) {
    for (states, expected) in rows {
        assert_eq!(last_run(states, settings, |_| {}), *expected, "{states}");
    }
}

#[test]
fn what_git_lets_go_is_deleted_as_by_flux() {
    let rows = [
        ("apps/A apps/map | apps/A apps/map", ""),
        ("apps/A apps/map | apps", "-A -map"),
        ("apps/deep/A apps/deep/map | ", "-A -map"),
        ("apps+noprune/A apps/map | apps+noprune", ""),
        ("apps/A apps/map | apps+noprune", ""),
        ("apps+noprune/A apps/map | apps", "-A -map"),
        ("apps+noprune/A apps/map | ", ""),
        ("apps+noprune+delete/A apps/map | ", "-A -map"),
        ("apps+orphan/A apps/map | ", ""),
        ("apps+orphan/A apps/map | apps+orphan", "-A -map"),
        ("apps+keep/A apps/map | ", ""),
        ("apps+noprune/deep/A apps/deep/map | apps+noprune", ""),
        ("A+keep map+keep | ", ""),
        ("A/map+keep | ", "-A"),
        ("Outer/Inner | Outer", "-Inner"),
        ("Outer/Inner | ", "-Inner -Outer"),
    ];
    check(&unlimited(), &rows);
}

#[test]
fn what_was_left_behind_stays_until_git_has_it_again() {
    let rows = [
        ("A map | A+keep map+keep | ", ""),
        ("apps/A apps/map | apps+orphan+failed/A apps/map | ", ""),
        ("apps/A apps/map | apps+noprune | apps", ""),
        ("apps/A apps/map | apps+noprune | ", ""),
        ("apps+orphan/A apps/map | | apps", ""),
        ("apps+orphan/A | | apps/A | apps", "-A"),
        ("A+keep | A | ", "-A"),
    ];
    check(&unlimited(), &rows);
}

#[test]
fn nothing_is_deleted_of_what_is_suspended() {
    let rows = [
        ("A | A+suspend | ", ""),
        ("apps/A apps/map | apps+suspend/A apps/map | ", ""),
        ("apps/A apps/map | apps+suspend", ""),
        ("apps/A apps/map | apps+suspend | apps", "-A -map"),
        ("apps/deep/A | apps+suspend/deep", ""),
    ];
    check(&unlimited(), &rows);
    assert_eq!(last_run("A B | ", &unlimited(), |observed| _ = observed.suspended.insert(key("A"))), "-B");
}

#[test]
fn a_removal_waits_until_it_can_be_believed_and_its_owner_is_applied() {
    let rows = [
        ("A other | other+failed", "refused"),
        ("A other | other+unseen", "refused"),
        ("apps/A apps/map B | apps+blocked", "-B A=blocked"),
        ("apps/A apps/map | apps+unnamed", ""),
        ("apps/A B | apps+unnamed", "-B"),
        ("Outer/Inner | Outer+failed", ""),
        ("Outer/Inner | Outer+unseen", ""),
        ("root+allow=* apps/A ns | root+allow=* apps+blocked", "A=blocked"),
    ];
    check(&unlimited(), &rows);
}

#[test]
fn too_much_at_once_is_refused() {
    let rows = [
        ("A B C D | A B", "-C -D"),
        ("A B C | A", "refused"),
        ("A | ", "-A"),
        ("map map2 | ", "refused"),
        ("A B C | A | A B C | A B", "-C"),
    ];
    check(&Settings::default(), &rows);
}

#[test]
fn what_moves_is_not_deleted() {
    let rows = [
        ("old/A old/map | new/A new/map", ""),
        ("A | B+as=A", ""),
        ("A | A+elsewhere", "A=moved"),
        ("A/map | apps/map", "-A"),
        ("apps/map | A/map", ""),
        ("A/map | B/map", "A=failed"),
        ("old/pvc | new/pvc", ""),
        // It is uninstalled in the turn of its HelmRelease.
        ("A | A+as=B", ""),
    ];
    check(&unlimited(), &rows);
}

#[test]
fn a_release_makes_way_for_a_new_name_and_moves_to_a_new_namespace() {
    let rows =
        [("A", (0, 0)), ("A+as=B", (1, 1)), ("A+as=B+suspend", (0, 1)), ("A+elsewhere", (0, 1)), ("B+as=A", (0, 0))];
    let observed = Git::of("A").applied();
    for (paths, expected) in rows {
        let git = Git::of(paths);
        let Renames { to_uninstall, movable } = Renames::of(&git.desired, &observed);
        assert_eq!((to_uninstall.len(), movable.len()), expected, "{paths}");
    }
}

#[test]
fn data_goes_only_by_leave() {
    let rows = [
        ("A/pvc A/map B | ", "-B A=blocked"),
        ("apps/pvc apps/map apps/A B | apps", "-B A=blocked apps=blocked"),
        ("apps/ns apps/deep/map | ", "apps=blocked"),
        ("Outer/pvc Outer/Inner | ", "Inner=blocked Outer=blocked"),
        ("apps/A/pvc apps/map other/map2 | apps other", "-map2 A=blocked"),
        ("A/pvc infra+allow=*/ns | infra+allow=*", "A=blocked"),
        ("A+allow=*/pvc | ", "-A -pvc"),
        ("A/pvc | A+allow=PersistentVolumeClaim:pvc+failed/pvc | ", "-A -pvc"),
        ("A+allow=PersistentVolumeClaim:other/pvc | ", "A=blocked"),
        ("A+allow=*/pvc | A/pvc | ", "A=blocked"),
        ("apps/A/pvc | apps+allow=*", "-A -pvc"),
        ("apps+allow=*/A/pvc | apps", "A=blocked"),
        ("apps+allow=*/deep/pvc | ", "-pvc"),
        ("apps/pvc other | apps other+allow=*", "apps=blocked"),
        ("A/pvc+keep | ", "-A"),
    ];
    check(&unlimited(), &rows);
    check(&Settings { allow_data_loss: true, ..unlimited() }, &[("A/pvc ns | ", "-A -ns -pvc")]);
}

#[test]
fn a_release_is_pruned_only_if_both_books_say_that_it_is_ours() {
    fn stamp(observed: &mut Observed) -> &mut Provenance {
        &mut observed.histories.get_mut(&address("A")).unwrap().revisions[0].stamp.as_mut().unwrap().provenance
    }
    let rows: [(&str, Tamper, &str); 8] = [
        ("A | ", |observed| observed.entries.clear(), ""),
        ("A | A | ", |observed| observed.entries.clear(), "-A"),
        ("A | ", |observed| stamp(observed).installation = Installation::default(), ""),
        ("A | ", |observed| observed.histories.get_mut(&address("A")).unwrap().revisions[0].number = 2, ""),
        ("A+keep | ", |observed| stamp(observed).is_kept = false, ""),
        ("A/pvc | ", |observed| stamp(observed).allow_data_loss = Some("*".into()), "A=blocked"),
        (
            "A | ",
            |observed| observed.flux.add(Kind::HelmRelease, &json!({"metadata": {"namespace": "shop", "name": "A"}})),
            "",
        ),
        ("A | ", |observed| observed.newer_from = Some(jiff::Timestamp::UNIX_EPOCH), ""),
    ];
    for (row, (states, tamper, expected)) in rows.into_iter().enumerate() {
        assert_eq!(last_run(states, &unlimited(), tamper), expected, "row {row}");
    }
}

#[test]
fn records_go_only_for_a_successor_that_git_or_the_ledger_knows() {
    fn twin() -> Address {
        Address { namespace: "tenant".into(), name: "A".into() }
    }
    fn plant(observed: &mut Observed) {
        observed.histories.insert(twin(), observed.histories[&address("A")].clone());
    }
    fn enter(observed: &mut Observed, target_namespace: &str) {
        plant(observed);
        let provenance = Provenance { target_namespace: target_namespace.into(), ..Provenance::default() };
        let document = Entry { address: twin(), provenance, ..Entry::default() };
        observed.entries.insert(twin(), Stored { document, ..Stored::default() });
    }
    let rows: [(Tamper, &str); 3] =
        [(plant, ""), (|observed| enter(observed, "tenant"), ""), (|observed| enter(observed, "shop"), "A=moved")];
    for (row, (tamper, expected)) in rows.into_iter().enumerate() {
        assert_eq!(last_run("A | ", &unlimited(), tamper), expected, "row {row}");
    }
}

#[test]
fn the_ledger_is_filled_from_what_git_and_the_stamps_agree_on() {
    let git = Git::of("apps/A");
    let declared = &git.desired.release(&key("A")).unwrap().provenance;
    let entered = |name: &str, stamp: Provenance| {
        let mut observed = Observed::default();
        let failures = Some(Failures { count: 2, needs_remediation: true, ..Failures::default() });
        observed.histories.insert(address(name), History { failures, ..stamped(&stamp) });
        upkeep(&git.desired, &mut observed, &unlimited());
        observed.entries.remove(&address(name)).map(|stored| stored.document)
    };
    let entry =
        entered("A", Provenance { service_account: Some("admin".into()), owners: Vec::new(), ..declared.clone() });
    let Entry { provenance, revisions, failures, .. } = entry.unwrap();
    assert_eq!(provenance, *declared);
    assert!(revisions[0].seal.is_none());
    assert_eq!(failures.map(|failures| (failures.count, failures.needs_remediation)), Some((2, false)));

    assert_eq!(entered("B", declared.clone()), None);
    assert_eq!(entered("A", Provenance { target_namespace: "kube-system".into(), ..declared.clone() }), None);
    assert_eq!(entered("A", Provenance { installation: Installation::default(), ..declared.clone() }), None);
}

#[test]
fn upkeep_writes_only_what_has_changed() {
    let count =
        |before: &str, after: &str| upkeep(&Git::of(after).desired, &mut Git::of(before).applied(), &unlimited()).len();
    assert_eq!(count("apps/A apps/map B", "apps/A apps/map B"), 0);
    assert_eq!(count("apps/A apps/map B", "apps"), 0);
    assert_eq!(count("apps/A apps/map B", "apps/A apps/map B+keep"), 1);
}
