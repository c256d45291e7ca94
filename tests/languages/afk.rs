//! The TypeScript SDK takes a plugin in AFK's shape.

use plugward_runtime::formats::hook::Decision;

use crate::guest::Guest;

#[tokio::test]
async fn an_afk_main_builds_unchanged() {
    let guest = Guest::build("afk").await;
    let blocked = guest.hook("PreToolUse", guest.user.bash("make deploy")).await;
    assert_eq!((blocked.decision, blocked.reason.as_deref()), (Decision::Deny, Some("not today")));
    assert_eq!(guest.hook("PreToolUse", guest.user.bash("make")).await.decision, Decision::Pass);

    assert_eq!(guest.skill("review", "a.rs").await.result.unwrap(), r#"["did a.rs","cancelled: enough"]"#);
    assert_eq!(
        guest.skill("remember", "").await.result.unwrap(),
        r#"[true,false,[{"key":"a","value":{"n":2},"version":2}],"yes",null,["pdf"]]"#
    );
}
