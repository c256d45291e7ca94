//! Working inside Claude Code, Codex and Gemini CLI.

mod guard;
mod pieces;

pub(crate) use guard::OwnFiles;
