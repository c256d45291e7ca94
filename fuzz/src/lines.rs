//! The small languages that fit on a line.

use std::path::{Component, Path};

use plugward_formats::hook::Matcher;
use plugward_formats::location::{Address, GitRef, Location};
use plugward_formats::marketplace::VersionRange;
use plugward_formats::options::Options;
use plugward_formats::permission::{Kind, Permission, Right};
use plugward_formats::tool::{ToolAccess, ToolList, Use};
use plugward_formats::{suggest, text, variables};
use serde_json::json;
use shell_trace::{Arguments, Start, Step};

fn stays_below(path: &Path) -> bool {
    path.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir))
}

/// Permissions, sources and ranges of versions.
pub fn names(text: &str) {
    for kind in [Kind::Event, Kind::Read, Kind::Env, Kind::Net, Kind::Power] {
        let options = Options([("a".into(), json!("../b"))].into());
        if let Ok(Some(Right::Read(pattern))) = Permission::new(kind, text).and_then(|it| it.resolve(&options)) {
            assert!(stays_below(&pattern.below), "{pattern:?}");
        }
    }
    if let Ok(Address { location: Location::Git { url, path }, .. }) = Address::parse(text, None) {
        assert!(!url.as_str().starts_with('-') && !url.as_str().contains('\n'), "git would misread {url}");
        assert!(stays_below(path.as_ref()) && !path.as_str().contains('\n'), "{path}");
    }
    assert!(!text.starts_with('-') || text.parse::<GitRef>().is_err());
    _ = text.parse::<VersionRange>().map(|range| range.contains("1.2.3"));
    assert!(!text::printable(text).contains(char::is_control));
}

/// A list of tool rules or a matcher, and on the next lines what it is tried on.
pub fn rules(text: &str) {
    let (written, subject) = text.split_once('\n').unwrap_or((text, text));
    _ = Matcher::new(Some(written)).map(|matcher| matcher.matches(Some(subject)));
    let Ok(list) = written.parse::<ToolList>() else { return };
    let input = json!({"command": subject, "file_path": subject, "url": subject, "subagent_type": subject});
    for tool in ["Bash", "Edit", "WebFetch", "Agent", subject] {
        let call = Use { tool, input: &input, cwd: "/work".as_ref(), home: Some("/home".as_ref()) };
        let may_match = list.0.iter().any(|rule| rule.may_match(&call));
        assert!(may_match || !list.allows(&call), "the same rules would allow a call to {tool} and fail to deny it");
    }
}

/// All that reads shell scripts.
pub fn shell(script: &str) {
    let mut observe = |step: Step<'_>| {
        if let Step::Run(invocation) = step {
            _ = Arguments::parse(invocation.args, "o output").values("o output").count();
            invocation.args.iter().for_each(|word| _ = shell_trace::path::matches(&invocation.resolve(word), ".env"));
        }
    };
    _ = shell_trace::trace(script, Start { cwd: Some("/work"), home: Some("/home") }, &mut observe);
    let call = Use { tool: "Bash", input: &json!({"command": script}), cwd: "/work".as_ref(), home: None };
    ToolAccess { read_only_shell: true, ..ToolAccess::default() }.permits(&call);

    let quoted = variables::quote_in_shell(script, &["HOME"]);
    assert!(quoted == script || script.contains("HOME") || script.contains("<<"), "{quoted}");
    variables::expand(&variables::with_braces(script), |name| Some(name.into()));
    suggest::variables_in(script);
}
