use std::path::Path;

use plugward_formats::options::Options;
use plugward_formats::permission::{Permission, parse_host};

use super::Access::{Graft, Inspect, Read, Write};
use super::Cause::{AboveCeiling, Forbidden, NotGranted, Protected};
use super::*;

pub(super) fn rights(written: &[(Kind, &str)]) -> Vec<Right> {
    let resolve = |&(kind, target)| Permission::new(kind, target).unwrap().resolve(&Options::default()).unwrap();
    written.iter().filter_map(resolve).collect()
}

pub(super) fn capped(approved: &[(Kind, &str)], ceiling: Ceiling) -> Grant {
    let rights = Rights {
        package: "/home/u/store/packages/a".into(),
        data: Some("/home/u/store/data/a".into()),
        approved: rights(approved),
        ceiling: Arc::new(ceiling),
        ..Rights::default()
    };
    let places = Places {
        workspace: Some("/home/u/work".into()),
        home: Some("/home/u".into()),
        temp: vec!["/tmp".into()],
        forbidden: vec!["/home/u/store".into()],
        ..Places::default()
    };
    Grant { rights: Arc::new(rights), places: Arc::new(places) }
}

pub(super) fn granting(approved: &[(Kind, &str)]) -> Grant {
    capped(approved, Ceiling::default())
}

#[track_caller]
fn assert_paths(grant: &Grant, cases: &[(&str, Access, Option<Cause>)]) {
    for &(path, access, expected) in cases {
        let cause = grant.check_path(Path::new(path), access).err().map(|refusal| refusal.cause);
        assert_eq!(cause, expected, "{access:?} {path}");
    }
}

#[test]
fn with_nothing_granted_a_plugin_has_only_its_own_folders() {
    assert_paths(
        &granting(&[]),
        &[
            ("/home/u/store/packages/a/x", Read, None),
            ("/home/u/store/packages/a/x", Write, Some(Forbidden)),
            ("/home/u/store/data/a/.env", Write, None),
            ("/home/u/store/data/a", Graft, Some(Forbidden)),
            ("/home/u/store/data/b/x", Read, Some(Forbidden)),
            ("/home/u/work/x", Read, Some(NotGranted)),
            ("/etc/passwd", Inspect, Some(NotGranted)),
        ],
    );
}

#[test]
fn a_wide_grant_leaves_out_protected_paths_and_their_parents() {
    assert_paths(
        &granting(&[(Kind::Write, "~")]),
        &[
            ("/home/u/work/src/main.rs", Write, None),
            ("/home/u/work/.env.example", Read, None),
            ("/home/u/work/.venv/certifi/cacert.pem", Read, None),
            ("/home/u/work/.env", Inspect, None),
            ("/home/u/work/a/.ENV.local", Read, Some(Protected)),
            ("/home/u/.ssh/config", Read, Some(Protected)),
            ("/home/u/work/.git/config", Read, None),
            ("/home/u/work/.git/index", Write, None),
            ("/home/u/work/.git/refs/heads/config", Write, None),
            ("/home/u/work/.git/hooks/pre-commit", Write, Some(Protected)),
            ("/home/u/work/.git/modules/a/config", Write, Some(Protected)),
            ("/home/u/work/a/.git", Write, Some(Protected)),
            ("/home/u/work/.git", Graft, Some(Protected)),
            ("/home/u/work/.claude", Graft, Some(Protected)),
            ("/home/u/work/.claude/notes.md", Write, None),
            ("/home/u/work/src", Graft, None),
            ("/home/u/Store/store.db", Read, Some(Forbidden)),
            ("/home/u", Graft, Some(Forbidden)),
        ],
    );
}

#[test]
fn a_grant_that_names_a_protected_path_covers_only_that() {
    assert_paths(
        &granting(&[(Kind::Read, "${workspace}"), (Kind::Read, "${workspace}/.env")]),
        &[
            ("/home/u/work/.env", Read, None),
            ("/home/u/work/.env", Write, Some(NotGranted)),
            ("/home/u/work/.env.local", Read, Some(Protected)),
        ],
    );
}

#[test]
fn ungranted_home_and_temp_are_private() {
    let grant = granting(&[(Kind::Read, "~/notes")]);
    let located = |path| grant.check_path(Path::new(path), Write).map_err(|refusal| refusal.cause);
    assert_eq!(located("/home/u/log"), Ok(Location::StandIn("/home/u/store/data/a/.home/log".into())));
    assert_eq!(located("/tmp/x"), Ok(Location::StandIn("/home/u/store/data/a/.tmp/x".into())));
    assert_eq!(located("/home/u/notes/x"), Err(NotGranted));
    assert_eq!(located("/home/u/.bashrc"), Err(Protected));
}

#[test]
fn a_ceiling_narrows_and_never_widens() {
    let most = rights(&[(Kind::Read, "${workspace}/docs"), (Kind::Read, "${workspace}/.env"), (Kind::Read, "/srv")]);
    assert_paths(
        &capped(
            &[(Kind::Read, "${workspace}")],
            Ceiling { bounds: vec![Bound { kind: Kind::Read, most, rule: String::new() }], ..Ceiling::default() },
        ),
        &[
            ("/home/u/work/docs/a", Read, None),
            ("/home/u/work/src/a", Read, Some(AboveCeiling)),
            ("/home/u/work/.env", Read, Some(Protected)),
            ("/srv/a", Read, Some(NotGranted)),
        ],
    );
}

#[test]
fn the_agents_own_credentials_are_refused_even_when_listed() {
    let grant = granting(&[(Kind::Env, "TEAM_TOKEN"), (Kind::Env, "ANTHROPIC_API_KEY")]);
    let cause = |name| grant.check_env(name).err().map(|refusal| refusal.cause);
    assert_eq!(
        ["PATH", "TEAM_TOKEN", "OTHER", "ANTHROPIC_API_KEY"].map(cause),
        [None, None, Some(NotGranted), Some(Forbidden)]
    );
}

#[test]
fn hosts_match_by_whole_labels_and_port() {
    let grant =
        granting(&[(Kind::Net, "API.example.com"), (Kind::Net, "*.cdn.example"), (Kind::Net, "localhost:8080")]);
    for (host, port, allowed) in [
        ("api.example.com.", 443, true),
        ("api.example.com", 22, false),
        ("a.cdn.example", 443, true),
        ("cdn.example", 443, false),
        ("evilcdn.example", 443, false),
        ("127.0.0.1", 8080, true),
        ("localhost", 8081, false),
    ] {
        assert_eq!(grant.check_host(&parse_host(host).unwrap(), port).is_ok(), allowed, "{host}:{port}");
    }
}

#[test]
fn any_public_leaves_out_this_machine_and_its_network() {
    let grant = granting(&[(Kind::Net, "any-public")]);
    let allowed = |address: &str| grant.check_address(address.parse().unwrap()).is_ok();
    assert!(allowed("93.184.216.34:443"));
    for address in [
        "127.0.0.1:80",
        "10.0.0.1:80",
        "169.254.1.1:80",
        "0.0.0.0:80",
        "[::ffff:10.0.0.1]:80",
        "[64:ff9b::a00:1]:80",
        "[fd00::1]:80",
    ] {
        assert!(!allowed(address), "{address}");
    }
}
