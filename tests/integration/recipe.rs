//! A user's own recipe for an image.

use crate::support::{self, Exits, Workspace};
use std::os::unix::fs::PermissionsExt;

#[test]
fn a_faulty_recipe_is_named_before_anything_is_built() {
    let workspace = Workspace::new();
    workspace.write("loose.txt", "six==1.16.0\n");
    for (recipe, cause) in [
        ("name: default", "is taken"),
        ("name: a\npackage: [upx]", "packages"),
        ("name: a\npackages: [-y]", "not the name of a Debian package"),
        ("name: a\npython_requirements: loose.txt", "holds no hashes"),
        ("name: a\nghidra_zip: loose.txt", "not a release of Ghidra"),
        ("name: a\nfiles: {/../a: loose.txt}", "give a full path"),
        ("name: a\nfiles: {/a: absent}", "absent: No such file"),
        ("name: a\ntools: [{name: t, usage: t}]", "either `package` or `version`"),
    ] {
        workspace.write("recipe.yaml", recipe);
        let mut build = workspace.command("image build --recipe recipe.yaml");
        build.env("PATH", "").exits(2).says(&["recipe.yaml", cause]);
    }
}

#[test]
#[ignore = "builds a second image"]
fn a_recipe_adds_to_the_default_image() {
    let (workspace, cache) = (Workspace::new(), support::spare_cache());
    let recipe = "
name: more
python_requirements: requirements.txt
files: {/usr/local/bin/greet: greet}
setup: echo hello >/etc/greeting
tools:
  - {name: hexedit, package: hexedit, usage: hexedit FILE}
  - {name: termcolor, package: 'python:termcolor', usage: import termcolor}
  - {name: greet, version: 1.10, usage: greet}
";
    workspace.write("more/recipe.yaml", recipe);
    workspace.write("more/requirements.txt", "termcolor==2.4.0 --hash=sha256:9297c0df9c99445c2412e832e882a7884038a25617c60cea2ad69488d4040d63\n");
    workspace.write("more/greet", "#!/bin/sh\ncat /etc/greeting\n");
    std::fs::set_permissions(workspace.path("more/greet"), PermissionsExt::from_mode(0o755))
        .unwrap();
    let mut build = workspace.command("image build --recipe more/recipe.yaml");
    build.env("CRACKMEBENCH_HOME", cache.path()).exits(0);

    let script =
        "greet && which hexedit gdb && python3 -c 'import termcolor' && /harness/list_tools";
    let mut exec = workspace.exec("S01 --image more", &["sh", "-c", script]);
    let printed = exec.env("CRACKMEBENCH_HOME", cache.path()).exits(0);
    printed.says(&["hello\n", "hexedit FILE", "2.4.0", "1.10"]);
}
