//! `plugward plugin install`, `update`, `rollback` and `diff`

use anyhow::{Result, ensure};
use plugward_formats::location::Subfolder;
use plugward_runtime::distribution::{Choices, ExpectedSigner, Outcome};
use plugward_runtime::plugins::{Approval, Summary};
use serde_json::json;

use super::review;
use crate::commands::Context;
use crate::commands::batch::{self, Approving};

#[derive(clap::Args)]
pub struct InstallArgs {
    /// A folder, a git URL, owner/repo, name@marketplace or oci://HOST/NAME:TAG
    #[arg(value_name = "SOURCE", required_unless_present = "all")]
    sources: Vec<String>,
    /// Install every plugin of a marketplace
    #[arg(long, value_name = "MARKETPLACE")]
    all: Option<String>,
    /// The folder of the source that holds the plugin
    #[arg(long, value_name = "FOLDER")]
    path: Option<Subfolder>,
    #[command(flatten)]
    version: VersionArgs,
    #[command(flatten)]
    approving: Approving,
    /// Accepted for other tools' scripts. Every scope installs into your own store
    #[arg(long, value_parser = ["user", "project"], hide = true)]
    scope: Option<String>,
}

#[derive(clap::Args)]
pub struct UpdateArgs {
    /// The plugins to update. The default is all of them
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    version: VersionArgs,
    #[command(flatten)]
    approving: Approving,
    /// From now on, let updates by its signer run unreviewed, if they ask for no new permission
    #[arg(long, requires = "names")]
    trust_signer: bool,
    /// Review each of its updates again
    #[arg(long, requires = "names", conflicts_with = "trust_signer")]
    distrust_signer: bool,
}

#[derive(clap::Args)]
struct VersionArgs {
    /// The branch, tag or commit to take, and to follow in updates
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// Require this signer, and pin it: a key's SHA256:… fingerprint, or `none`
    #[arg(long, value_name = "FINGERPRINT")]
    signer: Option<ExpectedSigner>,
}

impl From<VersionArgs> for Choices {
    fn from(VersionArgs { reference, signer }: VersionArgs) -> Self {
        Self { reference, signer, ..Self::default() }
    }
}

pub async fn install(args: InstallArgs, context: &Context) -> Result<()> {
    let InstallArgs { mut sources, all, path, version, approving, scope: _ } = args;
    let (session, output) = (context.session(), context.output);
    let is_single = sources.len() == 1 && all.is_none();
    if let Some(marketplace) = all {
        for offer in context.runtime.search(&[marketplace], &[])? {
            match offer.unsupported {
                Some(cause) => output.warn(format!("{} is left out: {cause}", offer.name)),
                None => sources.push(format!("{}@{}", offer.name, offer.marketplace)),
            }
        }
    }
    let choices = Choices { folder: path.unwrap_or_default(), ..version.into() };
    let report = session.install(&sources, &choices, batch::progress(output)).await?;
    let ([installed], true) = (&report.plugins[..], is_single && report.failed.is_empty()) else {
        return batch::conclude(context, report, approving, |_| true).await;
    };

    batch::warn(output, installed);
    let plugin = session.inspect(&installed.name)?;
    if approving.approve && !plugin.parts.is_empty() || installed.needs_review && output.can_ask() {
        let approval = Approval { with_suggested: approving.suggested, ..Approval::default() };
        ensure!(plugin.reviewed_digest() == installed.digest, "{} changed meanwhile; review it again", installed.name);
        return review::approve(context, plugin, approval, !approving.approve).await;
    }
    output.show(&plugin, |page| review::describe(page, &plugin))
}

pub async fn update(args: UpdateArgs, context: &Context) -> Result<()> {
    let (UpdateArgs { names, version, approving, trust_signer, distrust_signer }, session) = (args, context.session());
    let is_specific = version.reference.is_some() || version.signer.is_some();
    ensure!(!is_specific || !names.is_empty(), "name the plugin that --ref or --signer is for");
    if trust_signer || distrust_signer {
        names.iter().try_for_each(|name| session.set_signer_trust(name, trust_signer))?;
    }
    let report = session.update(&names, &version.into(), batch::progress(context.output)).await?;
    batch::conclude(context, report, approving, |installed| installed.outcome != Outcome::Unchanged).await
}

pub fn rollback(name: &str, context: &Context) -> Result<()> {
    let session = context.session();
    session.rollback(name)?;
    let plugin = session.inspect(name)?;
    let Summary { version, digest, .. } = &plugin.summary;
    let (version, status) = (version.clone().unwrap_or_else(|| digest.short()), review::status(&plugin.summary));
    context.output.show(&plugin, |page| page.line(format!("{name} is back at {version}: {status}.")))
}

pub fn diff(name: &str, context: &Context) -> Result<()> {
    let diff = context.session().diff(name)?;
    // Only `\n` ends a line here, so that a stray carriage return shows.
    let lines = diff.split_terminator('\n').map(|line| line.replace('\t', "    "));
    context.output.show(&json!({"name": name, "diff": diff}), |page| lines.for_each(|line| page.line(line)))
}
