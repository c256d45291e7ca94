//! Laws that hold for any rights, under any ceiling.

use std::path::Path;

use plugward_formats::permission::parse_host;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::tests::{capped, granting, rights};
use super::*;
use crate::testing::seeded;

type Written = Vec<(Kind, &'static str)>;

const FOLDERS: &[&str] = &[
    "/",
    "/srv",
    "~",
    "~/.ssh",
    "~/store",
    "${workspace}",
    "${workspace}/src",
    "${workspace}/.env",
    "${workspace}/.git",
    "${workspace}/.git/hooks",
];
const STARTS: &[&str] = &["/srv", "/srv2", "/tmp", "/home/u", "/home/u/work", "/home/u/work2", "/home/u/store"];
const NAMES: &[&str] = &["a", "src", "src2", ".env", ".ENV", ".git", "hooks", ".ssh", "id_rsa", ".bashrc"];
const HOSTS: &[&str] = &["a.example", "b.a.example", "ba.example", "localhost", "10.0.0.1"];
const HOST_PATTERNS: &[&str] = &["a.example", "*.a.example", "a.example:8080", "localhost:8080", "any-public"];
const VARIABLES: &[&str] = &["TEAM", "TEAM_TOKEN", "OPENAI_API_KEY"];

#[derive(Debug, Clone)]
enum Attempt {
    Path(PathBuf, Access),
    Host(&'static str, u16),
    Variable(&'static str),
}

impl Attempt {
    fn kind(&self) -> Kind {
        match self {
            Self::Path(_, access) => access.kind(),
            Self::Host(..) => Kind::Net,
            Self::Variable(_) => Kind::Env,
        }
    }

    /// Whether it reaches the real thing, and not a private stand-in.
    fn succeeds(&self, grant: &Grant) -> bool {
        match self {
            Self::Path(path, access) => grant.check_path(path, *access) == Ok(Location::Shared),
            Self::Host(host, port) => grant.check_host(&parse_host(host).unwrap(), *port).is_ok(),
            Self::Variable(name) => grant.check_env(name).is_ok(),
        }
    }
}

fn written() -> impl Strategy<Value = Written> {
    let kinds = [(Kind::Read, FOLDERS), (Kind::Write, FOLDERS), (Kind::Net, HOST_PATTERNS), (Kind::Env, VARIABLES)];
    let all: Written = kinds.iter().flat_map(|(kind, targets)| targets.iter().map(|it| (*kind, *it))).collect();
    subsequence(all, 0..8)
}

fn path() -> impl Strategy<Value = PathBuf> {
    let parts = (select(STARTS), prop::collection::vec(select(NAMES), 0..4));
    parts.prop_map(|(start, names)| [start].into_iter().chain(names).collect())
}

fn attempt() -> impl Strategy<Value = Attempt> {
    let access = select(&[Access::Read, Access::Write, Access::Graft][..]);
    prop_oneof![
        4 => (path(), access).prop_map(|(path, access)| Attempt::Path(path, access)),
        1 => (select(HOSTS), select(&[443, 8080][..])).prop_map(|(host, port)| Attempt::Host(host, port)),
        1 => select(VARIABLES).prop_map(Attempt::Variable),
    ]
}

proptest! {
    #![proptest_config(seeded(2000))]

    /// So an empty list denies, order means nothing, and no two rights add up to a third.
    #[test]
    fn rights_allow_together_just_what_one_of_them_allows(held in written(), attempt in attempt()) {
        let by_one = held.iter().any(|right| attempt.succeeds(&granting(&[*right])));
        prop_assert_eq!(attempt.succeeds(&granting(&held)), by_one);
    }

    #[test]
    fn a_ceiling_never_widens_and_one_as_high_as_the_rights_takes_nothing(
        held in written(),
        most in written(),
        attempt in attempt(),
    ) {
        let succeeds_under = |most: &[_]| {
            let bounds = vec![Bound { kind: attempt.kind(), most: rights(most), rule: String::new() }];
            attempt.succeeds(&capped(&held, Ceiling { bounds, ..Ceiling::default() }))
        };
        let is_held = attempt.succeeds(&granting(&held));
        prop_assert!(is_held || !succeeds_under(&most));
        prop_assert!(!succeeds_under(&[]));
        prop_assert_eq!(succeeds_under(&[&held[..], &most].concat()), is_held);
    }

    #[test]
    fn to_move_is_to_write_and_to_write_is_to_read(held in written(), path in path()) {
        let may = [Access::Graft, Access::Write, Access::Read, Access::Inspect]
            .map(|access| Attempt::Path(path.clone(), access).succeeds(&granting(&held)));
        prop_assert!(may.is_sorted(), "{may:?}");
    }

    #[test]
    fn no_right_reaches_plugwards_own_and_only_one_that_names_a_secret_reaches_that(held in written(), path in path()) {
        let names = |secret| held.iter().any(|(_, target)| target.ends_with(secret));
        let is_in = |name: &str| path.iter().any(|it| it.eq_ignore_ascii_case(name));
        let is_closed = path.starts_with(Path::new("/home/u/store"))
            || is_in("id_rsa")
            || [".env", ".ssh"].into_iter().any(|secret| is_in(secret) && !names(secret));
        prop_assert!(!(is_closed && Attempt::Path(path.clone(), Access::Read).succeeds(&granting(&held))));
        prop_assert!(!Attempt::Variable("OPENAI_API_KEY").succeeds(&granting(&held)));
    }
}
