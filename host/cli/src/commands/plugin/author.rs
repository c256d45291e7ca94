//! The commands of `plugward plugin` that are for a plugin's author.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Subcommand;
use indicatif::HumanBytes;
use plugward_authoring::{Built, Language};
use plugward_formats::text::{printable, shell_word};
use serde_json::json;

use super::{Context, dev, testing};

#[derive(Subcommand)]
pub enum Command {
    /// Start a plugin: a working guard, with tests
    New {
        /// rust, typescript, python or c
        #[arg(long = "lang", value_name = "LANG")]
        language: Language,
        /// The folder to make, which names the plugin
        #[arg(value_name = "NAME")]
        folder: PathBuf,
    },
    /// Build a plugin's component from its source
    Build {
        /// The plugin's folder
        #[arg(default_value = ".")]
        folder: PathBuf,
    },
    /// Run a built plugin's tests in the sandbox
    Test(testing::Args),
    /// Build and install a plugin, and again whenever its source changes
    Dev(dev::Args),
}

pub async fn run(command: Command, context: &Context) -> Result<()> {
    match command {
        Command::New { language, folder } => {
            let name = plugward_authoring::scaffold(&folder, language)?;
            context.output.show(&json!({"name": name, "path": folder, "language": language}), |page| {
                page.line(format!("Made {name}. Next:"));
                page.line(format!("  cd {}", shell_word(&folder.to_string_lossy())));
                page.line("  plugward plugin build && plugward plugin test && plugward plugin install . --approve");
            })
        }
        Command::Test(args) => testing::run(args, context).await,
        Command::Dev(args) => dev::run(args, context).await,
        Command::Build { folder } => {
            let built = build(&folder, context)?;
            let verb = if built.language.is_some() { "Built" } else { "Checked" };
            let summary = format!("{verb} {} ({}).", built.path.display(), HumanBytes(built.bytes));
            context.output.show(&built, |page| page.line(summary))
        }
    }
}

pub fn build(folder: &Path, context: &Context) -> Result<Built> {
    plugward_authoring::build(folder, &context.runtime.dirs().cache, &|step| eprintln!("{}", printable(step)))
}
