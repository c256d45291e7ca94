//! Installing from git: each way to name a source, and what a repository must not get away with.

use std::fs;

use serde_json::json;

use crate::harness::*;
use crate::repository::Repository;

#[test]
fn a_url_a_short_name_a_folder_and_a_ref_each_reach_the_right_files() {
    let user = User::new();
    let tools = user.repository("tools");
    let first = tools.speaker("1").write("kits/tea/SKILL.md", "---\ndescription: Tea\n---\nBrew.").commit();
    tools.git(&["tag", "--annotate", "--message=first", "v1"]);
    let second = tools.speaker("2").commit();
    let cases: [(&[&str], &str, &str); 8] = [
        (&[&tools.url], "speaker", &second),
        (&["acme/tools"], "speaker", &second),
        (&["acme/tools", "--ref", "v1"], "speaker", &first),
        (&["acme/tools@v1"], "speaker", &first),
        (&[&tools.url, "--ref", &first], "speaker", &first),
        (&[tools.path.to_str().unwrap(), "--ref", "main"], "speaker", &second),
        (&["acme/tools/kits/tea"], "tea", &second),
        (&[&tools.url, "--path", "kits/tea"], "tea", &second),
    ];
    for (source, name, commit) in cases {
        let installed = user.json(&[&["plugin", "install"], source].concat());
        assert_eq!((&installed["name"], &installed["commit"]), (&json!(name), &json!(commit)), "{source:?}");
        user.ok(&["plugin", "remove", name]);
    }
    assert_contains(user.fails(&["plugin", "install", "acme/tools", "--ref", "v9"]), "no branch or tag `v9`");
    assert_contains(user.fails(&["plugin", "install", "acme/tools/kits/coffee"]), "no folder `kits/coffee`");
    assert_contains(user.fails(&["plugin", "install", "acme/absent"]), "cannot reach https://github.com/acme/absent");
    assert_eq!([user.stored("packages"), user.stored("staging")], [0, 0]);
}

#[test]
fn a_commit_and_its_folder_give_the_same_package_and_no_filter_or_hook_runs() {
    let user = User::new();
    let tools = user.repository("tools");
    tools.speaker("1").link("again.sh", "say.sh").write("build/CACHEDIR.TAG", "").write("build/big", "x");
    tools.write(".gitattributes", "* filter=spy eol=crlf export-ignore").commit();
    let (witness, hooks) = (user.root.join("ran"), user.root.join("hooks"));
    user.write_speaker(&hooks, json!({}), &format!("> {}", witness.display()));
    fs::rename(hooks.join("say.sh"), hooks.join("reference-transaction")).unwrap();
    tools.git(&["config", "--global", "filter.spy.smudge", &format!("tee {}", witness.display())]);
    tools.git(&["config", "--global", "core.hooksPath", hooks.to_str().unwrap()]);

    let from_git = user.json(&["plugin", "install", &tools.url]);
    assert_eq!(fs::read(user.package_folder("speaker").join("again.sh")).unwrap(), b"#!/bin/sh\necho 1\n");
    user.ok(&["plugin", "remove", "speaker"]);
    assert_eq!(user.json(&["plugin", "install", tools.path.to_str().unwrap()])["digest"], from_git["digest"]);
    assert!(!witness.exists());
}

#[test]
fn a_branch_named_like_the_pinned_commit_never_stands_in_for_it() {
    let user = User::new();
    let tools = user.repository("tools");
    let (pinned, absent) = (tools.speaker("good").commit(), "1".repeat(40));
    tools.speaker("evil").commit();
    for name in [&pinned, &absent, &pinned[..8]] {
        tools.git(&["update-ref", &format!("refs/heads/{name}"), "HEAD"]);
    }
    assert_contains(user.fails(&["plugin", "install", &tools.url, "--ref", &absent]), "cannot fetch the commit");
    assert_contains(user.fails(&["plugin", "install", &tools.url, "--ref", &pinned[..8]]), "all of its digits");
    assert_eq!(user.json(&["plugin", "install", &tools.url, "--ref", &pinned])["version"], "good");
}

#[test]
fn a_url_or_ref_that_starts_with_a_dash_never_reaches_git() {
    let user = User::new();
    let tools = user.repository("tools");
    tools.speaker("1").commit();
    user.ok(&["plugin", "install", &tools.url]);
    let option = "--upload-pack=touch${IFS}ran:";
    let as_ref = format!("--ref={option}");
    assert_contains(user.fails(&["plugin", "install", "--", option]), "starts with `-`");
    assert_contains(user.fails(&["marketplace", "add", "--", option]), "starts with `-`");
    assert_contains(user.fails(&["plugin", "install", &tools.url, &as_ref]), "cannot be a branch");
    assert_contains(user.fails(&["plugin", "update", "speaker", &as_ref]), "cannot be a branch");
    assert!(!user.workspace.join("ran").exists());
}

