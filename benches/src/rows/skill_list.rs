//! `skill list` over many skills, beside `cat` of the same files.
//!
//! The skills are shaped like published ones: bodies of 2 to 14 KB, and headers of which some have
//! nested fields, folded text or a description that is not valid YAML.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::home::{Home, binary};
use crate::report::{Line, Target};
use crate::timing::medians;

const SKILLS: usize = 2000;

pub fn measure() -> Result<Vec<Line>> {
    let [table, json, cat] = time(SKILLS)?;
    let [many, ..] = time(10 * SKILLS)?;
    let target = Target::Within { must: 3.0, goal: 1.0 };
    Ok(vec![
        Line::timed("`skill list`, 2,000 skills", table, "`cat` of the files", cat, target),
        Line::timed("`skill list --json`, 2,000 skills", json, "`cat` of the files", cat, target),
        Line::timed(
            "`skill list`, 20,000 skills",
            many,
            "2,000 skills",
            table,
            Target::Within { must: 11.0, goal: 10.0 },
        ),
    ])
}

/// The times of the table, of the JSON and of `cat`.
fn time(count: usize) -> Result<[Duration; 3]> {
    let home = Home::new()?;
    let files = (0..count).map(|number| write_skill(&home, number)).collect::<Result<Vec<_>>>()?;
    let listed = home.plugward(&["skill", "list"])?;
    let own = listed.as_array().context("the listing is no list")?.iter().filter(|skill| skill["origin"] == "user");
    ensure!(own.count() == count, "some skills are not listed");

    let (mut table, mut json) = (home.command(binary("plugward")?), home.command(binary("plugward")?));
    let mut cat = home.command("cat");
    table.args(["skill", "list"]);
    json.args(["skill", "list", "--json"]);
    cat.args(files);
    let run = |command: &mut Command| {
        ensure!(command.stdout(Stdio::null()).status()?.success(), "{} failed", command.get_program().display());
        Ok(())
    };
    medians(15, 1, [&mut || run(&mut table), &mut || run(&mut json), &mut || run(&mut cat)])
}

fn write_skill(home: &Home, number: usize) -> Result<PathBuf> {
    let summary = format!("Explains task {number} step by step, with the checks that it needs and the usual mistakes");
    let use_it = "Use when the user asks for it by name, or describes work of that kind in a project that has it.";
    let rest = match number % 10 {
        0 => format!("description: >-\n  {summary}.\n  {use_it}\nlicense: MIT"),
        1 => format!("description: {summary}. {use_it}\nmetadata:\n  author: someone\n  version: \"1.0\""),
        2 => format!("description: {summary}: all of them. {use_it}\nallowed-tools: Read, Grep, Bash(git *)"),
        3 | 4 => format!("description: \"{summary}. {use_it}\"\nversion: 1.0.0\ntags: [one, two]"),
        _ => format!("description: {summary}. {use_it}"),
    };
    let body =
        "Read the files that the task names, then make the change and run the tests.\n".repeat(26 + number % 157);
    let folder = home.path().join(format!(".agents/skills/task-{number}"));
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("SKILL.md"), format!("---\nname: task-{number}\n{rest}\n---\n\n{body}"))?;
    Ok(folder.join("SKILL.md"))
}
