//! Turns a skill and its arguments into the text that a model gets.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use plugward_formats::settings::Settings;
use plugward_formats::skill::{self, Instructions, Mode};
use plugward_formats::template::{self, Arguments, Template, Variables};
use plugward_formats::tool::{ToolAccess, ToolList};
use plugward_sandbox::Confinement;
use plugward_sandbox::process::{Command, Output};
use serde::Serialize;

use super::owner::Owner;
use super::{Origin, ScopedHooks, SkillEntry, SkillKind};
use crate::plugins::Plugin;
use crate::policy::Action;
use crate::{Session, Source, audit};

/// How long all of one skill's shell commands may take together.
const SHELL_TIMEOUT: Duration = Duration::from_secs(120);

/// The most characters of one command's output that reach the model.
const MAX_OUTPUT: usize = 100_000;

/// Who asks for a skill. Each may be barred from some.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Invoker {
    /// A person, by its name.
    User,
    /// A model, by its description.
    Model,
}

/// A skill, ready for a conversation.
#[derive(Default, Serialize)]
pub struct Invocation {
    /// Its name in the catalog.
    pub name: String,
    /// A message for the conversation, or in fork mode the child's system prompt.
    pub text: String,
    /// Where it is carried out.
    pub mode: Mode,
    /// The named agent that the child is.
    pub agent: Option<String>,
    /// The model to use.
    pub model: Option<String>,
    /// How hard the model should think.
    pub effort: Option<String>,
    /// Whether a child may run while the conversation goes on.
    pub background: Option<bool>,
    /// The limits on tools while it is in use.
    pub tools: ToolAccess,
    /// The calls that need no approval while it is in use.
    pub preapproved: ToolList,
    /// The hooks that hold while it is in use.
    #[serde(skip)]
    pub hooks: ScopedHooks,
    /// What its body may refer to, such as `SKILL_ROOT`.
    #[serde(skip)]
    pub variables: Variables,
    /// Whether the workspace contributed it.
    #[serde(skip)]
    pub is_from_project: bool,
    /// For the user: what did not run, and what was refused.
    pub warnings: Vec<String>,
}

impl Session {
    /// Fills in a Markdown skill and runs its shell commands, or runs a code-backed one.
    pub async fn invoke_skill(&self, name: &str, arguments: &Arguments, invoker: Invoker) -> Result<Invocation> {
        let catalog = self.skills()?;
        let entry = catalog.get(name)?;
        entry.check_invoker(invoker)?;
        self.invoke(entry, arguments).await
    }

    /// As [`Self::invoke_skill`], whoever the skill is meant for, so that its author can see the result.
    pub async fn render_skill(&self, name: &str, arguments: &Arguments) -> Result<Invocation> {
        self.invoke(self.skills()?.get(name)?, arguments).await
    }

    /// The hooks of a skill that is in use again, as after a resume. Nothing of it runs.
    pub(crate) fn skill_hooks(&self, entry: &SkillEntry) -> Result<ScopedHooks> {
        if entry.kind == SkillKind::Code {
            return Ok(ScopedHooks::default());
        }
        let (instructions, owner) =
            (entry.instructions()?, self.owner(entry.origin, entry.plugin.as_ref(), entry.folder())?);
        ScopedHooks::new(&owner, |problems| entry.skill.hook_definitions(&instructions, problems))
    }

    async fn invoke(&self, entry: &SkillEntry, arguments: &Arguments) -> Result<Invocation> {
        let mut invocation = Invocation { name: entry.name.clone(), ..Invocation::default() };
        match &entry.plugin {
            Some(plugin) if entry.kind == SkillKind::Code => {
                invocation.text = self.run_code(entry, plugin, arguments, &mut invocation.warnings).await?;
            }
            _ => self.render(entry, arguments, &mut invocation).await?,
        }
        Ok(invocation)
    }

