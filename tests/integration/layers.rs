//! The table of modules in `docs/architecture.md` is the rule for who may use whom.

use crate::support::files_under;
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

/// Each module, with the number of its row.
fn rows() -> BTreeMap<String, usize> {
    let page = std::fs::read_to_string(Path::new(CHECKOUT).join("docs/architecture.md")).unwrap();
    let table = page.split("| Module | Job |").nth(1).unwrap().split("\n\n").next().unwrap();
    let names = |(row, line): (usize, &str)| {
        let cell = line.split('|').nth(1).unwrap_or_default();
        Vec::from_iter(cell.split('`').skip(1).step_by(2).map(|name| (name.to_owned(), row)))
    };
    table.lines().enumerate().flat_map(names).collect()
}

/// Each module, with the others that it names.
fn uses() -> BTreeMap<String, BTreeSet<String>> {
    let paths = Regex::new(r"\bcrate::(?:(\w+)|\{([^;]*)\};)").unwrap();
    let starts = Regex::new(r"(?:^|,)\s*(\w+)").unwrap();
    let mut uses = BTreeMap::<_, BTreeSet<_>>::new();
    for (path, bytes) in files_under(&Path::new(CHECKOUT).join("src")) {
        let module = path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        if path.extension().unwrap() != "rs" || ["lib", "main"].contains(&module) {
            continue;
        }
        let text = String::from_utf8(bytes).unwrap();
        let depth = path.iter().count() - usize::from(path.ends_with("mod.rs"));
        let code = text.split("#[cfg(test)]\nmod tests").next().unwrap();
        assert!(
            !code.contains(&"super::".repeat(depth)),
            "{} leaves its module by `super`",
            path.display()
        );
        let used = uses.entry(module.to_owned()).or_default();
        for found in paths.captures_iter(&text) {
            let list = found.get(1).or(found.get(2)).unwrap().as_str();
            used.extend(starts.captures_iter(list).map(|name| name[1].to_owned()));
        }
        used.remove(module);
    }
    uses
}

#[test]
fn dependencies_point_down_the_table() {
    let (rows, uses) = (rows(), uses());
    assert_eq!(Vec::from_iter(rows.keys()), Vec::from_iter(uses.keys()));
    for (module, used) in &uses {
        for other in used {
            assert!(rows[other] > rows[module], "{module} uses {other}, which is not below it");
        }
    }
    assert!(uses["cli"].contains("matrix") && uses["matrix"].contains("digest"));
}

#[test]
fn reports_start_no_vm_and_the_guest_knows_only_the_protocol() {
    let (rows, uses) = (rows(), uses());
    assert!(rows["report"] > rows["process"]);
    // The second serves only its unit tests.
    assert_eq!(Vec::from_iter(&uses["guest"]), ["protocol", "seeded"]);
}
