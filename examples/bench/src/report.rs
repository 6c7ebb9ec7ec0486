//! Prints the results as Markdown: every row as it ends, and then each goal beside what came of it.

use std::path::Path;

use clinker_examples::Fallible;

use crate::{chart, measure::NO_GOAL, side::Identity};

const MEAN: &str = "geometric mean of";
/// Kinds of row that are too many for the summary, which gives their worst.
const NUMEROUS: [&str; 2] = ["transfer", "kernel"];

/// How a row came out.
#[derive(Clone)]
pub struct Outcome {
    pub name: String,
    /// Each library's median and spread.
    pub figures: Vec<String>,
    /// How many times faster the first library is.
    pub ratio: Option<f64>,
    pub goal: f64,
}

impl Outcome {
    /// What the name has before its colon.
    pub fn kind(&self) -> &str {
        self.name.split(':').next().unwrap_or_default()
    }

    pub fn misses_goal(&self) -> bool {
        self.ratio.is_none_or(|ratio| ratio < self.goal)
    }

    /// A ratio that falls short gets the digits to show it.
    fn ratio_text(&self) -> String {
        let Some(ratio) = self.ratio else { return String::new() };
        format!("{ratio:.*}", if (self.goal - 0.005..self.goal).contains(&ratio) { 3 } else { 2 })
    }

    fn goal_text(&self) -> String {
        match self.misses_goal() {
            _ if self.goal == NO_GOAL => String::new(),
            true => format!("**{:.2}, missed**", self.goal),
            false => format!("{:.2}, met", self.goal),
        }
    }
}

pub struct Report {
    platforms: Vec<String>,
    goals: bool,
    outcomes: Vec<Outcome>,
}

impl Report {
    pub fn start(sides: &[&Identity], goals: bool) -> Report {
        let platforms = sides.iter().map(|side| side.platform.clone()).collect();
        let report = Report { platforms, goals, outcomes: Vec::new() };
        if sides.is_empty() {
            return report;
        }
        for side in sides {
            println!("- {}", side.description);
        }
        println!(
            "\nMedians, each with its interquartile spread. A ratio above 1 means that the first is faster.\n"
        );
        let titles: Vec<_> =
            report.platforms.iter().flat_map(|platform| [platform.clone(), "Spread".into()]).collect();
        report.print("Row", &titles, "Ratio", "Goal");
        report.print("---", &vec!["--:".into(); titles.len()], "--:", "--:");
        report
    }

    pub fn add(&mut self, outcome: Outcome) {
        self.print(&outcome.name, &outcome.figures, &outcome.ratio_text(), &outcome.goal_text());
        self.outcomes.push(outcome);
    }

    /// Adds the geometric mean of the ratios of the rows whose names start with a prefix.
    pub fn add_mean(&mut self, prefix: &str, goal: f64) {
        let rows = self.outcomes.iter().filter(|outcome| outcome.name.starts_with(prefix));
        let logs: Vec<_> = rows.filter_map(|outcome| outcome.ratio.map(f64::ln)).collect();
        if logs.len() > 1 {
            let ratio = Some((logs.iter().sum::<f64>() / logs.len() as f64).exp());
            self.add(Outcome {
                name: format!("{prefix}{MEAN} {}", logs.len()),
                figures: Vec::new(),
                ratio,
                goal,
            });
        }
    }

    fn print(&self, name: &str, figures: &[String], ratio: &str, goal: &str) {
        let figure = |index: usize| figures.get(index).map_or("", String::as_str);
        let mut line = format!("| {name:50} |");
        for side in 0..self.platforms.len() {
            line += &format!(" {:>14} | {:>6} |", figure(2 * side), figure(2 * side + 1));
        }
        if self.platforms.len() > 1 {
            line += &format!(" {ratio:>6} |");
        }
        if self.goals {
            line += &format!(" {goal:>16} |");
        }
        println!("{line}");
    }

    pub fn finish(&self, chart: Option<&Path>) -> Fallible {
        if self.goals && !self.outcomes.is_empty() {
            println!(
                "\n| {:80} |  Ratio | {:>16} |\n| {:80} |    --: | {:>16} |",
                "Work", "Goal", "---", "--:"
            );
            for line in self.summary() {
                println!("| {:80} | {:>6} | {:>16} |", line.name, line.ratio_text(), line.goal_text());
            }
        }
        if let (Some(path), [first, second]) = (chart, &self.platforms[..]) {
            svg::save(path, &chart::draw(&self.outcomes, [first, second], self.goals))
                .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        }
        Ok(())
    }

    /// One line for each goal. Numerous rows that share a goal are represented by the worst of them.
    fn summary(&self) -> Vec<Outcome> {
        let mut groups: Vec<Vec<&Outcome>> = Vec::new();
        for outcome in self.outcomes.iter().filter(|outcome| outcome.goal != NO_GOAL) {
            let is_alike = |group: &&mut Vec<&Outcome>| {
                (group[0].kind(), group[0].goal) == (outcome.kind(), outcome.goal)
            };
            match groups.iter_mut().find(is_alike).filter(|_| NUMEROUS.contains(&outcome.kind())) {
                Some(group) => group.push(outcome),
                None => groups.push(vec![outcome]),
            }
        }
        let represent = |mut group: Vec<&Outcome>| {
            group.sort_by(|a, b| a.ratio.unwrap_or(0.0).total_cmp(&b.ratio.unwrap_or(0.0)));
            let mut worst = group[0].clone();
            if group.len() > 1 {
                let met = group.iter().filter(|outcome| !outcome.misses_goal()).count();
                worst.name += &format!(" (the worst of {}, of which {met} meet this goal)", group.len());
            }
            worst
        };
        groups.into_iter().map(represent).collect()
    }
}
