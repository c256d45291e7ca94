//! A conversation's file: JSON lines that are only ever added to, so a crash loses no whole line.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use indexmap::IndexMap;
use jiff::Timestamp;
use plugward_formats::dirs;
use serde::{Deserialize, Serialize};

use super::message::{Block, Message, Role};

const FORMAT: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Line {
    #[serde(flatten)]
    pub entry: Entry,
    pub timestamp: Timestamp,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Entry {
    /// The first line.
    Start {
        format: u32,
        cwd: PathBuf,
    },
    User {
        message: Message,
        /// Whether the user typed it, rather than a tool, skill or hook.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        typed: bool,
    },
    Assistant {
        message: Message,
    },
    /// A skill's instructions, which come back after each compaction.
    Skill {
        name: String,
        text: String,
    },
    /// The model no longer sees what came before, but this.
    Compaction {
        summary: String,
    },
}

pub(super) struct Transcript {
    /// `None` for an agent that leaves no record.
    path: Option<PathBuf>,
    /// Made with the first message, and locked from then on.
    file: Option<File>,
    cwd: PathBuf,
    /// What the model sees. Roles alternate.
    messages: Vec<Message>,
    skills: IndexMap<String, String>,
    last_prompt: String,
}

impl Transcript {
    pub fn new(path: impl Into<Option<PathBuf>>, cwd: &Path) -> Self {
        Self {
            path: path.into(),
            file: None,
            cwd: cwd.to_owned(),
            messages: Vec::new(),
            skills: IndexMap::new(),
            last_prompt: String::new(),
        }
    }

    pub fn resume(path: &Path) -> Result<Self> {
        ensure!(path.exists(), "there is no such session; `--continue` resumes the last one of this project");
        let file = open(path)?;
        let (lines, whole_length) = read_whole_lines(path)?;
        let Some(Line { entry: Entry::Start { cwd, .. }, .. }) = lines.first() else {
            bail!("{} is empty", path.display())
        };
        let mut transcript = Self::new(path.to_owned(), cwd);
        file.set_len(whole_length)?;
        transcript.file = Some(file);
        lines.into_iter().for_each(|line| transcript.apply(line.entry));
        Ok(transcript)
    }

    pub fn path(&self) -> &Path {
        self.path.as_deref().unwrap_or(Path::new(""))
    }

    pub fn cwd(&self) -> &Path {
        &self.cwd
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub fn skills_in_use(&self) -> impl Iterator<Item = &str> {
        self.skills.keys().map(String::as_str)
    }

    pub fn last_prompt(&self) -> &str {
        &self.last_prompt
    }

    pub fn last_model(&self) -> Option<&str> {
        self.messages.iter().rev().find_map(|message| message.model.as_deref())
    }

    /// All of it, with what compactions have hidden from the model.
    pub fn entries(&self) -> Result<Vec<Line>> {
        if self.file.is_some() { read(self.path()) } else { Ok(Vec::new()) }
    }

    pub fn add(&mut self, role: Role, content: Vec<Block>) -> Result<()> {
        self.add_message(Message { role, content, model: None })
    }

    pub fn add_message(&mut self, message: Message) -> Result<()> {
        self.record(match message.role {
            Role::User => Entry::User { message, typed: false },
            Role::Assistant => Entry::Assistant { message },
        })
    }

    pub fn add_prompt(&mut self, prompt: &str) -> Result<()> {
        self.record(Entry::User { message: Message::user(prompt.into()), typed: true })
    }

    /// Answers the calls that a cancellation or a crash left open. No provider takes a call with no result.
    pub fn close_open_calls(&mut self) -> Result<()> {
        let Some(at) = self.messages.iter().rposition(|message| message.role == Role::Assistant) else { return Ok(()) };
        let answered = self.messages.get(at + 1).map_or(0, |next| next.failures().count());
        let interrupted = "Interrupted. It may or may not have had its effect.";
        let results: Vec<_> =
            self.messages[at].calls().skip(answered).map(|call| call.result(interrupted.into(), true)).collect();
        if results.is_empty() { Ok(()) } else { self.add(Role::User, results) }
    }

    pub fn record(&mut self, entry: Entry) -> Result<()> {
        let line = Line { entry, timestamp: Timestamp::now() };
        self.write(&line).with_context(|| format!("cannot write {}", self.path().display()))?;
        self.apply(line.entry);
        Ok(())
    }

    /// Makes what was said so far survive a loss of power.
    pub fn sync(&self) -> Result<()> {
        Ok(self.file.iter().try_for_each(File::sync_data)?)
    }

    fn write(&mut self, line: &Line) -> Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(open(path)?),
        };
        let length = file.metadata()?.len();
        let start = Line { entry: Entry::Start { format: FORMAT, cwd: self.cwd.clone() }, timestamp: line.timestamp };
        let mut bytes = Vec::new();
        for line in (length == 0).then_some(&start).into_iter().chain([line]) {
            serde_json::to_writer(&mut bytes, line)?;
            bytes.push(b'\n');
        }
        // On a full disk, half a line would spoil the next one.
        Ok(file.write_all(&bytes).inspect_err(|_| _ = file.set_len(length))?)
    }

    fn apply(&mut self, entry: Entry) {
        let message = match entry {
            Entry::Start { .. } => return,
            Entry::User { message, typed } => {
                if typed {
                    self.last_prompt = message.text();
                }
                message
            }
            Entry::Assistant { message } => message,
            Entry::Skill { name, text } => {
                let message = instructions(&name, &text);
                self.skills.insert(name, text);
                Message::user(message)
            }
            Entry::Compaction { summary } => {
                self.messages.clear();
                let skills = self.skills.iter().map(|(name, text)| instructions(name, text));
                let content = [summary].into_iter().chain(skills).map(|text| Block::Text { text }).collect();
                Message { role: Role::User, content, model: None }
            }
        };
        match self.messages.last_mut() {
            Some(last) if last.role == message.role => last.content.extend(message.content),
            _ => self.messages.push(message),
        }
    }
}

