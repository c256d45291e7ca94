use super::*;

fn with<T>(header: &str, read: impl FnOnce(Result<Document<'_>, Diagnostic>) -> T) -> T {
    read(Document::parse(&format!("---\n{header}\n---\nBody\n"), Path::new("SKILL.md")))
}

fn text(header: &str, key: &str) -> String {
    with(header, |document| document.unwrap().text(key).unwrap())
}

fn tools(header: &str) -> Result<String, String> {
    with(header, |document| Ok(document?.tools("tools")?.expect("a list").to_string()))
        .map_err(|error: Diagnostic| error.to_string())
}

#[test]
fn valid_yaml_means_what_yaml_says() {
    for (header, expected) in [
        ("a: plain text # comment", "plain text"),
        ("a: C# and F#", "C# and F#"),
        ("a: 1.10", "1.10"),
        ("a: 'it''s'", "it's"),
        (r#"a: "tab\there" # comment"#, "tab\there"),
        ("a: >-\n  one\n  two\nb: 2", "one two"),
        ("a: |\n  one\n  name: two", "one\nname: two"),
        ("a: one\n  two\n# comment", "one two"),
        ("b: &shared text\na: *shared", "text"),
        (r#"{"a": "as JSON"}"#, "as JSON"),
        ("  a: indented\n  b: too", "indented"),
    ] {
        assert_eq!(text(header, "a"), expected, "{header}");
    }
}

#[test]
fn a_line_that_yaml_rejects_is_taken_as_typed_and_costs_no_other_field() {
    let header = "description: Bake bread. Steps: mix, rest\ntools: Grep\ndisable-model-invocation: true";
    assert_eq!(text(header, "description"), "Bake bread. Steps: mix, rest");
    assert_eq!(tools(header).unwrap(), "Grep");
    assert_eq!(with(header, |document| document.unwrap().flag("disable-model-invocation")), Ok(Some(true)));
    let lints = with(header, |document| document.unwrap().lints(&[]));
    assert!(matches!(&lints[..], [lint] if lint.line == Some(2) && lint.message.contains("not valid YAML")));
}

#[test]
fn a_hint_keeps_its_brackets_and_quotes() {
    for hint in ["[city]", "[city] [day]", "[a] | --b", "{x}", r#""from" [to]"#] {
        assert_eq!(text(&format!("argumentHint: {hint}\n# comment"), "argument-hint"), hint);
    }
}

#[test]
fn a_description_may_run_on_without_indentation() {
    let description = "Use it so.\n\n<example>\nContext: a review\nuser: \"Check\"\n</example>";
    let header = format!("description: {description}\ntools: Read");
    assert_eq!(text(&header, "description"), description);
    assert_eq!(tools(&header).unwrap(), "Read");
}

#[test]
fn a_limit_on_tools_is_found_however_it_is_typed() {
    for header in [
        "tools:Read",
        "Tools : Read",
        "tool: Read",
        "tools:\u{a0}Read",
        "tools：Read",
        "\"tools\": Read",
        "name: a\n  tools: Read",
        "name: a\n\ttools: Read",
        "tools:\n- Read",
        "tools:\n\t- Read",
        "tools:\n  - Read # only",
        "tools: [\n  Read,\n]",
    ] {
        assert_eq!(tools(header).as_deref(), Ok("Read"), "{header}");
    }
    assert_eq!(tools("tools: *").unwrap(), "*");
    assert_eq!(tools("tools:").unwrap(), "");
    assert_eq!(tools("tools: [Agent(a, b), Bash(git:*)]").unwrap(), "Agent(a, b), Bash(git:*)");
}

#[test]
fn an_unreadable_limit_on_tools_is_an_error() {
    for header in ["tools: [Read", "tools:\n  write: false", "tools: Bash(git", "tools: Read\ntools: Bash", "tools: 7"]
    {
        assert!(tools(header).unwrap_err().contains("`tools` cannot be read"), "{header}");
    }
    for header in ["skills:\n  - a\n  tools: Read", "name: a\n\u{200b}tools: Read", "name: a\n- tools: Read"] {
        assert!(tools(header).unwrap_err().contains("this limit on tools runs into"), "{header}");
    }
    assert!(tools("tools: Read\nnever use Bash").is_err());
}

#[test]
fn a_header_may_follow_a_comment_but_is_never_taken_for_the_body() {
    let read = |before: &str| {
        let text = format!("{before}\n---\nname: a\n---\n");
        Document::parse(&text, Path::new("a.md")).map(|document| document.text("name")).map_err(|error| error.line)
    };
    assert_eq!(read("<!-- generated -->"), Ok(Some("a".into())));
    assert_eq!([read("# Title"), read("```markdown")], [Err(Some(3)), Err(Some(3))]);
}

#[test]
fn an_alias_bomb_is_refused() {
    let level = |n: usize| format!("\nl{n}: &l{n} [{}]", format!("*l{},", n - 1).repeat(9));
    let bomb = format!("l0: &l0 [x]{}", (1..12).map(level).collect::<String>());
    assert!(with(&bomb, |document| document.err().unwrap().message).contains("once aliases are expanded"));
}
