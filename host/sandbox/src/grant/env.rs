//! Which environment variables a plugin may read.

use plugward_formats::permission::{Kind, Right};

use super::{Cause, Grant, Refusal};

/// Variables that say nothing private, and that programs expect.
const HARMLESS: &[&str] = &["HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "PATH", "SHELL", "TERM", "TZ", "USER"];

/// Every credential under these prefixes belongs to plugward, an agent or a model provider.
const AGENT_PREFIXES: &[&str] = &[
    "AFK_",
    "ANTHROPIC_",
    "AZURE_OPENAI_",
    "CLAUDE_",
    "CODEX_",
    "COHERE_",
    "DEEPSEEK_",
    "FIREWORKS_",
    "GEMINI_",
    "GROQ_",
    "MISTRAL_",
    "MUSE_",
    "OLLAMA_",
    "OPENAI_",
    "OPENROUTER_",
    "PLUGWARD_",
    "TOGETHER_",
    "XAI_",
];

const CREDENTIAL_SUFFIXES: &[&str] =
    &["_CREDENTIAL", "_CREDENTIALS", "_HEADERS", "_KEY", "_PASSWD", "_PASSWORD", "_SECRET", "_TOKEN"];

const OTHER_CREDENTIALS: &[&str] =
    &["AWS_BEARER_TOKEN_BEDROCK", "GOOGLE_API_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN", "TELEGRAM_BOT_TOKEN"];

/// Whether `name` holds a credential of the agent itself, which no grant can hand to a plugin.
pub fn is_protected_variable(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let belongs_to_agent = AGENT_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    let is_credential = CREDENTIAL_SUFFIXES.iter().any(|suffix| name.ends_with(suffix));
    (belongs_to_agent && is_credential) || OTHER_CREDENTIALS.contains(&name.as_str())
}

impl Grant {
    /// May the plugin read this variable of the caller's environment?
    pub fn check_env(&self, name: &str) -> Result<(), Refusal> {
        if HARMLESS.contains(&name) {
            Ok(())
        } else if is_protected_variable(name) {
            Err(Refusal::new(Kind::Env, name, Cause::Forbidden))
        } else {
            self.check(Kind::Env, name, |right| matches!(right, Right::Env(granted) if granted == name))
        }
    }
}
