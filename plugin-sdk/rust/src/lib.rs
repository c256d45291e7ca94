//! Write plugward plugins in Rust.
//!
//! A plugin is a `cdylib` built for `wasm32-wasip2`, with one function that says what it offers:
//!
//! ```
//! use plugward_sdk::{Answer, Plugin, Result};
//!
//! plugward_sdk::export!(register);
//!
//! fn register(plugin: &mut Plugin) -> Result<()> {
//!     plugin.on("PreToolUse").matching("Bash").guard(|event| {
//!         let skips_checks = event.tool()?.command()?.contains("--no-verify");
//!         Ok(if skips_checks { Answer::deny("Let the commit hooks run.") } else { Answer::pass() })
//!     });
//!     Ok(())
//! }
//! ```
//!
//! Each call runs in a fresh instance, which goes through that function again to find its handler.
//! So put costly or unrepeatable start-up work in [`Plugin::once`], and what must last in [`state`].
//!
//! Files, clocks and the environment work through `std`, within the plugin's grant.

mod error;
mod exports;
mod hook;
pub mod http;
mod options;
mod plugin;
pub mod state;
pub mod subagents;

pub use api::hooks::{Answer, Decision, Detail, Event, ToolCall, TurnEnd};
pub use api::host::{Level, Locations, get_env as env, get_locations as locations, log, random_bytes};
use bindings::plugward::plugin as api;
pub use error::{Error, HostError, Result};
#[doc(hidden)]
pub use exports::Register;
pub use options::{option, options};
pub use plugin::{HookBuilder, Plugin, SkillBuilder};
#[cfg(feature = "schemars")]
pub use schemars;
pub use serde_json::{self, json};

/// The catalog of skills, and the plugin's own prompts.
pub mod skills {
    pub use crate::api::skills::{Skill, list_skills as list, load_prompts, read_skill as read};
}

/// The history of stored sessions. All of it needs the `sessions` power.
pub mod sessions {
    pub use crate::api::sessions::{
        Facet, Session, ToolUse, Turn, derive_facet, get_or_derive_facet, list_session_ids as list_ids,
        load_session as load,
    };
}

#[doc(hidden)]
#[allow(missing_docs, reason = "generated; a field that explains itself has no comment in the WIT")]
pub mod bindings {
    wit_bindgen::generate!({
        path: "wit",
        world: "plugin",
        with: { "plugward:plugin/types@0.1.0/error": crate::HostError },
        additional_derives: [PartialEq, Eq, serde::Serialize],
        pub_export_macro: true,
        export_macro_name: "export_handlers",
    });
}

#[doc(hidden)]
pub mod snapshot_bindings {
    wit_bindgen::generate!({
        inline: "package plugward:snapshot; world snapshot { export wizer-initialize: func(); }",
        pub_export_macro: true,
        export_macro_name: "export_warm_up",
    });
}
