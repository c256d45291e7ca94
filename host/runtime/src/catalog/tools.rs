//! The tools with which a model finds, reads and runs skills.

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use plugward_formats::template::Arguments;
use plugward_formats::{skill, text};
use plugward_sandbox::grant::{Access, is_protected_path};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Invoker, SkillEntry, SkillKind, excerpt};
use crate::Session;

/// How many characters of a file or of a stream a model gets, unless it asks for more of a file.
const USUAL_CHARS: usize = 20_000;
const MAX_CHARS: usize = 500_000;

const USUAL_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_TIMEOUT: Duration = Duration::from_secs(600);

/// The most skills in one answer of `list_skills`.
const MAX_LISTED: usize = 200;

/// What runs a script that is not executable, as after a zip file or a checkout on Windows.
const INTERPRETERS: [(&str, &str); 5] =
    [("sh", "bash"), ("py", "python3"), ("js", "node"), ("mjs", "node"), ("cjs", "node")];

/// A tool to offer a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SkillTool {
    /// `list_skills`
    List,
    /// `read_skill_md`
    ReadInstructions,
    /// `read_skill_file`
    ReadFile,
    /// `run_skill_command`
    RunCommand,
    /// `use_skill`
    Use,
}

#[derive(Deserialize, JsonSchema)]
struct ListInput {
    /// Words that the name or description must hold. Leave it out for all skills.
    #[serde(default)]
    query: String,
    /// How many skills to skip, for the next page.
    #[serde(default)]
    offset: usize,
}

#[derive(Deserialize, JsonSchema)]
struct ReadInput {
    /// The skill's name, as listed.
    skill_name: String,
}

#[derive(Deserialize, JsonSchema)]
struct FileInput {
    /// The skill's name, as listed.
    skill_name: String,
    /// A path within the skill's folder, such as `references/api.md`.
    relative_path: String,
    /// The most characters to return: 20,000 unless given, and 500,000 at most.
    max_chars: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct CommandInput {
    /// The skill's name, as listed.
    skill_name: String,
    /// A file in the skill's `scripts` folder, such as `scripts/check.py`. It is not a shell line.
    command: String,
    /// The script's arguments.
    #[serde(default)]
    args: Vec<String>,
    /// Seconds to allow: 30 unless given, and 600 at most.
    timeout_s: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
struct UseInput {
    /// The skill's name, as listed.
    skill_name: String,
    /// What the user wrote after its name, if anything.
    #[serde(default)]
    arguments: String,
}

/// How a skill's script ended.
#[derive(Debug, Serialize)]
pub struct ScriptOutput {
    /// Its exit code.
    pub exit_code: i32,
    /// The start of its output.
    pub stdout: String,
    /// The start of its error output.
    pub stderr: String,
    /// What the sandbox refused it, and how the user can allow that.
    pub refusals: Vec<String>,
}

impl SkillTool {
    /// Every one.
    pub const ALL: [Self; 5] = [Self::List, Self::ReadInstructions, Self::ReadFile, Self::RunCommand, Self::Use];

    /// Those that run nothing.
    pub const READ_ONLY: [Self; 3] = [Self::List, Self::ReadInstructions, Self::ReadFile];

    /// The name that a model calls it by.
    pub fn name(self) -> &'static str {
        match self {
            Self::List => "list_skills",
            Self::ReadInstructions => "read_skill_md",
            Self::ReadFile => "read_skill_file",
            Self::RunCommand => "run_skill_command",
            Self::Use => "use_skill",
        }
    }

    /// What a model is told of it.
    pub fn description(self) -> &'static str {
        match self {
            Self::List => "Lists or searches the skills: instructions for particular tasks. Gives 200 at a time.",
            Self::ReadInstructions => "Reads a skill's instructions. Do this before a task that a skill describes.",
            Self::ReadFile => "Reads a file that a skill's instructions refer to.",
            Self::RunCommand => "Runs one of a skill's scripts in a sandbox, in the project's folder.",
            Self::Use => "Gives a skill's instructions with its arguments and the output of its commands filled in.",
        }
    }

    /// The JSON Schema of its input.
    pub fn input_schema(self) -> Value {
        Value::from(match self {
            Self::List => schemars::schema_for!(ListInput),
            Self::ReadInstructions => schemars::schema_for!(ReadInput),
            Self::ReadFile => schemars::schema_for!(FileInput),
            Self::RunCommand => schemars::schema_for!(CommandInput),
            Self::Use => schemars::schema_for!(UseInput),
        })
    }
}