fn instructions(name: &str, text: &str) -> String {
    format!("Follow these instructions, from the skill {name}:\n\n{text}")
}

fn open(path: &Path) -> Result<File> {
    path.parent().map_or(Ok(()), dirs::create_private)?;
    let file = File::options().append(true).create(true).mode(0o600).open(path)?;
    file.try_lock().map_err(|_| anyhow!("this session is open in another process; end it there first"))?;
    Ok(file)
}

/// Reads a transcript, which another process may be writing.
pub(super) fn read(path: &Path) -> Result<Vec<Line>> {
    Ok(read_whole_lines(path)?.0)
}

fn read_whole_lines(path: &Path) -> Result<(Vec<Line>, u64)> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (mut lines, mut length) = (Vec::new(), 0);
    for (number, written) in
        bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n")).enumerate()
    {
        let line: Line =
            serde_json::from_slice(written).with_context(|| format!("{}:{} is damaged", path.display(), number + 1))?;
        if let Entry::Start { format, .. } = line.entry {
            ensure!(format <= FORMAT, "{} has format {format}; upgrade plugward to read it", path.display());
        }
        lines.push(line);
        length += written.len() as u64;
    }
    Ok((lines, length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_last_line_is_dropped_and_the_rest_goes_on() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("s.jsonl");
        let mut first = Transcript::new(path.clone(), folder.path());
        first.add_prompt("one").unwrap();
        assert!(Transcript::resume(&path).is_err(), "it is still open");
        drop(first);
        File::options().append(true).open(&path).unwrap().write_all(br#"{"type":"assis"#).unwrap();

        Transcript::resume(&path).unwrap().add_prompt("two").unwrap();
        assert_eq!(Transcript::resume(&path).unwrap().messages()[0].text(), "one\n\ntwo");
    }
}
