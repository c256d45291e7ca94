//! Skills as prompts, which clients offer their users as commands.

use anyhow::Result;
use rmcp::model::{
    GetPromptRequestParams, GetPromptResult, ListPromptsResult, Prompt, PromptArgument, PromptMessage, Role,
};

use super::Served;
use crate::catalog::{Invoker, SkillEntry};
use crate::tools::{ARGUMENTS, skill_arguments};

impl Served {
    pub(super) fn prompts(&self) -> Result<ListPromptsResult> {
        let prompt = |entry: &SkillEntry| {
            let mut argument = PromptArgument::new(ARGUMENTS).with_required(false);
            argument.description = entry.skill.argument_hint.clone();
            Prompt::new(&entry.name, Some(&entry.skill.description), Some(vec![argument]))
        };
        let catalog = self.session.skills()?;
        let for_users = catalog.entries().iter().filter(|entry| entry.skill.user_invocable);
        Ok(ListPromptsResult::with_all_items(for_users.map(prompt).collect()))
    }

    pub(super) async fn prompt(&self, request: GetPromptRequestParams) -> Result<GetPromptResult> {
        let arguments = skill_arguments(&request.arguments.unwrap_or_default());
        let invocation = self.session.invoke_skill(&request.name, &arguments, Invoker::User).await?;
        invocation.warnings.iter().for_each(|warning| self.warn_once(warning));
        Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, invocation.text)]))
    }
}
