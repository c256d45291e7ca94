//! `plugward chat`: a prompt, a turn, and a prompt again.

use std::sync::Arc;

use anyhow::{Result, ensure};
use plugward_runtime::Session;
use plugward_runtime::conversation::slash_command;
use reedline::{
    ColumnarMenu, DefaultPrompt, DefaultPromptSegment, Emacs, KeyCode, KeyModifiers, MenuBuilder, Reedline,
    ReedlineEvent, ReedlineMenu, Signal, default_emacs_keybindings,
};

use super::completion::{Commands, SlashCommand};
use super::terminal::Terminal;
use super::{ChatArgs, open, turn};
use crate::commands::{Context, console, plugin};
use crate::output::Page;

/// Name, arguments and description. These beat skills of the same name.
const OWN_COMMANDS: &[[&str; 3]] = &[
    ["help", "", "List the commands and skills"],
    ["edit_skills", "", "Make and edit skills in your browser"],
    ["plugins", "", "List the plugins"],
    ["reload-plugins", "", "Look again for skills and plugins"],
    ["compact", "[what to keep]", "Replace the conversation so far with a summary"],
    ["exit", "", "Leave. So does Ctrl-D"],
];

pub async fn chat(args: ChatArgs, context: &Context) -> Result<()> {
    ensure!(context.output.can_ask(), "chat needs a terminal; use `plugward run PROMPT` in a script");
    let terminal = Arc::new(Terminal::new(context.output));
    let mut conversation = open(args, context, terminal.clone()).await?;
    let session = conversation.session().clone();
    terminal
        .notice(&format!("{}. /help lists commands, Ctrl-C cancels a turn, and Ctrl-D leaves.", conversation.model()));

    let (mut editor, prompt) = (editor(), DefaultPrompt::new(DefaultPromptSegment::Empty, DefaultPromptSegment::Empty));
    let mut page = None;
    loop {
        let commands = commands(&session);
        editor = editor.with_completer(Box::new(commands.clone())).with_hinter(Box::new(commands.clone()));
        let line = match tokio::task::block_in_place(|| editor.read_line(&prompt))? {
            Signal::Success(line) if !line.trim().is_empty() => line,
            Signal::CtrlD => break,
            _ => continue,
        };
        let done = match slash_command(&line) {
            Some(("exit" | "quit", _)) => break,
            Some(("help", _)) => help(&commands),
            Some(("edit_skills", _)) => console::open(&mut page, &session, context).await,
            Some(("plugins", _)) => plugin::list(context, &session),
            Some(("reload-plugins", _)) => reload(&session, &terminal),
            _ => turn(&mut conversation, &line, &terminal).await.map(drop),
        };
        done.unwrap_or_else(|error| terminal.notice(&format!("{error:#}")));
    }
    if !conversation.said()?.is_empty() {
        terminal.notice(&format!("Go on with `plugward chat --resume {}`.", session.id()));
    }
    conversation.end().await
}

fn editor() -> Reedline {
    const MENU: &str = "commands";
    let mut keys = default_emacs_keybindings();
    let complete = ReedlineEvent::UntilFound(vec![ReedlineEvent::Menu(MENU.into()), ReedlineEvent::MenuNext]);
    keys.add_binding(KeyModifiers::NONE, KeyCode::Tab, complete);
    Reedline::create()
        .with_menu(ReedlineMenu::EngineCompleter(Box::new(ColumnarMenu::default().with_name(MENU))))
        .with_edit_mode(Box::new(Emacs::new(keys)))
        .with_quick_completions(true)
        .use_bracketed_paste(true)
}

/// If the skills cannot be listed, the next turn says why.
fn commands(session: &Session) -> Commands {
    let own = OWN_COMMANDS.iter().map(|command| command.map(str::to_owned));
    let catalog = session.skills().unwrap_or_default();
    let skills = catalog.entries().iter().filter(|entry| entry.skill.user_invocable);
    let skills = skills.map(|entry| {
        [entry.name.clone(), entry.skill.argument_hint.clone().unwrap_or_default(), entry.skill.description.clone()]
    });
    Commands(
        own.chain(skills)
            .map(|[name, argument_hint, description]| SlashCommand { name, argument_hint, description })
            .collect(),
    )
}

fn help(commands: &Commands) -> Result<()> {
    let row = |command: &SlashCommand| {
        [format!("/{} {:.30}", command.name, command.argument_hint), format!("{:.80}", command.description)]
    };
    let mut page = Page::default();
    page.table("", commands.0.iter().map(row));
    page.print()
}

/// A component that has been activated is never activated again.
fn reload(session: &Session, terminal: &Terminal) -> Result<()> {
    session.forget_view();
    let (plugins, catalog) = (session.plugins()?, session.skills()?);
    session.diagnostics()?.iter().chain(&catalog.diagnostics).for_each(|problem| terminal.notice(&problem.to_string()));
    terminal.notice(&format!("Found {} plugins and {} skills.", plugins.len(), catalog.entries().len()));
    Ok(())
}
