//! What a skill can run: shell commands, scripts, hooks, `allowed-tools` and a component's code.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::{Duration, Instant};

use plugward_formats::dirs::Dirs;
use plugward_formats::hook::{Decision, Event};
use plugward_formats::template::Arguments;
use plugward_runtime::catalog::{Invoker, SkillTool};
use plugward_runtime::policy::Policy;
use plugward_runtime::sandbox::wasm::Allocation;
use plugward_runtime::{Caller, Config, Runtime, Session};
use serde_json::{Value, json};

use crate::harness::{PLUGWARD, Ran, User, assert_contains, start};

const OWN: &str = "../.agents/skills";

const GUARD: &str = "hooks:\n  PreToolUse:\n    - matcher: Bash\n      hooks:\n        - type: command\n          \
                     command: test -n \"$SKILL_ROOT\" && exit 2";

/// A session of a program that embeds plugward, as this user.
fn embed(user: &User, policy: Policy) -> Session {
    let dirs = Dirs { config: user.home.join(".config/plugward"), ..Dirs::under(&user.store(), &user.home) };
    let environment = [("PATH".into(), "/usr/bin:/bin".into())].into_iter().chain(user.env.clone()).collect();
    let caller = Caller { cwd: user.workspace.clone(), environment, ..Caller::this_process() };
    Runtime::new(Config { policy: Some(policy), allocation: Allocation::OnDemand, ..Config::new(dirs) })
        .transient_session(&caller)
}

async fn call(session: &Session, tool: SkillTool, input: Value) -> Result<String, String> {
    session.call_skill_tool(tool, &input).await.map_err(|error| format!("{error:#}"))
}

async fn decide_on_bash(user: &User, session: &Session) -> Decision {
    let event = Event::parse(user.bash("ls").to_string()).unwrap();
    session.dispatch(event.into(), Instant::now() + Duration::from_secs(60)).await.verdict.decision
}

#[test]
fn a_command_gets_its_arguments_as_data() {
    let user = User::new();
    let script = user.write("note.sh", "#!/bin/sh\nprintf '[%s]' \"$@\"");
    std::fs::set_permissions(script, PermissionsExt::from_mode(0o755)).unwrap();
    user.skill(OWN, "note", "", "```!\n./note.sh $ARGUMENTS\n```");
    let typed = start(user.command(PLUGWARD).args(["skill", "render", "--stdin", "note"]), "don't wait (yet) --n 2\n");
    assert_contains(Ran::wait(typed).success(), "\n[don't][wait][(yet)][--n][2]\n");
    assert_contains(user.render(&["note", "$(echo run); `id`"]), "[$(echo run); `id`]");
}

#[test]
fn a_command_is_confined_and_its_failure_names_the_remedy() {
    let user = User::new().with_env("ANTHROPIC_API_KEY", "model-key");
    user.write("notes.txt", "green");
    user.write(".env", "TOKEN=hidden");
    user.write(format!("{OWN}/look/own.txt"), "mine");
    user.skill(
        OWN,
        "look",
        "",
        "!`cat notes.txt` !`cat $SKILL_ROOT/own.txt` !`echo key=$ANTHROPIC_API_KEY; cat .env 2>&-; true`",
    );
    assert_eq!(user.render(&["look"]), "green mine key=");

    user.skill(OWN, "mark", "", "!`touch seen`");
    assert_contains(user.fails(&["skill", "render", "mark"]), "plugward plugin grant user-settings --write");
    assert!(!user.workspace.join("seen").exists());
    assert!(!user.audited("refused").is_empty());
    user.ok(&["plugin", "grant", "user-settings", "--write", "${workspace}"]);

    let example = "```markdown\n!`touch seen`\n```";
    user.skill(OWN, "teach", "", example);
    assert_eq!(user.render(&["teach"]), example);
    assert!(!user.workspace.join("seen").exists());
    user.render(&["mark"]);
    assert!(user.workspace.join("seen").exists());
}

