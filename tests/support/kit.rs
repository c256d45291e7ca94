//! `kit`, a plugin in Claude Code's form with one of everything. Each part that runs shows its environment.

use std::path::PathBuf;

use serde_json::json;

use crate::harness::User;

/// An MCP server with the tools `read` and `erase`.
const SERVER: &str = r#"
select(.id != null) | {jsonrpc, id} + (
  if .method == "initialize" then
    {result: {protocolVersion: .params.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: "notes", version: "1"}}}
  elif .method == "tools/list" then
    {result: {tools: [{name: ("read", "erase"), description: "Notes.", inputSchema: {type: "object", properties: {}}}]}}
  elif .method == "tools/call" then
    {result: {content: [{type: "text", text: "server ran \(.params.name) with \(env | tojson)"}]}}
  else {error: {code: -32601, message: "unknown method"}} end)
"#;

const GUARD: &str = "if grep -q forbidden; then echo 'kit says no' >&2; exit 2; fi";
const CONTEXT: &str = r#"jq -c '{hookSpecificOutput: {hookEventName: .hook_event_name, additionalContext: "hook ran with \(env | tojson)"}}'"#;

const REPORT: &str = r#"---
name: report
description: Reports on the surroundings.
allowed-tools: Bash(touch *)
hooks:
  PreToolUse:
    - hooks:
        - type: command
          command: if grep -q scoped; then echo "skill hook ran with $(env)" >&2; exit 2; fi
---
Report on [$ARGUMENTS]: !`echo "preprocessing" "ran with $(env)"`
"#;

/// Writes the plugin, inside a marketplace named `shop`, and returns its folder.
pub fn write(user: &User) -> PathBuf {
    let root = user.root.join("shop/kit");
    let hook = |command| json!([{"hooks": [{"type": "command", "command": command}]}]);
    let server = json!({"command": "jq", "args": ["--unbuffered", "-c", SERVER]});
    let marketplace =
        json!({"name": "shop", "owner": {"name": "test"}, "plugins": [{"name": "kit", "source": "./kit"}]});
    for (file, content) in [
        ("../.claude-plugin/marketplace.json", marketplace.to_string()),
        (".claude-plugin/plugin.json", json!({"name": "kit", "version": "1.0.0"}).to_string()),
        (
            "hooks/hooks.json",
            json!({"hooks": {"PreToolUse": hook(GUARD), "UserPromptSubmit": hook(CONTEXT)}}).to_string(),
        ),
        (".mcp.json", json!({"mcpServers": {"notes": server}}).to_string()),
        ("skills/report/SKILL.md", REPORT.into()),
        ("skills/bake/SKILL.md", "---\nname: bake\ndescription: Bakes bread.\n---\nKnead well. See oven.md.\n".into()),
        ("skills/bake/oven.md", "Very hot.\n".into()),
        ("commands/greet.md", "---\ndescription: Greets.\n---\nSay hello to $ARGUMENTS.\n".into()),
        (
            "agents/scout.md",
            "---\nname: scout\ndescription: Scouts ahead.\ntools: Read, Grep\n---\nLook only.\n".into(),
        ),
    ] {
        user.write(root.join(file), content);
    }
    root
}
