use plugward_formats::permission::Kind;
use plugward_sandbox::grant::{Cause, Refusal};

use super::*;
use crate::Digest;

fn refusal(plugin: &str, target: &str) -> Entry {
    Entry::new(Action::Refused(Refusal::new(Kind::Env, target, Cause::NotGranted))).about(plugin, Digest::default())
}

fn sql(log: &AuditLog, statements: &str) {
    log.file.database.with(|connection| Ok(connection.execute_batch(statements)?)).unwrap();
}

/// Changes of rights at 1, 4 and 7, with refusals between.
fn sample(path: PathBuf, target: &str) -> AuditLog {
    let log = AuditLog::new(path);
    log.record_all((0..9).map(|at| if at % 3 == 0 { Entry::new(Action::Enabled) } else { refusal("a", target) }))
        .unwrap();
    log
}

#[test]
fn an_edited_removed_or_moved_entry_is_detected() {
    let swap = "UPDATE audit SET id = -id WHERE id IN (2, 3); UPDATE audit SET id = 5 + id WHERE id < 0";
    let drop_oldest = "UPDATE chains SET (base_id, base_hash) = (SELECT id, hash FROM audit WHERE id = 2)
                       WHERE NOT changes_rights; DELETE FROM audit WHERE id = 2";
    for (change, expected) in [
        ("UPDATE audit SET entry = replace(entry, 'enabled', 'disabled') WHERE id = 4", "entry 4 was edited"),
        ("UPDATE audit SET changes_rights = 0 WHERE id = 4", "entry 4 was edited"),
        ("DELETE FROM audit WHERE id = 1", "entry 4 was edited or moved, or one before it was removed"),
        ("DELETE FROM audit WHERE id = 5", "entry 6"),
        ("DELETE FROM audit WHERE id = 7", "entry 7 was removed from the end"),
        (swap, "entry 2 was edited or moved"),
        (drop_oldest, "though the log is not full"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let log = sample(folder.path().join("audit.db"), "A");
        assert_eq!(log.verify(None).unwrap().entries, 9);
        sql(&log, change);
        let message = log.verify(None).unwrap_err().to_string();
        assert!(message.contains(expected), "{change}: {message}");
    }
}

#[test]
fn a_checkpoint_holds_as_the_log_grows_and_not_for_one_that_was_rewritten_or_deleted() {
    let folder = tempfile::tempdir().unwrap();
    let log = sample(folder.path().join("audit.db"), "A");
    let checkpoint = Some(log.verify(None).unwrap().checkpoint);
    log.record(Entry::new(Action::Disabled)).unwrap();
    assert_eq!(log.verify(checkpoint).unwrap().entries, 10);

    let forged = sample(folder.path().join("forged.db"), "B");
    assert!(forged.verify(None).is_ok());
    assert!(forged.verify(checkpoint).unwrap_err().to_string().contains("was rewritten"));
    assert!(AuditLog::new(folder.path().join("gone.db")).verify(checkpoint).is_err());
}

#[test]
fn changes_of_rights_cannot_be_passed_off_as_dropped() {
    let folder = tempfile::tempdir().unwrap();
    let log = sample(folder.path().join("audit.db"), "A");
    let checkpoint = Some(log.verify(None).unwrap().checkpoint);
    sql(
        &log,
        "UPDATE chains SET base_id = head_id, base_hash = head_hash, head_id = 0, head_hash = zeroblob(32)
         WHERE changes_rights; DELETE FROM audit WHERE changes_rights",
    );
    assert!(log.verify(checkpoint).unwrap_err().to_string().contains("its entry 7 is not the checkpoint's"));
}

#[test]
fn a_flood_stays_within_the_bound_and_pushes_out_no_change_of_rights() {
    let folder = tempfile::tempdir().unwrap();
    let log = AuditLog::with_capacity(folder.path().join("audit.db"), 50_000);
    log.record_all([Entry::new(Action::Enabled).about("quiet", Digest::default()), refusal("quiet", "A")]).unwrap();
    let checkpoint = log.verify(None).unwrap().checkpoint;
    for _ in 0..30 {
        log.record_all((0..100).map(|_| refusal("noisy", &"A".repeat(5000)))).unwrap();
    }
    let verified = log.verify(Some(checkpoint)).unwrap();
    assert!(verified.checkpoint_is_outlived && (30..50).contains(&verified.entries), "{verified:?}");

    let ids = |plugin: &str| {
        let found = log.latest(&Filter { plugin: Some(plugin.into()), ..Filter::default() }, 2).unwrap();
        found.iter().map(|logged| logged.id).collect::<Vec<_>>()
    };
    assert_eq!([ids("quiet"), ids("noisy"), ids("qui")], [vec![1], vec![3001, 3002], vec![]]);
}
