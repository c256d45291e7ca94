//! `plugward plugin sign` and `push`

use std::path::PathBuf;

use anyhow::Result;

use crate::commands::Context;

#[derive(clap::Args)]
pub struct SignArgs {
    /// The plugin's folder
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// A private SSH key, or the public half of one in your agent. The default is ~/.ssh/id_ed25519
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(allow_missing_positional = true)]
pub struct PushArgs {
    /// The plugin's folder
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// oci://HOST/NAME:TAG
    destination: String,
}

pub fn sign(args: SignArgs, context: &Context) -> Result<()> {
    let key = args.key.unwrap_or_else(|| context.runtime.dirs().home.join(".ssh/id_ed25519"));
    let signed = context.runtime.sign(&args.folder, &key)?;
    if let [first, rest @ ..] = &signed.untracked[..] {
        let files = if rest.is_empty() { first.clone() } else { format!("{first} and {} more", rest.len()) };
        context.output.warn(format!("git does not track {files}; an install from git needs every signed file"));
    }
    context.output.show(&signed, |page| {
        page.line(format!("Signed {} as {}. Publish {} with it.", signed.name, signed.signer, signed.file.display()));
    })
}

pub async fn push(args: PushArgs, context: &Context) -> Result<()> {
    let pushed = context.output.waiting("Pushing", context.runtime.push(&args.folder, &args.destination)).await?;
    context.output.show(&pushed, |page| {
        page.line(format!(
            "Pushed {}. To install exactly this: plugward plugin install {}",
            pushed.name, pushed.address
        ));
    })
}