    async fn render(&self, entry: &SkillEntry, arguments: &Arguments, invocation: &mut Invocation) -> Result<()> {
        let instructions = entry.instructions()?;
        let owner = self.owner(entry.origin, entry.plugin.as_ref(), entry.folder())?;
        let mut variables = self.variables(entry.plugin.as_deref(), entry.folder());
        invocation.hooks = ScopedHooks::new(&owner, |problems| entry.skill.hook_definitions(&instructions, problems))?;
        invocation.warnings.append(&mut invocation.hooks.warnings);

        let template = instructions.template();
        let outputs = match self.shell_obstacle(entry, &instructions, &template, &owner)? {
            Some(obstacle) => {
                invocation.warnings.push(format!("{}: {obstacle}", entry.name));
                vec![format!("[{obstacle}]"); template.commands().len()]
            }
            None => {
                let run = self.run_shell(&template, arguments, &variables, entry, &owner, &mut invocation.warnings);
                run.await.with_context(|| format!("the skill {} cannot be used", entry.name))?
            }
        };
        if let Some(folder) = entry.folder().filter(|_| entry.kind == SkillKind::Skill) {
            invocation.text = format!("Base directory for this skill: {}\n\n", folder.display());
        }
        variables.insert("CLAUDE_EFFORT".into(), instructions.effort.clone().unwrap_or_else(|| "medium".into()));
        invocation.text += &template.render(arguments, &variables, &outputs);
        if !arguments.whole.is_empty() && !template.shows(arguments) {
            invocation.text += &format!("\n\nARGUMENTS: {}", arguments.whole);
        }

        let Instructions { mode, agent, model, effort, background, tools, preapproved, .. } = instructions;
        (invocation.effort, invocation.background) = (effort, background);
        (invocation.mode, invocation.agent, invocation.model, invocation.tools) = (mode, agent, model, tools);
        match owner.check_may_preapprove(self, &entry.skill.part_id(skill::TOOLS)) {
            Ok(()) => invocation.preapproved = preapproved,
            Err(_) if preapproved.0.is_empty() => {}
            Err(why) => invocation.warnings.push(format!("`allowed-tools` of {} has no effect: {why}", entry.name)),
        }
        let expand = |text: &str| template::expand_variables(text, &variables);
        invocation.tools.map_specifiers(expand);
        invocation.preapproved.map_specifiers(expand);
        (invocation.variables, invocation.is_from_project) = (variables, entry.origin == Origin::Project);
        Ok(())
    }

    /// Why the skill's commands may not run, if it has any.
    fn shell_obstacle(
        &self,
        entry: &SkillEntry,
        instructions: &Instructions,
        template: &Template<'_>,
        owner: &Owner,
    ) -> Result<Option<String>> {
        Ok(if template.commands().is_empty() {
            None
        } else if self.is_skill_shell_disabled()? || self.runtime.decide(entry.running_commands()).is_err() {
            Some("shell command execution disabled by policy".into())
        } else if let Some(shell) = &instructions.shell {
            Some(format!("shell command not run, as it is written for {shell}"))
        } else {
            let approval = owner.check_approved(&entry.skill.part_id(skill::SHELL));
            approval.err().map(|why| format!("shell command not run, as {why}"))
        })
    }

    /// Any one file can switch it off, and none can switch it on again.
    pub(super) fn is_skill_shell_disabled(&self) -> Result<bool> {
        let (view, dirs) = (self.view()?, self.runtime.dirs());
        let project = self.trusted_workspace(&view);
        let own = Settings::user_files(dirs).into_iter().chain(project.into_iter().flat_map(Settings::project_files));
        let claude = [&*dirs.home]
            .into_iter()
            .chain(project)
            .flat_map(|base| [".claude/settings.json", ".claude/settings.local.json"].map(|file| base.join(file)));
        let mut problems = Vec::new();
        let settings = Settings::read(&own.map(|(file, _)| file).chain(claude).collect::<Vec<_>>(), &mut problems);
        match problems.pop() {
            Some(problem) => Err(anyhow!(problem).context("cannot tell whether skills may run commands")),
            None => Ok(settings.disables_skill_shell()),
        }
    }

