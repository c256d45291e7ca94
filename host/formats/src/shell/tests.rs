//! Whatever a value holds and however its reference is quoted, a real shell must print just that value.

use std::process::Command;

use proptest::prelude::*;
use proptest::sample::select;

use crate::template::{Arguments, Signature, Template, Variables};
use crate::testing::seeded;
use crate::variables::{expand, quote_in_shell};

/// Commands that print `@`, which stands for a reference, between brackets.
const COMMANDS: &[&str] = &[
    "printf '[%s]' @",
    "printf '[%s]' \"@\"",
    "printf '[%s]' '@'",
    "printf %s \"[$(printf %s. @ | sed '$s/.$/]/')\"",
    "printf %s \"[`printf %s] @`\"",
    "(: \"it's\" \\' \\\"; printf '[%s]' @)",
    "# don't\nprintf '[%s]' @",
    "sh -c 'printf [%s] @'",
    "/bin/sh -ec 'printf [%s] \"@\"'",
    "eval 'printf [%s] @'",
    "head -c -1 <<EOF\n[@]\nEOF",
    "head -c -1 <<-'THE-END'\n\t[@]\n\tTHE-END",
    ": <<A <<\\B\nit's\nA\n$(exit) \" `\n\tB\nB\nprintf '[%s]' @",
];

/// Text that a shell would act on, if it ever read it as a script.
fn value() -> impl Strategy<Value = String> {
    const PIECES: &[&str] = &[
        "a",
        "é",
        " ",
        "\t",
        "\n",
        "'",
        "\"",
        "\\",
        "*",
        "~",
        "#",
        ";",
        "&",
        ")",
        "}",
        "-n",
        "EOF",
        "$",
        "$1",
        "${R}",
        "${SKILL_ROOT}",
        "$ARGUMENTS",
        "$(echo run)",
        "`echo run`",
        "!`echo run`",
    ];
    prop::collection::vec(select(PIECES), 1..6).prop_map(|pieces| pieces.concat())
}

fn commands() -> impl Strategy<Value = Vec<&'static str>> {
    prop::collection::vec(select(COMMANDS), 1..4)
}

fn printed_by(line: &[String], variables: &Variables) -> String {
    let output = Command::new(&line[0]).args(&line[1..]).envs(variables).output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn a_hook_gets_a_variable_whole(commands in commands(), value in value(), shell in select(&["sh", "bash"][..])) {
        let script = quote_in_shell(&commands.join("\n").replace('@', "${R}"), &["R"]);
        let printed = printed_by(&[shell.into(), "-c".into(), script], &[("R".into(), value.clone())].into());
        prop_assert_eq!(printed, format!("[{value}]").repeat(commands.len()));
    }

    #[test]
    fn a_skills_command_gets_a_value_whole(
        commands in commands(),
        value in value(),
        reference in select(&["$ARGUMENTS", "$R", "${R}", "${R:-none}"][..]),
    ) {
        let body = format!("```!\n{}\n```", commands.join("\n").replace('@', reference));
        let (template, variables) = (Template::new(&body, Signature::default()), [("R".into(), value.clone())].into());
        let line = template.command_line(&template.commands()[0], &Arguments::from_words(vec![value.clone()]), &variables);
        prop_assert_eq!(printed_by(&line, &variables), format!("[{value}]").repeat(commands.len()));
    }

    #[test]
    fn a_skills_command_gets_each_word_apart(words in prop::collection::vec(value(), 2..5)) {
        let template = Template::new("!`printf '[%s]' $2 \"$1\" '$ARGUMENTS[1]' $9 $ARGUMENTS`", Signature::default());
        let (arguments, variables) = (Arguments::from_words(words.clone()), Variables::new());
        let printed = printed_by(&template.command_line(&template.commands()[0], &arguments, &variables), &variables);
        let expected = [&words[1], &words[0], &words[1]].into_iter().chain(&words).map(|word| format!("[{word}]"));
        prop_assert_eq!(printed, expected.collect::<String>());
    }

    #[test]
    fn what_is_filled_into_text_is_never_read_again(word in value(), variable in value(), output in value()) {
        let template = Template::new("Use $1, ${SKILL_ROOT} and !`true` for $ARGUMENTS.", Signature::default());
        let (arguments, variables) = (Arguments::from_words(vec![word.clone()]), [("SKILL_ROOT".into(), variable.clone())].into());
        let rendered = template.render(&arguments, &variables, std::slice::from_ref(&output));
        prop_assert_eq!(rendered, format!("Use {word}, {variable} and {output} for {word}."));

        let expanded = expand("${R}/${R:-none}/$${R}", |_| Some(variable.clone()));
        prop_assert_eq!(expanded, format!("{variable}/{variable}/${{R}}"));
    }
}

#[test]
fn a_script_with_no_reference_does_what_it_did() {
    for command in
        COMMANDS.iter().chain(&["cat <<'A B'\n$HOME\nA B", "cat <<'A' <<'B'\n$0\nA\n$0 \\\nB", "echo $((1<<a))"])
    {
        let run = |script: String| printed_by(&["sh".into(), "-c".into(), script], &Variables::new());
        assert_eq!(run(quote_in_shell(command, &["R"])), run(command.to_string()), "{command}");
    }
}
