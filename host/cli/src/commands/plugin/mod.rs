//! `plugward plugin`

mod author;
mod dev;
mod install;
mod permissions;
mod publish;
pub mod review;
mod testing;
mod validate;

use anyhow::{Context as _, Result};
use clap::Subcommand;
use plugward_formats::options::as_text;
use plugward_runtime::Session;
use plugward_runtime::plugins::{Approval, OptionStatus, Summary};
use serde_json::json;

use super::Context;
use permissions::Permissions;

#[derive(Subcommand)]
pub enum Command {
    /// Copy plugins into the store. Their code waits for your approval
    Install(install::InstallArgs),
    /// Fetch new versions. The approved code runs until you approve the new
    Update(install::UpdateArgs),
    /// Show what a plugin's pending update, or else its last one, changes in its files
    Diff { name: String },
    /// Undo a plugin's last update
    Rollback { name: String },
    /// Sign a plugin's files with an SSH key
    Sign(publish::SignArgs),
    /// Upload a plugin to an OCI registry
    Push(publish::PushArgs),
    /// Check a plugin or a skill, without installing or running it
    Validate(validate::Args),
    /// List the plugins that apply here
    List,
    /// Say what a plugin runs, and what it can touch
    Inspect { name: String },
    /// Let a plugin's code run, with the permissions that it declares
    Approve {
        name: String,
        /// Approve only these parts
        parts: Vec<String>,
        /// Grant its optional permissions too
        #[arg(long)]
        optional: bool,
        /// For a plugin that declares no permissions, also grant what its scripts seem to need
        #[arg(long)]
        suggested: bool,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
    /// Keep a plugin's code, or an update of it, from running
    Reject {
        name: String,
        /// Reject only these parts
        parts: Vec<String>,
    },
    /// Give a plugin permissions
    Grant {
        name: String,
        #[command(flatten)]
        permissions: Permissions,
    },
    /// Take permissions away from a plugin
    Revoke {
        name: String,
        #[command(flatten)]
        permissions: Permissions,
    },
    /// Switch a plugin, or parts of it, on
    Enable { name: String, parts: Vec<String> },
    /// Switch a plugin off, keeping its approvals and data
    Disable {
        name: String,
        /// Switch off only these, such as skill:deploy, hook:Stop:1 or mcp:github
        parts: Vec<String>,
    },
    /// Show or set a plugin's options
    Config {
        name: String,
        /// Options to set. A value of `-` is read from standard input, which keeps a secret out of your history
        #[arg(value_name = "KEY=VALUE")]
        settings: Vec<String>,
        /// Return an option to its default
        #[arg(long, value_name = "KEY")]
        unset: Vec<String>,
    },
    /// Uninstall a plugin, keeping its data
    Remove {
        name: String,
        /// Delete its data too
        #[arg(long)]
        purge: bool,
    },
    #[command(flatten)]
    Author(author::Command),
}

pub async fn run(command: Command, context: &Context) -> Result<()> {
    let session = context.session();
    let done = |name: &str, what: &str| context.output.show(&session.inspect(name)?, |page| page.line(what));
    match command {
        Command::Install(args) => install::install(args, context).await,
        Command::Update(args) => install::update(args, context).await,
        Command::Diff { name } => install::diff(&name, context),
        Command::Rollback { name } => install::rollback(&name, context),
        Command::Sign(args) => publish::sign(args, context),
        Command::Push(args) => publish::push(args, context).await,
        Command::Validate(args) => validate::run(&args, context),
        Command::Author(command) => author::run(command, context).await,
        Command::List => list(context, &session),
        Command::Inspect { name } => {
            let plugin = session.inspect(&name)?;
            context.output.show(&plugin, |page| review::describe(page, &plugin))
        }
        Command::Approve { name, parts, optional, suggested, yes } => {
            let asks = !yes && context.output.can_ask();
            let approval = Approval { parts, with_optional: optional, with_suggested: suggested };
            review::approve(context, session.inspect(&name)?, approval, asks).await
        }
        Command::Reject { name, parts } => {
            let plugin = session.inspect(&name)?;
            session.reject(&plugin, &parts)?;
            let what = if plugin.summary.update.is_some() { "the update of " } else { "" };
            done(&name, &format!("Rejected {what}{name}."))
        }
        Command::Grant { name, permissions } => {
            let permissions = permissions.parse()?;
            session.grant(&name, &permissions)?;
            let plugin = session.inspect(&name)?;
            let granted = plugin.permissions.iter().filter(|status| permissions.contains(&status.request.permission));
            context.output.show(&plugin, |page| {
                granted.for_each(|status| page.line(format!("{name} can now {}.", status.meaning)))
            })
        }
        Command::Revoke { name, permissions } => {
            session.revoke(&name, &permissions.parse()?)?;
            done(&name, &format!("Revoked. See what {name} still holds with `plugward plugin inspect {name}`."))
        }
        Command::Enable { name, parts } => set_enabled(context, &name, &parts, true),
        Command::Disable { name, parts } => set_enabled(context, &name, &parts, false),
        Command::Config { name, settings, unset } => configure(context, &name, &settings, unset).await,
        Command::Remove { name, purge } => {
            session.remove(&name, purge)?;
            let data = if purge { "and its data" } else { "and kept its data" };
            context
                .output
                .show(&json!({"name": name, "purged": purge}), |page| page.line(format!("Removed {name}, {data}.")))
        }
    }
}

pub fn list(context: &Context, session: &Session) -> Result<()> {
    let plugins = session.plugins()?;
    session.diagnostics()?.iter().for_each(|diagnostic| context.output.warn(diagnostic));
    let row = |plugin: &Summary| {
        [
            plugin.name.clone(),
            plugin.version.clone().unwrap_or_default(),
            review::status(plugin).into(),
            plugin.digest.short(),
            review::source(plugin),
        ]
    };
    let if_empty = "No plugin is installed. Add one with `plugward plugin install SOURCE`.";
    context.output.show(&plugins, |page| {
        page.listing(["NAME", "VERSION", "STATUS", "DIGEST", "SOURCE"], plugins.iter().map(row), if_empty)
    })
}

/// Needs no package, so that a plugin whose files are damaged can still be switched off.
fn set_enabled(context: &Context, name: &str, parts: &[String], enabled: bool) -> Result<()> {
    let (session, done) = (context.session(), if enabled { "Enabled" } else { "Disabled" });
    if !parts.is_empty() {
        session.set_parts_enabled(name, parts, enabled)?;
        return context
            .output
            .show(&session.inspect(name)?, |page| page.line(format!("{done} {} in {name}.", parts.join(", "))));
    }
    session.set_enabled(name, enabled)?;
    let plugin = session
        .plugins()?
        .into_iter()
        .find(|plugin| plugin.name == name)
        .with_context(|| format!("{name} has been removed"))?;
    anyhow::ensure!(plugin.enabled == enabled, "{name} is switched off in AFK; enable it there too");
    context.output.show(&plugin, |page| page.line(format!("{done} {name}.")))
}

async fn configure(context: &Context, name: &str, settings: &[String], unset: Vec<String>) -> Result<()> {
    let session = context.session();
    let assignment = |setting: &String| {
        // The word may be a secret that was meant as a value, so it is not repeated.
        let (key, value) = setting.split_once('=').context("write each option as KEY=VALUE")?;
        Ok((key.to_owned(), Some(if value == "-" { context.output.read_secret(key)? } else { value.to_owned() })))
    };
    let changes = settings
        .iter()
        .map(assignment)
        .chain(unset.into_iter().map(|key| Ok((key, None))))
        .collect::<Result<Vec<_>>>()?;
    if !changes.is_empty()
        && let Some(cause) = session.configure(name, &changes).await?
    {
        context.output.warn(format!("{name} {cause}"));
    }
    let options = session.inspect(name)?.options;
    context.output.show(&options, |page| {
        page.listing(["OPTION", "VALUE", "ABOUT"], options.iter().map(option_row), &format!("{name} has no options."))
    })
}

fn option_row(option: &OptionStatus) -> [String; 3] {
    let shown = option.value.as_ref().map(as_text);
    let placeholder = match (option.is_set, option.spec.required) {
        (true, _) => "(secret)",
        (false, true) => "(required)",
        (false, false) => "(not set)",
    };
    let about = option.spec.description.as_ref().or(option.spec.title.as_ref());
    let binding = option.sent_to.as_ref().map(|host| format!("Sent only to {host}; the plugin never sees it."));
    let about: Vec<&str> = binding.iter().chain(about).map(String::as_str).collect();
    [option.key.clone(), shown.unwrap_or_else(|| placeholder.into()), about.join(" ")]
}