impl Session {
    /// Answers a model's call. The text, or the error, is for the model.
    pub async fn call_skill_tool(&self, tool: SkillTool, input: &Value) -> Result<String> {
        fn parse<T: DeserializeOwned>(tool: SkillTool, input: &Value) -> Result<T> {
            T::deserialize(input).with_context(|| format!("the input of {} is malformed", tool.name()))
        }
        match tool {
            SkillTool::List => {
                let ListInput { query, offset } = parse(tool, input)?;
                let catalog = self.skills()?;
                let page = catalog.search(&query).skip(offset).take(MAX_LISTED);
                let listed = page.map(|entry| json!({"name": entry.name, "description": entry.skill.description}));
                Ok(listed.collect::<Value>().to_string())
            }
            SkillTool::ReadInstructions => self.read_skill_md(&parse::<ReadInput>(tool, input)?.skill_name),
            SkillTool::ReadFile => {
                let FileInput { skill_name, relative_path, max_chars } = parse(tool, input)?;
                let content = self.read_skill_file(&skill_name, &relative_path)?;
                Ok(excerpt(&content, max_chars.unwrap_or(USUAL_CHARS).min(MAX_CHARS)))
            }
            SkillTool::Use => {
                let UseInput { skill_name, arguments } = parse(tool, input)?;
                Ok(self.invoke_skill(&skill_name, &Arguments::parse(&arguments), Invoker::Model).await?.text)
            }
            SkillTool::RunCommand => {
                let CommandInput { skill_name, command, args, timeout_s } = parse(tool, input)?;
                let timeout = timeout_s.map_or(USUAL_TIMEOUT, Duration::from_secs).min(MAX_TIMEOUT);
                Ok(serde_json::to_string(&self.run_skill_command(&skill_name, &command, &args, timeout).await?)?)
            }
        }
    }

    /// A skill's instructions, without its header, with nothing filled in and nothing run.
    fn read_skill_md(&self, name: &str) -> Result<String> {
        let catalog = self.skills()?;
        let entry = catalog.get(name)?;
        entry.check_invoker(Invoker::Model)?;
        Ok(entry.instructions()?.body)
    }

    /// A text file in a skill's folder. Neither `..` nor a link leads out of it.
    fn read_skill_file(&self, name: &str, relative_path: &str) -> Result<String> {
        Ok(text::read(&self.skills()?.get(name)?.file(relative_path)?)?)
    }

    /// Runs a file of a skill's `scripts` folder, confined, and with no shell to read its arguments.
    pub async fn run_skill_command(
        &self,
        name: &str,
        script: &str,
        arguments: &[String],
        timeout: Duration,
    ) -> Result<ScriptOutput> {
        let catalog = self.skills()?;
        let entry = catalog.get(name)?;
        self.runtime.decide(entry.running_commands())?;
        ensure!(!self.is_skill_shell_disabled()?, "skills may not run commands here");
        let below = script.trim_start_matches("./");
        let file = entry.file(&format!("{}/{}", skill::SCRIPTS, below.strip_prefix("scripts/").unwrap_or(below)))?;
        let (owner, part) =
            (self.owner(entry.origin, entry.plugin.as_ref(), entry.folder())?, entry.skill.part_id(skill::SCRIPTS));
        owner.check_approved(&part).map_err(|why| anyhow!("{script} does not run, as {why}"))?;

        let is_executable = rustix::fs::access(&file, rustix::fs::Access::EXEC_OK).is_ok();
        let interpreter =
            INTERPRETERS.iter().find(|(extension, _)| !is_executable && file.extension() == Some(extension.as_ref()));
        let mut program: Vec<String> = interpreter.map(|(_, program)| (*program).into()).into_iter().collect();
        program.push(file.to_string_lossy().into());
        program.extend_from_slice(arguments);
        let mut refusals = Vec::new();
        let output = self.run_part(&owner, &part, &program, timeout, &mut refusals).await;
        let output = output.map_err(|failure| anyhow!("{script} {failure:#}"))?;
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| excerpt(&String::from_utf8_lossy(&it), USUAL_CHARS));
        Ok(ScriptOutput { exit_code: output.code, stdout, stderr, refusals })
    }
}

impl SkillEntry {
    /// The real path of one of its files, for a model.
    fn file(&self, relative: &str) -> Result<PathBuf> {
        self.check_invoker(Invoker::Model)?;
        let name = &self.name;
        let folder = self.folder().filter(|_| self.kind == SkillKind::Skill);
        let folder = folder.with_context(|| format!("{name} has no files of its own"))?.canonicalize()?;
        // Checked first, so that the answer does not tell which files exist outside.
        let descends =
            Path::new(relative).components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir));
        ensure!(descends, "`{relative}` is outside the folder of {name}; give a relative path without `..`");
        let file = folder.join(relative).canonicalize().with_context(|| format!("{name} has no file `{relative}`"))?;
        let below =
            file.strip_prefix(&folder).map_err(|_| anyhow!("`{relative}` links outside the folder of {name}"))?;
        ensure!(!is_protected_path(below, Access::Read), "`{relative}` holds secrets, and is not for a model");
        Ok(file)
    }
}
