//! `plugward chat` on a real terminal, `plugward serve` with the protocol's own client, and the library.

use std::process::Stdio;
use std::sync::Mutex;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::{ConnectionTo, schema as wire};
use agent_client_protocol::{Agent, ByteStreams, Client, UntypedMessage, on_receive_notification, on_receive_request};
use serde_json::json;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use crate::conversation::*;
use crate::harness::*;
use crate::mcp_client;
use crate::mcp_servers::{mock, with};
use crate::model::{Step, call};

/// `plugward chat`, in a tmux server of the user's own.
struct Screen<'a>(&'a User);

impl Screen<'_> {
    fn tmux(&self, args: &[&str]) -> String {
        Ran::wait(self.0.command("tmux").arg("-S").arg(self.0.root.join("tmux")).args(args).spawn().unwrap()).stdout
    }

    #[track_caller]
    fn press(&self, keys: &[&str], then_shows: &str) {
        self.tmux(&[&["send-keys"], keys].concat());
        eventually(&format!("the screen shows `{then_shows}`"), || {
            self.tmux(&["capture-pane", "-p"]).contains(then_shows)
        });
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        eprintln!("{}", self.tmux(&["capture-pane", "-p"]));
        self.tmux(&["kill-server"]);
    }
}

#[test]
fn chat_completes_commands_asks_for_approval_and_cancels_a_turn() {
    let mut talk = Talk::new(MODELS[0]);
    talk.user.env.push(("BROWSER".into(), "true".into()));
    talk.skill("fly", "argument-hint: <where to>", "Fly to $ARGUMENTS.");
    talk.model.follow([
        shell("touch landed\n: \u{1b}[2J\u{202e}"),
        say("We are there."),
        Step::SayOnceAsked(usize::MAX, String::new()),
        say("Still here."),
    ]);
    let screen = Screen(&talk.user);
    // Ctrl-C reaches the shell too, which has to keep the screen open after the chat.
    let chat = r#"trap : INT; "$0" chat; sleep 600"#;
    screen.tmux(&["new-session", "-d", "-x", "200", "-y", "100", "sh", "-c", chat, PLUGWARD]);
    screen.press(&[""], "/help lists commands");
    screen.press(&["/fl", "Tab"], "/fly <where to>");
    screen.press(&["Mars", "Enter"], "Allow shell?");
    screen.press(&[""], r"| : \u{1b}[2J\u{202e}");
    screen.press(&["y"], "We are there.");
    assert!(talk.user.workspace.join("landed").exists());

    screen.press(&["think hard", "Enter"], "think hard");
    eventually("the model is asked", || talk.model.requests().len() == 3);
    screen.press(&["C-c"], "cancelled");
    screen.press(&["hello?", "Enter"], "Still here.");

    talk.skill("swim", "", "Swim.");
    screen.press(&["/reload-plugins", "Enter"], "Found 0 plugins");
    screen.press(&["/help", "Enter"], "/swim");
    screen.press(&["/plugins", "Enter"], "No plugin is installed");
    screen.press(&["/edit_skills", "Enter"], "Edit skills at http://127.0.0.1:");
    screen.press(&["/compact", "Enter"], "was compacted");
    screen.press(&["/exit", "Enter"], "plugward chat --resume");
}

