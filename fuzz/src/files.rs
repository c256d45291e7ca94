//! The files that authors and administrators write.

use std::path::{Component, Path};
use std::{env, fs, process};

use plugward_formats::agent::Agent;
use plugward_formats::hook::Fixture;
use plugward_formats::lock::Lock;
use plugward_formats::marketplace::Catalog;
use plugward_formats::package::Package;
use plugward_formats::policy::Document;
use plugward_formats::skill::{Convention, Skill};
use plugward_formats::suggest::suggest;
use plugward_formats::template::{Arguments, Signature, Template, Variables, shell_commands};

/// Skills, commands and agents, with their headers.
pub fn markdown(text: &str) {
    for convention in [Convention::Common, Convention::Afk, Convention::Command] {
        let Ok(skill) = Skill::parse(text, "a/SKILL.md".into(), "a", convention) else { continue };
        _ = skill.lints_of(text);
        _ = skill.load_from(text).map(|instructions| skill.hook_definitions(&instructions, &mut Vec::new()));
    }
    _ = Agent::parse(text, "a.md".as_ref(), "a").map(|agent| agent.hook_definitions(&mut Vec::new()));
}

/// A skill's body, whose first line is also what the user typed.
pub fn template(body: &str) {
    let (names, variables) = (["issue".into()], Variables::from([("SKILL_ROOT".into(), "/a b".into())]));
    let arguments = Arguments::parse(body.lines().next().unwrap_or_default());
    for signature in [Signature::default(), Signature { has_hint: true, names: &names, is_command: true }] {
        let template = Template::new(body, signature);
        assert_eq!(template.commands(), shell_commands(body), "review would show other commands than those that run");
        let script = |command, arguments| template.command_line(command, arguments, &variables).swap_remove(2);
        let none = Arguments::default();
        for command in template.commands() {
            assert_eq!(script(command, &arguments), script(command, &none), "an argument became shell text");
        }
        template.render(&arguments, &variables, &vec!["output".into(); template.commands().len()]);
    }
}

/// Gives `read` a folder in which each of `names` holds `text`.
fn with_files(names: &[&str], text: &str, read: impl FnOnce(&Path)) {
    let root = env::temp_dir().join(format!("plugward-fuzz-{}", process::id())).join(names[0].replace('/', "-"));
    for file in names.iter().map(|name| root.join(name)) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        // File systems flush a file that is overwritten, which is forty times slower.
        _ = fs::remove_file(&file);
        fs::write(file, text).unwrap();
    }
    read(&root);
}

/// Manifests, and files of hooks and MCP servers.
pub fn package(text: &str) {
    let layouts: [&[&str]; 3] = [&["plugin.json"], &[".muse-plugin/plugin.json"], &["hooks/hooks.json", ".mcp.json"]];
    for names in layouts {
        with_files(names, text, |root| {
            let Ok(package) = Package::read_as(root, "a") else { return };
            _ = (package.parts(), suggest(&package));
            package.mcp_servers.iter().for_each(|server| _ = (server.request(), server.variables()));
            for path in package.main.iter().chain(&package.skill_paths).chain(&package.agent_paths) {
                let path = root.join(path);
                assert!(path.starts_with(root) && !path.components().any(|it| it == Component::ParentDir), "{path:?}");
            }
        });
    }
}

/// Marketplaces, policies, lock files and hooks' fixtures.
pub fn catalog(text: &str) {
    _ = Catalog::parse(text, "marketplace.json".as_ref());
    _ = Document::parse(text, "policy.yaml".as_ref());
    with_files(&["file"], text, |root| _ = (Lock::read(&root.join("file")), Fixture::read(&root.join("file"))));
}