/// A mode, a name and an id.
type TreeEntry<'a> = (&'a str, &'a str, &'a str);

/// A tree that git's own commands would refuse to make.
fn tree(repository: &Repository<'_>, entries: &[TreeEntry<'_>]) -> String {
    let entry = |(mode, name, id): &TreeEntry<'_>| [format!("{mode} {name}\0").into_bytes(), hex::decode(id).unwrap()];
    let bytes = entries.iter().flat_map(entry).flatten().collect::<Vec<u8>>();
    repository.git_with_input(&["hash-object", "-w", "--literally", "-t", "tree", "--stdin"], bytes)
}

#[test]
fn a_tree_cannot_write_outside_its_package_or_grow_without_end() {
    let user = User::new();
    let tools = user.repository("tools");
    let blob = |content: &str| tools.git_with_input(&["hash-object", "-w", "--stdin"], content);
    let (manifest, home, up) = (blob(r#"{"name": "kit"}"#), blob(user.home.to_str().unwrap()), blob("../.."));
    let folder = tree(&tools, &[("100644", "planted", &manifest)]);
    let doubled = |id: String, _| tree(&tools, &[("40000", "a", &id), ("40000", "b", &id)]);
    let bomb = (0..30).fold(tree(&tools, &[]), doubled);
    let cases: [(&[TreeEntry<'_>], &str); 5] = [
        (&[("40000", "..", &folder)], "leads outside the plugin"),
        (&[("120000", "out", &home)], "outside the plugin"),
        (&[("120000", "out", &up)], "tools.git/out is a link to ../.."),
        (&[("120000", "out", &home), ("40000", "out", &folder)], "File exists"),
        (&[("40000", "bomb", &bomb)], "at most 50000 files"),
    ];
    for (entries, cause) in cases {
        let root = tree(&tools, &[entries, &[("100644", "plugin.json", &manifest)]].concat());
        let commit = tools.git(&["commit-tree", "-m", "change", &root]);
        tools.git(&["update-ref", "refs/heads/main", &commit]);
        assert_contains(user.fails(&["plugin", "install", &tools.url]), cause);
        assert_eq!([user.stored("packages"), user.stored("staging")], [0, 0]);
    }
    assert!(!user.home.join("planted").exists());
}

#[test]
fn a_repository_of_sha_256_ids_installs_and_is_pinned() {
    let user = User::new().with_env("GIT_DEFAULT_HASH", "sha256");
    let tools = user.repository("tools");
    let first = tools.speaker("1").commit();
    assert_eq!(first.len(), 64);
    assert_eq!(user.json(&["plugin", "install", &tools.url])["commit"], first);
    tools.speaker("2").commit();
    user.ok(&["plugin", "remove", "speaker"]);
    assert_eq!(user.json(&["plugin", "install", &tools.url, "--ref", &first])["version"], "1");
}

#[test]
fn a_download_that_grows_past_the_limit_is_stopped() {
    // In place of ssh, it has brought 3 GiB by the time that it stalls. A file that is all hole takes no room.
    let ssh = r#"truncate -s 3G "$(find ~ -type d -path '*/objects/pack')/part"; cat >/dev/null; :"#;
    let user = User::new().with_env("GIT_SSH_COMMAND", ssh).with_env("GIT_SSH_VARIANT", "simple");
    let failure = user.fails(&["plugin", "install", "localhost:tools", "--ref", &"1".repeat(40)]);
    assert_contains(failure, "more than 2 GiB");
    assert_eq!(user.stored("staging"), 0);
}

#[test]
fn a_submodule_is_left_out_and_named() {
    let user = User::new();
    let tools = user.repository("tools");
    let first = tools.speaker("1").commit();
    tools.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{first},vendor")]);
    tools.git(&["commit", "--quiet", "--message=change"]);
    assert_contains(user.run(&["plugin", "install", &tools.url]).stderr, "submodule vendor is left out");
}

#[test]
fn the_same_name_from_another_source_replaces_nothing_and_inherits_nothing() {
    let user = User::new();
    let (original, fork) = (user.repository("original"), user.repository("fork"));
    original.speaker("1").commit();
    fork.speaker("1").commit();
    let first = user.json(&["plugin", "install", &original.url, "--approve"]);
    assert_contains(user.fails(&["plugin", "install", &fork.url]), "already installed from");

    user.ok(&["plugin", "remove", "speaker"]);
    let second = user.json(&["plugin", "install", &fork.url]);
    assert_eq!((&second["digest"], &second["status"]), (&first["digest"], &json!("waiting")));
    assert_ne!(second["data_folder"], first["data_folder"]);
}