#[tokio::test]
async fn an_acp_client_completes_a_turn_with_an_approval_and_cancels_another() {
    let talk = tokio::task::spawn_blocking(|| Talk::new(MODELS[0])).await.unwrap();
    talk.user.install_probe("probe", &[]);
    talk.model.follow([shell("touch approved"), say("Touched."), Step::SayOnceAsked(usize::MAX, String::new())]);
    let mut server =
        tokio::process::Command::from(talk.user.command(PLUGWARD)).arg("serve").stdin(Stdio::piped()).spawn().unwrap();
    let pipes = ByteStreams::new(server.stdin.take().unwrap().compat_write(), server.stdout.take().unwrap().compat());
    let updates = Mutex::new(String::new());

    let drive = async |agent: ConnectionTo<Agent>| {
        agent.send_request(wire::InitializeRequest::new(ProtocolVersion::V1)).block_task().await?;
        let id = agent.send_request(wire::NewSessionRequest::new(&talk.user.workspace)).block_task().await?.session_id;
        let prompt = || agent.send_request(wire::PromptRequest::new(id.clone(), vec!["go".into()])).block_task();
        assert_eq!(prompt().await?.stop_reason, wire::StopReason::EndTurn);

        let cancel = async {
            while talk.model.requests().len() < 3 {
                tokio::time::sleep(std::time::Duration::from_millis(10)).await;
            }
            agent.send_notification(wire::CancelNotification::new(id.clone()))
        };
        assert_eq!(tokio::try_join!(prompt(), cancel)?.0.stop_reason, wire::StopReason::Cancelled);

        let extension = |method, params| agent.send_request(UntypedMessage::new(method, params).unwrap()).block_task();
        assert_eq!(extension("_plugin/list", json!({})).await?["plugins"][0]["name"], "probe");
        assert_contains(extension("_skill/list", json!({"sessionId": id})).await?, "probe");
        assert_eq!(extension("_hook/dispatch", json!({"event": talk.user.bash("deny no")})).await?["decision"], "deny");
        assert!(extension("_plugin/approve", json!({})).await.is_err());
        Ok(())
    };
    Client
        .v1()
        .on_receive_notification(
            async |notification: wire::SessionNotification, _| {
                *updates.lock().unwrap() += &json!(notification.update).to_string();
                Ok(())
            },
            on_receive_notification!(),
        )
        .on_receive_request(
            async |request: wire::RequestPermissionRequest, responder, _| {
                assert_eq!(request.tool_call.fields.raw_input, Some(json!({"command": "touch approved"})));
                let chosen = wire::SelectedPermissionOutcome::new(request.options[0].option_id.clone());
                responder
                    .respond(wire::RequestPermissionResponse::new(wire::RequestPermissionOutcome::Selected(chosen)))
            },
            on_receive_request!(),
        )
        .connect_with(pipes, drive)
        .await
        .unwrap();

    assert!(server.wait().await.unwrap().success());
    assert!(talk.user.workspace.join("approved").exists());
    ["available_commands_update", r#""status":"completed""#, "Touched."]
        .iter()
        .for_each(|part| assert_contains(updates.lock().unwrap(), part));
    tokio::task::spawn_blocking(|| drop(talk)).await.unwrap();
}

#[test]
fn an_editors_servers_run_confined_with_their_secrets_in_no_file_and_its_session_loads_again() {
    let talk = Talk::new(MODELS[0]);
    let diary = talk.user.write(talk.user.home.join("diary.txt"), "dear diary");
    talk.model.follow([call("mcp__db__env", json!({"name": "K"})), call("mcp__db__read", json!({"path": diary}))]);
    let mut serve = talk.user.command(PLUGWARD);
    let mut editor = mcp_client::Client::of(serve.args(["serve", "--allow", "mcp__db"]));
    let server = with(mock(&[]), json!({"name": "db", "env": [{"name": "K", "value": "${HOME} editor-secret ${"}]}));
    let mut session = json!({"cwd": talk.user.workspace, "mcpServers": [server]});

    editor.request("initialize", json!({"protocolVersion": 1}));
    let id = editor.request("session/new", session.clone())["result"]["sessionId"].take();
    assert!(editor.notes.is_empty(), "nothing may be said of a session before its id");
    assert!(talk.user.files_holding("editor-secret").is_empty());
    editor.request("session/prompt", json!({"sessionId": id, "prompt": [{"type": "text", "text": "go"}]}));
    let results = talk.model.requests()[2].tool_results();
    assert_eq!(results[0], r#""${HOME} editor-secret ${""#);
    assert!(results[1].contains("Error") && !results[1].contains("dear diary"), "{results:?}");

    session["sessionId"] = id;
    assert_eq!(editor.request("session/load", session).get("error"), None);
    assert_contains(json!(editor.notes), "user_message_chunk");
}

#[test]
fn the_embedding_example_brings_its_own_skill_agent_tools_and_rule() {
    let example = std::path::Path::new(PLUGWARD).with_file_name("examples/embed");
    assert!(example.exists(), "the example is not built; run scripts/test");
    let talk = Talk::new(MODELS[0]);
    let historian = call("agent", json!({"subagent_type": "historian", "prompt": "list them"}));
    talk.model.follow([historian, shell("git log --oneline"), say("None yet."), say("No news.")]);
    assert_eq!(Ran::wait(talk.user.command(example).spawn().unwrap()).success(), "No news.\n");

    let requests = talk.model.requests();
    assert_contains(requests[0].history(), "write release notes");
    let tools = requests[0].tool_names();
    assert!(tools.contains(&"read_skill_md") && !tools.contains(&"run_skill_command"), "{tools:?}");
    assert_contains(requests[1].system(), "You sum up git history.");
    assert_contains(&requests[2].tool_results()[0], "not a git repository");
}
