//! `plugward skill`

use std::io::{self, Read};

use anyhow::{Context as _, Result, ensure};
use clap::Subcommand;
use plugward_formats::skill;
use plugward_formats::template::Arguments;
use plugward_formats::text::{self, shell_word, shortened};
use plugward_runtime::catalog::{NewSkill, SkillEntry, SkillKind};
use serde_json::json;

use super::Context;
use crate::output::Output;

/// How much of a description fits in a table.
pub const DESCRIPTION_WIDTH: usize = 70;

#[derive(Subcommand)]
pub enum Command {
    /// List the skills and commands that apply here
    List,
    /// Show a skill as it is written. Nothing runs
    Show { name: String },
    /// Print what a model gets from a skill. Its approved commands run
    Render {
        /// Read the arguments from standard input, as a user would type them
        #[arg(long, conflicts_with = "arguments")]
        stdin: bool,
        name: String,
        /// One word each. Put `--` before them all if one is `--json`, `--stdin` or `--help`
        #[arg(value_name = "ARG", allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Start a new skill
    New {
        name: String,
        /// What it does, and when to use it
        #[arg(long, default_value = "Say what this skill does, and when to use it.")]
        description: String,
        /// Put it in this project, rather than among your own
        #[arg(long)]
        project: bool,
    },
}

pub async fn run(command: Command, context: &Context) -> Result<()> {
    match command {
        Command::List => list(context),
        Command::Show { name } => show(context, &name),
        Command::Render { stdin, name, mut arguments } => {
            // A skill's arguments may look like options, so the parser leaves it a closing `--json` too.
            let is_ours = |last: &mut String| last == "--json" && !std::env::args_os().any(|word| word == "--");
            let output = Output { json: arguments.pop_if(is_ours).is_some() || context.output.json };
            let arguments = if stdin { Arguments::parse(&typed_input()?) } else { Arguments::from_words(arguments) };
            let invocation = context.session().render_skill(&name, &arguments).await?;
            invocation.warnings.iter().for_each(|warning| context.output.warn(warning));
            output.show(&invocation, |page| page.text(&invocation.text))
        }
        Command::New { name, description, project } => new(context, &name, &description, project),
    }
}

fn list(context: &Context) -> Result<()> {
    let catalog = context.session().skills()?;
    catalog.diagnostics.iter().for_each(|problem| context.output.warn(problem));
    let row =
        |entry: &SkillEntry| [entry.name.clone(), scope(entry), shortened(&entry.skill.description, DESCRIPTION_WIDTH)];
    context.output.show(catalog.entries(), |page| {
        page.listing(["NAME", "SCOPE", "DESCRIPTION"], catalog.entries().iter().map(row), "There are no skills.")
    })
}

fn scope(entry: &SkillEntry) -> String {
    match entry.shadowed_by {
        Some(winner) => format!("{}, shadowed by {winner}", entry.origin),
        None => entry.origin.to_string(),
    }
}

fn show(context: &Context, name: &str) -> Result<()> {
    let catalog = context.session().skills()?;
    let entry = catalog.get(name)?;
    let instructions = (entry.kind != SkillKind::Code).then(|| entry.instructions()).transpose()?;
    let mut shown = json!(entry);
    if let (Some(fields), serde_json::Value::Object(more)) = (shown.as_object_mut(), json!(instructions)) {
        fields.extend(more);
    }
    context.output.show(&shown, |page| {
        page.heading(&entry.name);
        page.text(&entry.skill.description);
        let users = match (entry.skill.user_invocable, entry.skill.model_invocable) {
            (true, true) => "you or a model",
            (true, false) => "you alone",
            (false, true) => "a model alone",
            (false, false) => "nobody",
        };
        page.fields([
            ("Scope", Some(scope(entry))),
            ("File", Some(entry.skill.path.display().to_string())),
            ("Arguments", entry.skill.argument_hint.clone()),
            ("Used by", Some(users.into())),
            (
                "Runs in",
                instructions.as_ref().filter(|it| it.mode == skill::Mode::Fork).map(|_| "a child agent".into()),
            ),
            ("Can use", instructions.as_ref().map(|it| it.tools.to_string())),
            ("Asks to allow", instructions.as_ref().map(|it| it.preapproved.to_string())),
        ]);
        if let Some(instructions) = &instructions {
            page.heading("Instructions");
            page.text(&instructions.body);
        }
    })
}

fn typed_input() -> Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(text::MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= text::MAX_FILE_BYTES,
        "the arguments pass the limit of {} MiB",
        text::MAX_FILE_BYTES >> 20
    );
    Ok(text::decode(&bytes).context("the arguments are not UTF-8 text")?.into())
}

fn new(context: &Context, name: &str, description: &str, in_project: bool) -> Result<()> {
    let body = "Write the steps here, as instructions.\n\nThe request: $ARGUMENTS".into();
    let new = NewSkill { name: name.into(), description: description.into(), body, in_project };
    let file = context.session().create_skill(&new)?;
    let problems = context.session().skills()?.diagnostics;
    problems.iter().filter(|it| file.starts_with(&it.path)).for_each(|problem| context.output.warn(problem));
    context.output.show(&json!({"name": name, "path": file.to_string_lossy()}), |page| {
        page.line(format!("Created {}", file.display()));
        page.line(format!("Edit it, then try it with `plugward skill render {}`.", shell_word(name)));
    })
}
