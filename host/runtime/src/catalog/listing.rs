//! What a model is told of the skills: names and descriptions, within a budget.

use plugward_formats::text::shortened;

use super::{Catalog, SkillEntry};

/// The most characters of one description, however much room there is.
const LONGEST: usize = 1536;

/// A description cut shorter than this tells a model nothing, so skills are left out instead.
const SHORTEST: usize = 40;

impl Catalog {
    /// The skills that a model may choose and whose name or description holds every word of `query`.
    pub fn search(&self, query: &str) -> impl Iterator<Item = &SkillEntry> {
        let words: Vec<String> = query.split_whitespace().map(str::to_lowercase).collect();
        self.entries().iter().filter(move |entry| {
            let holds = |word: &String| {
                [&entry.name, &entry.skill.description].iter().any(|it| it.to_lowercase().contains(word))
            };
            entry.skill.model_invocable && words.iter().all(holds)
        })
    }

    /// One line for each skill that a model may choose, in at most `budget` bytes. If they do not
    /// fit, the longest descriptions are cut first, then the last skills, and a last line says so.
    pub fn listing(&self, budget: usize) -> String {
        let skills: Vec<_> = self.search("").map(|entry| (&*entry.name, &*entry.skill.description)).collect();
        fit(&skills, budget)
    }
}

fn fit(skills: &[(&str, &str)], budget: usize) -> String {
    let line = |(name, description): &(&str, &str), width| {
        format!("- {}: {}\n", shortened(name, LONGEST), shortened(description, width))
    };
    let lines = |width| skills.iter().map(move |skill| line(skill, width));
    let fits = |width, room: usize| lines(width).try_fold(room, |room, line| room.checked_sub(line.len())).is_some();
    if fits(LONGEST, budget) {
        return lines(LONGEST).collect();
    }
    let notice = |left_out: usize| match left_out {
        0 => "(Descriptions are cut short. `list_skills` gives them whole.)\n".to_owned(),
        _ => format!("(Descriptions are cut short, and {left_out} skills left out. Search them with `list_skills`.)\n"),
    };
    let Some(room) = budget.checked_sub(notice(skills.len()).len()) else { return String::new() };
    let widths: Vec<usize> = (SHORTEST..LONGEST).collect();
    let width = widths[widths.partition_point(|&width| fits(width, room)).saturating_sub(1)];
    let (mut listing, mut left_out) = (String::new(), skills.len());
    for line in lines(width) {
        if listing.len() + line.len() > room {
            break;
        }
        listing += &line;
        left_out -= 1;
    }
    listing + &notice(left_out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descriptions_are_cut_before_skills_are_left_out() {
        let long = "é".repeat(300);
        let skills = [("a", "Short,\nand whole."), ("b", &long)];
        assert_eq!(fit(&skills, 1000), format!("- a: Short, and whole.\n- b: {long}\n"));
        let cut = fit(&skills, 300);
        assert!(cut.len() <= 300 && cut.contains("and whole.\n- b: éé") && cut.ends_with("them whole.)\n"), "{cut}");
        assert!(fit(&skills, 130).contains("1 skills left out"));
    }
}