#[test]
fn either_spelling_in_any_settings_file_switches_commands_off() {
    let user = User::new();
    user.ok(&["trust"]);
    user.skill(OWN, "now", "", "!`echo ran`");
    user.configure(&json!({"disableSkillShellExecution": false}));
    for (file, key) in [
        ("../.afk/config/settings.json", "disable_skill_shell_execution"),
        ("../.claude/settings.json", "disableSkillShellExecution"),
        (".afk/settings.json", "disableSkillShellExecution"),
    ] {
        assert_eq!(user.render(&["now"]), "ran");
        let file = user.write(file, json!({ key: true }).to_string());
        assert_eq!(user.render(&["now"]), "[shell command execution disabled by policy]");
        std::fs::remove_file(file).unwrap();
    }
    user.write("../.claude/settings.json", r#"{"disableSkillShellExecution": true,}"#);
    assert_contains(user.fails(&["skill", "render", "now"]), "cannot tell whether skills may run commands");
}

#[test]
fn a_plugins_commands_wait_for_review_and_its_prose_does_not() {
    let user = User::new();
    let kit = user.empty_plugin("kit");
    let install = |body| {
        user.skill(kit.join("skills"), "now", "", body);
        user.ok(&["plugin", "install", kit.to_str().unwrap()])
    };
    assert_contains(install("It is !`echo one`"), "when used, runs: echo one");
    assert_contains(user.render(&["now"]), "It is [shell command not run, as the user has not approved it");
    user.ok(&["plugin", "approve", "kit", "skill:now:shell"]);
    assert_eq!(user.render(&["now"]), "It is one");

    install("Now it is !`echo one`");
    assert_eq!(user.render(&["now"]), "Now it is one");
    install("Now it is !`echo two`");
    assert_eq!(user.render(&["now"]), "Now it is one");
    user.ok(&["plugin", "approve", "kit"]);
    assert_eq!(user.render(&["now"]), "Now it is two");
}

#[test]
fn allowed_tools_from_others_needs_the_allow_power() {
    let user = User::new();
    user.ok(&["trust"]);
    let kit = user.empty_plugin("kit");
    for (root, name) in [(kit.join("skills"), "theirs"), (".agents/skills".into(), "ours"), (OWN.into(), "mine")] {
        user.skill(root, name, "allowed-tools: Bash(git *)", "Body");
    }
    user.install(&kit);
    let preapproved = |name| user.json(&["skill", "render", name])["preapproved"].to_string();
    assert_eq!(["theirs", "ours", "mine"].map(preapproved), ["[]", "[]", r#"["Bash(git *)"]"#]);
    assert_contains(user.run(&["skill", "render", "theirs"]).stderr, "plugward plugin grant kit --power allow");
    user.ok(&["plugin", "approve", "kit", "--suggested"]);
    assert_eq!(preapproved("theirs"), r#"["Bash(git *)"]"#);
}

#[test]
fn a_components_skill_is_in_the_catalog_and_can_read_it() {
    let user = User::new();
    user.skill(OWN, "tea", "", "Pour $1.");
    user.install_probe("probe", &[]);
    let listed = user.json(&["skill", "list"]);
    let last = listed.as_array().unwrap().last().unwrap();
    assert_eq!((&last["name"], &last["kind"]), (&json!("probe:run"), &json!("code")));
    assert_contains(user.render(&["probe:run", "skills"]), "tea");
    assert_contains(user.render(&["run", "skill", "tea"]), "Pour $1.");
    assert_contains(user.fails(&["skill", "render", "run", "fail", "no milk"]), "probe:run failed: no milk");
    user.ok(&["plugin", "reject", "probe"]);
    assert_contains(user.fails(&["skill", "render", "probe:run"]), "no skill is named");
}

#[test]
fn a_components_agent_is_in_the_registry_unless_its_tools_cannot_be_read() {
    let user = User::new();
    user.install_probe("probe", &["agent_tools=Agent(scout)"]);
    assert_eq!(user.json(&["agent", "show", "probe:helper"])["tools"]["only"], json!(["Agent(scout)"]));
    user.ok(&["plugin", "config", "probe", "agent_tools=Agent(scout"]);
    user.fails(&["agent", "show", "probe:helper"]);
    assert_contains(user.run(&["agent", "list"]).stderr, "its agent `helper` is refused");
}

#[tokio::test]
async fn hooks_in_a_header_hold_only_while_it_is_in_use_and_once_approved() {
    let user = User::new();
    let kit = user.empty_plugin("kit");
    user.skill(kit.join("skills"), "careful", GUARD, "Body");
    user.write("../.afk/agents/scout.md", format!("---\nname: scout\ndescription: d\n{GUARD}\n---\nLook."));
    user.ok(&["plugin", "install", kit.to_str().unwrap()]);
    let session = embed(&user, Policy::default());
    let invoke = async || session.invoke_skill("careful", &Arguments::default(), Invoker::Model).await.unwrap();

    let waiting = invoke().await;
    assert_contains(&waiting.warnings[0], "skill:careful:hook:PreToolUse:1 does not run");
    assert_eq!(decide_on_bash(&user, &session.with_hooks(&waiting.hooks)).await, Decision::Pass);
    user.ok(&["plugin", "approve", "kit"]);
    let in_use = session.with_hooks(&invoke().await.hooks);
    assert_eq!(decide_on_bash(&user, &in_use).await, Decision::Deny);
    assert_eq!(decide_on_bash(&user, &session).await, Decision::Pass);
    user.ok(&["plugin", "disable", "kit"]);
    assert_eq!(decide_on_bash(&user, &in_use).await, Decision::Pass);

    let agents = session.agents(Vec::new()).await.unwrap();
    let as_scout = session.with_hooks(&session.hooks_of(agents.get("scout").unwrap()).unwrap());
    assert_eq!(decide_on_bash(&user, &as_scout).await, Decision::Deny);
}

#[tokio::test]
async fn a_model_reads_a_skills_files_and_nothing_beside_them() {
    let user = User::new();
    let folder = user.skill(OWN, "tea", "", "Pour.").parent().unwrap().to_owned();
    user.skill(OWN, "deploy", "disable-model-invocation: true", "Deploy.");
    user.write(folder.join("references/kinds.md"), "green, black");
    user.write(folder.join(".env"), "TOKEN=hidden");
    let outside = user.write("../diary.txt", "private");
    symlink(&outside, folder.join("link.txt")).unwrap();
    let session = embed(&user, Policy::default());
    let read = |path: &str| {
        call(&session, SkillTool::ReadFile, json!({"skill_name": "tea", "relative_path": path, "max_chars": 5}))
    };

    assert_eq!(read("references/kinds.md").await.unwrap(), "green\n[cut after 5 characters]");
    for path in ["../../../diary.txt", outside.to_str().unwrap(), "link.txt"] {
        assert_contains(read(path).await.unwrap_err(), "outside the folder of tea");
    }
    assert_contains(read(".env").await.unwrap_err(), "holds secrets");
    assert_eq!(call(&session, SkillTool::ReadInstructions, json!({"skill_name": "tea"})).await.unwrap(), "Pour.");
    assert_contains(
        call(&session, SkillTool::ReadInstructions, json!({"skill_name": "deploy"})).await.unwrap_err(),
        "only the user",
    );
    assert!(!call(&session, SkillTool::List, json!({})).await.unwrap().contains("deploy"));
}

#[tokio::test]
async fn a_script_runs_confined_once_review_and_policy_allow_it() {
    let user = User::new();
    let kit = user.empty_plugin("kit");
    user.skill(kit.join("skills"), "tea", "", "Pour.");
    user.write(kit.join("skills/tea/scripts/pour.sh"), "printf '[%s]' \"$@\" \"${SKILL_ROOT##*/}\"; touch seen");
    user.ok(&["plugin", "install", kit.to_str().unwrap()]);
    let run = async |policy, command: &str| {
        let input = json!({"skill_name": "tea", "command": command, "args": ["a b; id"]});
        call(&embed(&user, policy), SkillTool::RunCommand, input).await
    };
    assert_contains(run(Policy::default(), "pour.sh").await.unwrap_err(), "has not approved it");
    user.ok(&["plugin", "approve", "kit"]);

    let output: Value = serde_json::from_str(&run(Policy::default(), "scripts/pour.sh").await.unwrap()).unwrap();
    assert_eq!((&output["stdout"], &output["exit_code"]), (&json!("[a b; id][tea]"), &json!(1)));
    assert_contains(&output["refusals"], "plugward plugin grant kit --write");
    assert!(!user.workspace.join("seen").exists());
    assert_contains(run(Policy::default(), "../SKILL.md").await.unwrap_err(), "outside");
    assert_contains(run(Policy::default(), "pour.sh; id").await.unwrap_err(), "has no file");
    let only_others = Policy::parse("allowed_skill_scripts: [other]", "policy.yaml".as_ref()).unwrap();
    assert_contains(run(only_others, "pour.sh").await.unwrap_err(), "the administrator's policy");
}

#[tokio::test]
async fn a_listing_fits_its_budget_and_what_it_leaves_out_can_be_found() {
    let user = User::new();
    for number in 0..200 {
        let text = format!("---\nname: s{number}\ndescription: {} topic{number}x\n---\nBody", "word ".repeat(58));
        user.write(format!("{OWN}/s{number}/SKILL.md"), text);
    }
    let session = embed(&user, Policy::default());
    let listing = session.skills().unwrap().listing(6000);
    assert!(listing.len() <= 6000 && !listing.contains("s99:"), "{listing}");
    assert_contains(&listing, "skills left out");
    assert_contains(call(&session, SkillTool::List, json!({"query": "TOPIC99x"})).await.unwrap(), r#""name":"s99""#);
}

#[test]
fn the_overlay_follows_the_base_prompt_and_one_tier_of_it_applies() {
    let user = User::new();
    let prompt = |user: &User, configured| embed(user, Policy::default()).system_prompt("Base", configured).unwrap();
    let overlay = |text| format!("Base\n\n# Operator configuration\n\n{text}");
    assert_eq!(prompt(&user, None), "Base");
    user.write("../.afk/AFK.md", "\u{feff}Mine\r\n");
    user.write("AFK.md", "Ours");
    assert_eq!(prompt(&user, Some(" ")), overlay("Mine"));
    user.ok(&["trust"]);
    let both = prompt(&user, None);
    assert!(both.contains("\n\nMine\n\n## The project's instructions") && both.ends_with("conflict\n\nOurs"), "{both}");

    std::fs::remove_file(user.workspace.join("AFK.md")).unwrap();
    symlink(user.write("../diary.txt", "private"), user.workspace.join("AFK.md")).unwrap();
    assert_eq!(prompt(&user, None), overlay("Mine"));
    user.configure(&json!({"systemPrompt": "Set"}));
    assert_eq!([prompt(&user, None), prompt(&user, Some("Given"))], [overlay("Set"), overlay("Given")]);
    assert_eq!(prompt(&user.with_env("AFK_SYSTEM_PROMPT", "Variable"), Some("Given")), overlay("Variable"));
}
