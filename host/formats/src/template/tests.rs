use std::process::Command;

use super::*;

const HINTED: Signature<'_> = Signature { has_hint: true, names: &[], is_command: false };

fn variables() -> Variables {
    [("SKILL_ROOT", "/my skills/a"), ("CLAUDE_PLUGIN_ROOT", "/kit"), ("CLAUDE_PLUGIN_OPTION_TEAM", "blue")]
        .map(|(name, value)| (name.into(), value.into()))
        .into()
}

fn render_as(signature: Signature<'_>, body: &str, typed: &str) -> String {
    let (template, arguments) = (Template::new(body, signature), Arguments::parse(typed));
    let run = |command| {
        let line = template.command_line(command, &arguments, &variables());
        String::from_utf8(Command::new(&line[0]).args(&line[1..]).envs(variables()).output().unwrap().stdout).unwrap()
    };
    let outputs: Vec<_> = template.commands().iter().map(run).collect();
    template.render(&arguments, &variables(), &outputs)
}

fn render(body: &str, typed: &str) -> String {
    render_as(Signature::default(), body, typed)
}

#[test]
fn positions_count_from_one_unless_the_body_uses_zero() {
    assert_eq!(render("Move $1 to $2.", "attic shed"), "Move attic to shed.");
    assert_eq!(render("Move $0 to $1.", "attic shed"), "Move attic to shed.");
    assert_eq!(render("Move $ARGUMENTS[0] to ${2}, not $3.", "attic shed"), "Move attic to shed, not $3.");
    assert_eq!(render("It costs $0 to move $1.", "attic"), "It costs $0 to move attic.");
    assert_eq!(render("Run `gh pr view $1`.", "7"), "Run `gh pr view 7`.");
}

#[test]
fn prices_stay_as_written() {
    for price in ["Tea is $1.75.", "$1,000", "$2k", "$1/month", "$1-5", "It costs $2.", "$1 per cup", "$15", "for $7"] {
        let expected = format!("Serve red. {price}");
        assert_eq!(render_as(HINTED, &format!("Serve $1. {price}"), "red b c d e f g"), expected);
    }
    for body in ["The budget is $1 today.", "| Free | $0 |", "$10, $20 or $30. The jump from $1 to $0 is larger."] {
        assert_eq!(render(body, "red blue"), body);
    }
}

#[test]
fn sample_code_stays_as_written_beside_real_placeholders() {
    for sample in [
        "```\nSELECT $1\n```",
        "```js\nf($1)\n```",
        "`awk '{print $1}'`",
        "```bash\ngreet() {\n  echo $1\n}\n```",
        "```sh\n#!/bin/sh\necho $1\n```",
        "```bash\necho $0\n```",
        "```bash\nSKILL_ROOT=.\nls $SKILL_ROOT\n```",
    ] {
        assert_eq!(render_as(HINTED, &format!("Take $1.\n\n{sample}"), "red blue"), format!("Take red.\n\n{sample}"));
    }
    assert_eq!(render("```bash\necho $1\n```", "red"), "```bash\necho $1\n```");
    assert_eq!(render("Take $1.\n```bash\nls src/$1\n```", "red"), "Take red.\n```bash\nls src/red\n```");
}

#[test]
fn a_text_about_writing_commands_keeps_its_examples() {
    let example = "```markdown\n---\ndescription: d\n---\nFix $ARGUMENTS with ${CLAUDE_PLUGIN_ROOT}/fix\n```\n";
    let body = format!("Use `$ARGUMENTS` or `$1`.\n{}", example.repeat(3));
    assert_eq!(render(&body, "red"), body);
}

#[test]
fn variables_names_and_escapes() {
    let body = r"$SKILL_ROOT ${CLAUDE_PLUGIN_ROOT:-.} ${user_config.team} $HOME \$ARGUMENTS \$1 $ARGUMENTS_X";
    assert_eq!(render(body, "x"), "/my skills/a /kit blue $HOME $ARGUMENTS $1 $ARGUMENTS_X");
    let names = ["issue".into(), "branch".into()];
    assert_eq!(render_as(Signature { names: &names, ..HINTED }, "[$issue] [$branch]", "7"), "[7] []");
}

#[test]
fn what_is_filled_in_is_not_read_again() {
    assert_eq!(render("$ARGUMENTS", "$SKILL_ROOT !`echo run`"), "$SKILL_ROOT !`echo run`");
    assert_eq!(render(r"!`printf '\x24ARGUMENTS'`", "x"), "$ARGUMENTS");
}

#[test]
fn arguments_split_as_prose_does() {
    let words = |typed| Arguments::parse(typed).words;
    assert_eq!(words("don't wait (yet) --n 2"), ["don't", "wait", "(yet)", "--n", "2"]);
    assert_eq!(words(r#"'a b' --t="c d" “e f” "" C:\x "open"#), ["a b", "--t=c d", "e f", "", r"C:\x", "\"open"]);
}

#[test]
fn commands_are_found_only_where_markdown_shows_them() {
    let found = |body| shell_commands(body).into_iter().map(|command| command.text).collect::<Vec<_>>();
    assert_eq!(found("- Now: !`date`\n\n<context>\n!`a < b`\n</context>"), ["date", "a < b"]);
    assert_eq!(found("1. Do:\n   ```!\n   one\n   two\n   ```\n```!three\n```"), ["one\ntwo", "three"]);
    for body in ["```\t!\none\n```", "~~~  !\none\n~~~", "```\u{a0}!\none\n```"] {
        assert_eq!(found(body), ["one"], "review must see all that would run");
    }
    for body in ["```markdown\n!`touch seen`\n```", "`` !`a` ``", "Hi!`a`", "<!-- !`a` -->", "    !`a`", r"\!`a`"] {
        assert!(found(body).is_empty(), "{body}");
    }
}

#[test]
fn arguments_reach_a_command_as_data_in_any_quoting() {
    let typed = "don't $(exit) *";
    for (command, expected) in [
        ("printf '[%s]' $ARGUMENTS", "[don't][$(exit)][*]"),
        ("printf '[%s]' \"$ARGUMENTS\" '$ARGUMENTS'", "[don't $(exit) *][don't $(exit) *]"),
        ("printf '[%s]' $3 $4 \"$(printf %s $ARGUMENTS[1])\" ${5:-none}", "[*][$(exit)][none]"),
        ("printf '[%s]' $0 $1", "[don't][$(exit)]"),
        ("printf '[%s]' $SKILL_ROOT/run", "[/my skills/a/run]"),
        ("cat <<'EOF'\n$ARGUMENTS $HOME\nEOF\necho $1", "don't $(exit) * $HOME\ndon't\n"),
        ("sh -c 'echo \"$ARGUMENTS\"'", "don't $(exit) *\n"),
        ("echo a b | awk '{print $2}'", "b\n"),
    ] {
        assert_eq!(render(&format!("```!\n{command}\n```"), typed), expected, "{command}");
    }
}
