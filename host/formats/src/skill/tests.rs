use super::*;

fn parse(header: &str, convention: Convention) -> Result<(Skill, Instructions), Diagnostic> {
    let text = format!("---\n{header}\n---\n\n# Bake\n\nKnead.\n");
    let skill = Skill::parse(&text, "bake/SKILL.md".into(), "bake", convention)?;
    let instructions = skill.load_from(&text)?;
    Ok((skill, instructions))
}

#[test]
fn a_wrong_name_costs_the_skill_only_under_afk() {
    for header in ["name: other", "name: Bake It", "description: d"] {
        let (skill, _) = parse(header, Convention::Common).unwrap();
        assert!(skill.warnings[0].message.ends_with("so the skill loads as `bake`"), "{:?}", skill.warnings);
        assert!(parse(header, Convention::Afk).unwrap_err().message.ends_with("so the skill is skipped"));
    }
}

#[test]
fn allowed_tools_is_a_limit_under_afk_and_a_request_elsewhere() {
    let read = |convention| parse("name: bake\nallowed-tools: Read", convention).unwrap().1;
    let (afk, common) = (read(Convention::Afk), read(Convention::Common));
    assert_eq!((afk.tools.to_string(), afk.preapproved.to_string()), ("only Read".into(), String::new()));
    assert_eq!((common.tools.to_string(), common.preapproved.to_string()), ("all tools".into(), "Read".into()));
}

#[test]
fn a_list_of_agents_under_tools_is_no_limit() {
    assert_eq!(parse("tools: [claude, cursor]", Convention::Common).unwrap().1.tools, ToolAccess::default());
}

#[test]
fn the_other_fields_are_read() {
    let header = "when_to_use: At dawn.\nuser-invocable: no\ncontext: fork\nagent: baker\narguments: loaf oven\n\
                  paths: src/*.{a,b}, docs/**\nread-only: yes\nmetadata:\n  version: \"1.0\"";
    let (skill, instructions) = parse(header, Convention::Command).unwrap();
    assert_eq!((&*skill.description, skill.user_invocable, skill.model_invocable), ("Bake At dawn.", false, true));
    assert_eq!((instructions.mode, instructions.agent.as_deref()), (Mode::Fork, Some("baker")));
    assert_eq!(instructions.arguments, ["loaf", "oven"]);
    assert_eq!(instructions.paths, ["src/*.{a,b}", "docs/**"]);
    assert!(!instructions.tools.offers("Write"));
    assert_eq!(instructions.metadata, Some(serde_json::json!({"version": "1.0"})));
    assert_eq!((&*instructions.body, instructions.body_line), ("# Bake\n\nKnead.", 13));
}
