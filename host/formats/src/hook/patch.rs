//! The files that a patch for Codex's `apply_patch` changes.
//!
//! A line must count as a file's header here exactly when it does in Codex, or a guard would judge
//! text under the wrong path.

/// What a patch does to one file.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Change<'p> {
    /// As written, so perhaps relative.
    pub path: &'p str,
    pub operation: Operation<'p>,
    /// The lines that go and those that come, each with the unchanged lines around them.
    pub old: String,
    pub new: String,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Operation<'p> {
    Add,
    Delete,
    Update { moves_to: Option<&'p str> },
}

/// Fails on a directive that it does not know, which might name a file.
pub(super) fn changes(patch: &str) -> Result<Vec<Change<'_>>, String> {
    let mut changes: Vec<Change<'_>> = Vec::new();
    for line in patch.lines() {
        // In an update, a line that starts with a space is text of the file.
        let is_in_update = changes.last().is_some_and(|change| matches!(change.operation, Operation::Update { .. }));
        let trimmed = if is_in_update { line.trim_end() } else { line.trim() };
        let Some(directive) = trimmed.strip_prefix("*** ") else {
            changes.last_mut().into_iter().for_each(|change| change.add_line(line));
            continue;
        };
        let change = |operation, path| Change { path, operation, old: String::new(), new: String::new() };
        match (directive.split_once(": "), changes.last_mut().map(|change| &mut change.operation)) {
            (Some(("Add File", path)), _) => changes.push(change(Operation::Add, path)),
            (Some(("Delete File", path)), _) => changes.push(change(Operation::Delete, path)),
            (Some(("Update File", path)), _) => changes.push(change(Operation::Update { moves_to: None }, path)),
            (Some(("Move to", path)), Some(Operation::Update { moves_to: to @ None })) => *to = Some(path),
            (Some(("Environment ID", _)), None) => {}
            _ if matches!(directive, "Begin Patch" | "End Patch" | "End of File") => {}
            _ => return Err(format!("`{trimmed}` is out of place in a patch")),
        }
    }
    if changes.is_empty() { Err("the patch names no file".into()) } else { Ok(changes) }
}

impl Change<'_> {
    fn add_line(&mut self, line: &str) {
        let (mark, text) = line.split_at_checked(1).unwrap_or((if line.is_empty() { " " } else { "" }, ""));
        if matches!(mark, " " | "-") {
            self.old.extend([text, "\n"]);
        }
        if matches!(mark, " " | "+") {
            self.new.extend([text, "\n"]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(patch: &str) -> Vec<&str> {
        changes(patch).unwrap().iter().map(|change| change.path).collect()
    }

    #[test]
    fn an_update_keeps_its_context_on_both_sides() {
        let patch = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@ fn f\n keep\n\n-one\n+two\n*** End Patch";
        let operation = Operation::Update { moves_to: Some("b") };
        let expected = Change { path: "a", operation, old: "keep\n\none\n".into(), new: "keep\n\ntwo\n".into() };
        assert_eq!(changes(patch).unwrap(), [expected]);
    }

    #[test]
    fn headers_are_found_however_codex_lets_them_be_written() {
        let patch =
            "<<'EOF'\r\n*** Begin Patch\r\n  *** Add File: a b \r\n+x\r\n\t*** Delete File: c\r\n*** End Patch\r\nEOF";
        assert_eq!(paths(patch), ["a b", "c"]);
    }

    #[test]
    fn text_that_looks_like_a_header_is_not_one() {
        assert_eq!(paths("*** Update File: a\n@@\n *** Add File: b\n+*** Add File: c\n"), ["a"]);
    }

    #[test]
    fn an_unknown_directive_is_refused() {
        assert!(changes("*** Add File: a\n+x\n*** Copy to: b\n").unwrap_err().contains("Copy to: b"));
        assert!(changes("diff --git a/x b/x\n").is_err());
    }
}
