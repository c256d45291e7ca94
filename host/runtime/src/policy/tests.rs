use plugward_formats::options::Options;
use plugward_formats::permission::{Kind, Permission, Power, parse_host};
use plugward_sandbox::grant::{Access, Grant, Places, Rights};
use proptest::prelude::*;
use proptest::sample::subsequence;

use super::*;

/// A permission, and as a bit mask the places in [`attempts`] of what it covers.
type Choice = (&'static str, u16);

const FILES: [Choice; 6] = [
    ("/", 0b11111),
    ("${workspace}", 0b111),
    ("${workspace}/src", 0b10),
    ("/work/.env", 0b100),
    ("/srv", 0b11000),
    ("/srv/a", 0b1000),
];
const HOSTS: [Choice; 5] = [
    ("any-public", 0b111),
    ("*.a.example", 0b1),
    ("x.a.example", 0b1),
    ("x.a.example:22", 0b10),
    ("localhost:81", 0b1000),
];
const VARIABLES: [Choice; 2] = [("A", 0b1), ("B", 0b10)];
const POWERS: [Choice; 2] = [("rewrite", 0b1), ("allow", 0b10)];

const KEYS: [(Kind, &str, &[Choice]); 5] = [
    (Kind::Read, "read", &FILES),
    (Kind::Write, "write", &FILES),
    (Kind::Net, "net", &HOSTS),
    (Kind::Env, "env", &VARIABLES),
    (Kind::Power, "powers", &POWERS),
];

/// For each of [`KEYS`], a list or none.
type Lists = [Option<Vec<Choice>>; 5];

fn lists() -> impl Strategy<Value = Lists> {
    KEYS.map(|(.., choices)| proptest::option::of(subsequence(choices, 0..=choices.len())))
}

/// For each of [`KEYS`], the attempts that `grant` lets through.
fn attempts(grant: &Grant) -> [u16; 5] {
    let mask = |allowed: &[bool]| allowed.iter().rev().fold(0, |mask, &is_allowed| mask << 1 | u16::from(is_allowed));
    let paths = ["/work/a", "/work/src/a", "/work/.env", "/srv/a/b", "/srv/b"];
    let hosts = [("x.a.example", 443), ("x.a.example", 22), ("b.example", 443), ("localhost", 81)];
    [
        mask(&paths.map(|path| grant.check_path(path.as_ref(), Access::Read).is_ok())),
        mask(&paths.map(|path| grant.check_path(path.as_ref(), Access::Write).is_ok())),
        mask(&hosts.map(|(host, port)| grant.check_host(&parse_host(host).unwrap(), port).is_ok())),
        mask(&["A", "B"].map(|name| grant.check_env(name).is_ok())),
        mask(&[Power::Rewrite, Power::Allow].map(|power| grant.has_power(power))),
    ]
}

/// What one file's ceiling leaves, worked out from the masks alone.
fn most(ceiling: &Lists) -> [u16; 5] {
    let [read, write, net, env, powers] =
        ceiling.each_ref().map(|list| Some(list.as_ref()?.iter().fold(0, |all, (_, covered)| all | covered)));
    [read.map(|read| read | write.unwrap_or(0)), write.or(read), net, env, powers].map(|mask| mask.unwrap_or(u16::MAX))
}

fn layer(ceiling: &Lists) -> Layer {
    let entry = |((_, key, _), list): (&(_, &str, _), &Option<Vec<Choice>>)| {
        Some(format!("{key}: {:?}", list.as_ref()?.iter().map(|it| it.0).collect::<Vec<_>>()))
    };
    let entries: Vec<_> = KEYS.iter().zip(ceiling).filter_map(entry).collect();
    Layer::parse(&format!("ceiling: {{{}}}", entries.join(", ")), "p.yaml".as_ref()).unwrap()
}

fn grant(held: &Lists, policy: &Policy) -> Grant {
    let written = KEYS.iter().zip(held).flat_map(|(key, list)| list.iter().flatten().map(|it| (key.0, it.0)));
    let right = |(kind, target)| Permission::new(kind, target).unwrap().resolve(&Options::default()).unwrap();
    let approved = written.filter_map(right).collect();
    let rights = Rights { package: "/package".into(), approved, ceiling: policy.ceiling.clone(), ..Rights::default() };
    Grant {
        rights: Arc::new(rights),
        places: Arc::new(Places { workspace: Some("/work".into()), ..Places::default() }),
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(256))]

    /// Requests, approvals, grants and `pluginHookEnv` all end in one list, so this tries any such list.
    #[test]
    fn a_plugin_gets_just_what_it_holds_and_every_files_ceiling_leaves(held in lists(), one in lists(), other in lists()) {
        let policy = Policy::of(vec![layer(&one), layer(&other)], Stamps::take([]));
        let (capped, free) = (grant(&held, &policy), attempts(&grant(&held, &Policy::default())));
        let expected: [u16; 5] = std::array::from_fn(|key| free[key] & most(&one)[key] & most(&other)[key]);
        prop_assert_eq!(attempts(&capped), expected);

        let is_explained = |bound| capped.rights.approved.iter().any(|right| capped.exceeds(right, bound));
        prop_assert!(expected == free || policy.ceiling.bounds.iter().any(is_explained));
    }
}

#[test]
fn an_entry_that_could_never_match_or_that_anyone_could_meet_is_refused() {
    for (yaml, expected) in [
        (
            "ceiling:\n  net:\n    - a.example\n    - https://b.example",
            "p.yaml:4: `https://b.example` is not a valid net",
        ),
        ("ceiling: {read: ['${option.folder}']}", "cannot use a plugin's option"),
        ("allowed_sources: [acme/tools]", "write a whole URL"),
        ("allowed_mcp_servers: ['https://*.example']", "is no server"),
        ("allowed_signers: [ada]", "not a key's fingerprint"),
        ("banned_plugins: ['sha256:12']", "is not a digest"),
        ("preapproved_plugins: [tools]", "anyone can name a plugin `tools`"),
        ("required_plugins: [tools]", "anyone can name a plugin `tools`"),
        ("allowed_skill_scripts: ['tools:deploy']", "anyone can name a plugin `tools`"),
        ("tool_rules:\n- {id: a, action: deny, condition: Bahs(rm *)}", "p.yaml:2: `Bahs(rm *)` would match no call"),
        ("tool_rules: [{id: a, action: deny, condition: mcp_github_push}]", "two underscores"),
        ("tool_rules: [{id: a, action: deny, condition: 'WebFetch(https://a.example)'}]", "domain:HOST"),
        ("tool_rules: [{id: a, action: deny, condition: 'Bash(rm *), Bash(dd *)'}]", "a rule for each"),
        ("tool_rules: [{id: a, action: deny, condition: 'Bash(rm –rf *)'}]", "plain hyphens"),
        ("tool_rules: [{id: a, action: deny, condition: 'Bash()'}]", "leave out the brackets"),
        ("banned_plugins: [cd1b86cfb064]", "is part of a digest"),
    ] {
        let message = Policy::parse(yaml, "p.yaml".as_ref()).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