    /// Runs the commands in order, since one may prepare for the next. The first to fail ends it.
    async fn run_shell(
        &self,
        template: &Template<'_>,
        arguments: &Arguments,
        variables: &Variables,
        entry: &SkillEntry,
        owner: &Owner,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<String>> {
        let (deadline, part) = (Instant::now() + SHELL_TIMEOUT, entry.skill.part_id(skill::SHELL));
        let mut outputs = Vec::new();
        for command in template.commands() {
            let line = template.command_line(command, arguments, variables);
            let timeout = deadline.saturating_duration_since(Instant::now());
            let mut refusals = Vec::new();
            let output = self.run_part(owner, &part, &line, timeout, &mut refusals).await;
            let output = output.map_err(|failure| anyhow!("`{}` {failure:#}", command.text))?;
            let text = super::excerpt(String::from_utf8_lossy(&output.stdout).trim_end(), MAX_OUTPUT);
            if output.code != 0 {
                let details: String = [text].iter().chain(&refusals).flat_map(|detail| ["\n", detail]).collect();
                bail!("`{}` exited with {}{}", command.text, output.code, details.trim_end());
            }
            warnings.append(&mut refusals);
            outputs.push(text);
        }
        Ok(outputs)
    }

    /// Runs a program as one of `owner`'s parts, in the folder where the session began.
    pub(super) async fn run_part(
        &self,
        owner: &Owner,
        part: &str,
        line: &[String],
        timeout: Duration,
        refusals: &mut Vec<String>,
    ) -> Result<Output> {
        let (program, arguments) = line.split_first().context("has no program")?;
        owner.plugin.check_unchanged(&self.runtime)?;
        let confinement = self.confinement(&owner.plugin);
        let cwd = self.folder().unwrap_or(&owner.plugin.rights.package);
        let mut command = Command::new(program, arguments, cwd, confinement.clone());
        command.unconfined = confinement.grant.check_unconfined(part).is_ok();
        let output = command.run(&[], timeout).await;
        refusals.extend(self.audit_refusals(&owner.plugin, &confinement));
        Ok(output?)
    }

    async fn run_code(
        &self,
        entry: &SkillEntry,
        plugin: &Arc<Plugin>,
        arguments: &Arguments,
        warnings: &mut Vec<String>,
    ) -> Result<String> {
        let main = plugin.main.as_ref().context("the plugin's component is not approved")?;
        let activated =
            main.entrypoint.activate(&self.runtime).await.map_err(|it| anyhow!("{} {it}", plugin.name()))?;
        let index = activated.registration.skills.iter().position(|skill| skill.name == entry.skill.name);
        let index = index.with_context(|| format!("{} did not register {} this time", plugin.name(), entry.name))?;
        let call = self.task_call(plugin);
        let confinement = call.confinement.clone();
        let shared = &activated.registration.shared;
        let finished = activated.component.run_skill(call, index as u32, shared, &arguments.whole).await;
        warnings.extend(self.audit_refusals(plugin, &confinement));
        finished
            .result
            .map_err(|failure| anyhow!([&[format!("{} {failure}", entry.name)], &warnings[..]].concat().join("\n")))
    }

    /// Logs what a run was refused, and explains each refusal.
    pub(crate) fn audit_refusals(&self, plugin: &Plugin, confinement: &Confinement) -> Vec<String> {
        let note = |refusal| {
            let explanation = plugin.explain(&refusal);
            self.audit(plugin, audit::Action::Refused(refusal));
            explanation
        };
        confinement.take_refusals().into_iter().map(note).collect()
    }
}

impl SkillEntry {
    /// What the policy is asked before one of its commands or scripts runs.
    pub(crate) fn running_commands(&self) -> Action<'_> {
        let is_self_named = match &self.plugin {
            Some(plugin) => !plugin.source.as_ref().is_some_and(Source::is_installed),
            None => matches!(self.origin, Origin::User | Origin::Project),
        };
        Action::RunSkillCommand { skill: &self.name, is_self_named }
    }

    pub(super) fn check_invoker(&self, invoker: Invoker) -> Result<()> {
        match invoker {
            Invoker::User => ensure!(self.skill.user_invocable, "only a model may use the skill {}", self.name),
            Invoker::Model => ensure!(self.skill.model_invocable, "only the user may use the skill {}", self.name),
        }
        Ok(())
    }
}
