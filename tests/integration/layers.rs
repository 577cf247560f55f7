//! Which folder of `src/` may use which, and that no files import each other in a circle.

use crate::support::files_under;
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Each folder, with the others that it may use. `docs/architecture.md` says what each is for.
const LAYERS: [(&str, &[&str]); 9] = [
    ("cli", &["run", "model", "task", "sandbox", "results", "protocol", "util"]),
    ("run", &["model", "task", "sandbox", "results", "protocol", "util"]),
    ("model", &["task", "results", "protocol", "util"]),
    ("task", &["sandbox", "results", "protocol", "util"]),
    ("sandbox", &["protocol", "util"]),
    ("results", &["protocol", "util"]),
    ("guest", &["protocol"]),
    ("protocol", &[]),
    ("util", &[]),
];

/// A path from the crate's root, such as `["sandbox", "vm", "qemu"]`.
type ModulePath = Vec<String>;
type Imports = BTreeMap<ModulePath, BTreeSet<ModulePath>>;

/// The code of each module, without its unit tests.
fn modules() -> BTreeMap<ModulePath, String> {
    let mut modules = BTreeMap::new();
    for (path, bytes) in files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")) {
        let Some(name) = path.to_str().unwrap().strip_suffix(".rs") else { continue };
        if ["lib", "main"].contains(&name) || name.ends_with("/tests") {
            continue;
        }
        let name = name.trim_end_matches("/mod").trim_end_matches("/main");
        let text = String::from_utf8(bytes).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests").next().unwrap();
        modules.insert(name.split('/').map(str::to_owned).collect(), code.to_owned());
    }
    modules
}

/// Every path that `code` spells out from `crate` or `super`, as seen from the crate's root.
fn paths_in(module: &ModulePath, code: &str) -> Vec<ModulePath> {
    let paths = Regex::new(r"\b((?:crate|super)(?:::\w+)*)(?:::\{([^;]*)\};)?").unwrap();
    let mut found = Vec::new();
    for captures in paths.captures_iter(code) {
        for item in captures.get(2).map_or("", |list| list.as_str()).split(',') {
            let mut path = module.clone();
            for part in captures[1].split("::").chain(item.trim().split("::")) {
                match part {
                    "crate" => path.clear(),
                    "super" => _ = path.pop(),
                    "self" | "" => {}
                    name => path.push(name.to_owned()),
                }
            }
            found.push(path);
        }
    }
    found
}

/// For each module, the modules that define what it imports.
fn imports() -> Imports {
    let modules = modules();
    let re_exports = Regex::new(r"pub use (\w+)::([^;]*);").unwrap();
    let re_exports = BTreeMap::from_iter(
        modules
            .iter()
            .map(|(module, code)| (module, Vec::from_iter(re_exports.captures_iter(code)))),
    );
    let home_of = |path: ModulePath| {
        let length =
            (1..=path.len()).rev().find(|length| modules.contains_key(&path[..*length]))?;
        let mut home = path[..length].to_vec();
        let Some(name) = path.get(length) else { return Some(home) };
        let lists_it =
            |list: &str| list.split([' ', ',', '{', '}', ':', '\n']).any(|it| it == name);
        while let Some(child) = re_exports[&home].iter().find(|it| lists_it(&it[2])) {
            home.push(child[1].to_owned());
        }
        Some(home)
    };
    let imports_of = |(module, code): (&ModulePath, &String)| {
        (module.clone(), paths_in(module, code).into_iter().filter_map(home_of).collect())
    };
    modules.iter().map(imports_of).collect()
}

/// The modules that lead back to themselves. A folder's `mod.rs` and the files under it are one
/// whole, so imports between them are left out.
fn modules_in_circles(imports: &Imports) -> Vec<String> {
    let leads_back = |start: &&ModulePath| {
        let mut reached = BTreeSet::new();
        let mut waiting = vec![*start];
        while let Some(module) = waiting.pop() {
            for other in &imports[module] {
                let is_family = other.starts_with(module) || module.starts_with(other);
                if !is_family && reached.insert(other) {
                    waiting.push(other);
                }
            }
        }
        reached.contains(start)
    };
    imports.keys().filter(leads_back).map(|module| module.join("::")).collect()
}

#[test]
fn each_folder_uses_only_those_that_it_may() {
    let layers = BTreeMap::from(LAYERS);
    let imports = imports();
    let folders = BTreeSet::from_iter(imports.keys().map(|module| module[0].as_str()));
    assert!(folders.iter().eq(layers.keys()), "{folders:?}");
    for (module, used) in &imports {
        for other in used.iter().filter(|other| other[0] != module[0]) {
            assert!(layers[&*module[0]].contains(&&*other[0]), "{module:?} uses {other:?}");
        }
    }
    let path = |text: &str| Vec::from_iter(text.split("::").map(str::to_owned));
    let used_by_doctor = &imports[&path("cli::doctor")];
    assert!(used_by_doctor.contains(&path("sandbox::diagnosis")), "the search is blind");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_eq!(modules_in_circles(&imports()), [""; 0]);

    let path = |name: &str| vec![name.to_owned()];
    let edges = [("a", "b"), ("b", "a"), ("c", "a")];
    let example = Imports::from(edges.map(|(from, to)| (path(from), BTreeSet::from([path(to)]))));
    assert_eq!(modules_in_circles(&example), ["a", "b"]);
}
