//! Stores that earlier releases wrote. `scripts/make-store-fixture` says what each holds.

use std::fs;

use serde_json::json;

use crate::harness::*;

fn user_with_store(format: u32) -> User {
    let (user, fixture) = (User::new(), repository(&format!("tests/fixtures/store-{format}")));
    fs::create_dir_all(user.store()).unwrap();
    Ran::wait(user.command("cp").arg("-R").arg(fixture.join(".")).arg(user.store()).spawn().unwrap()).success();
    for name in ["store", "state", "audit"] {
        let database = rusqlite::Connection::open(user.store().join(format!("{name}.db"))).unwrap();
        database.execute_batch(&fs::read_to_string(fixture.join(format!("{name}.sql"))).unwrap()).unwrap();
    }
    user
}

#[test]
fn a_store_of_format_1_opens_with_every_decision_in_it() {
    let user = user_with_store(1);
    assert_eq!(user.names_from(&["plugin", "list"]), ["hello", "speaker"]);
    assert_eq!(user.names_from(&["marketplace", "search"]), ["speaker"]);
    assert_eq!(user.audited("granted").len(), 1);
    assert_contains(user.ok(&["audit", "verify"]), "are intact");
    let speaker = user.inspected("speaker");
    assert_eq!((&speaker["status"], &speaker["switched_off"]), (&json!("update_waiting"), &json!(["skill:extra"])));
    assert_contains(&speaker["signer"], "SHA256:");
    assert_contains(&speaker["permissions"], "to example.com");
    assert_eq!(user.heard(), "2 loudly noted");

    user.ok(&["plugin", "rollback", "speaker"]);
    user.ok(&["plugin", "rollback", "speaker"]);
    assert_eq!(user.heard(), "1 loudly noted");
}

#[test]
fn a_store_of_a_later_format_is_left_alone() {
    let user = user_with_store(1);
    rusqlite::Connection::open(user.store().join("store.db"))
        .unwrap()
        .execute_batch("PRAGMA user_version = 999")
        .unwrap();
    let packages = user.stored("packages");
    assert_contains(user.fails(&["plugin", "update"]), "upgrade plugward");
    assert_eq!(user.stored("packages"), packages);
}
