//! A driver's figures for each kernel, as they are recorded and compared.

use std::collections::BTreeMap;

use clinker_examples::Fallible;

use crate::matrix::Program;

const HEADINGS: [&str; 4] = ["width", "instructions", "registers", "spills"];
const INSTRUCTIONS: usize = 1;
const SPILLS: usize = 3;

/// By [`HEADINGS`]. A driver need not give each.
type Row = [Option<u64>; 4];

#[derive(Default)]
pub struct Figures {
    /// The version that they are from.
    pub mesa: String,
    pub kernels: BTreeMap<String, Row>,
}

fn row(words: &[&str]) -> Fallible<Row> {
    let words = words.first_chunk().ok_or("a row of figures is too short")?;
    Ok(words.map(|word| word.parse().ok()))
}

fn text(figure: Option<u64>) -> String {
    figure.map_or("-".into(), |figure| figure.to_string())
}

fn line(name: &str, cells: [String; 4], width: usize) -> String {
    format!("{name:28}{}\n", cells.map(|cell| format!("{cell:>width$}")).concat())
}

/// The geometric mean of some ratios.
pub fn mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len().max(1) as f64).exp()
}

impl Figures {
    /// Reads what [`Figures::text`] wrote.
    pub fn parse(text: &str) -> Fallible<Figures> {
        let mut figures = Figures::default();
        for line in text.lines() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [] | ["#", ..] => {}
                ["Mesa", version] => figures.mesa = version.into(),
                [kernel, ref rest @ ..] => drop(figures.kernels.insert(kernel.into(), row(rest)?)),
            }
        }
        Ok(figures)
    }

    pub fn text(&self) -> String {
        let rows: String = self.kernels.iter().map(|(name, row)| line(name, row.map(text), 14)).collect();
        format!("Mesa {}\n{}{rows}", self.mesa, line("# kernel", HEADINGS.map(String::from), 14))
    }

    /// Takes the rows of a table from `clinker compile --stats`.
    pub fn add(&mut self, program: &Program, table: &str) -> Fallible {
        for line in table.lines().skip_while(|line| !line.contains(HEADINGS[INSTRUCTIONS])).skip(1) {
            let words: Vec<_> = line.split_whitespace().collect();
            let [kernel, _group, ref rest @ ..] = words[..] else { continue };
            if self.kernels.insert(program.label(kernel), row(rest)?).is_some() {
                return Err(format!("two kernels are called {kernel}").into());
            }
        }
        Ok(())
    }

    pub fn instructions(&self, kernel: &str) -> Option<u64> {
        self.kernels.get(kernel)?[INSTRUCTIONS]
    }

    /// With newer figures in place of these, or of only some.
    pub fn updated(mut self, newer: Figures, is_partial: bool) -> Figures {
        self.kernels.retain(|_, _| is_partial);
        self.kernels.extend(newer.kernels);
        Figures { mesa: newer.mesa, ..self }
    }

    /// A table in which a figure that was not expected is followed by the one that was.
    pub fn beside(&self, expected: &Figures) -> String {
        let rows = self.kernels.iter().map(|(name, row)| {
            let wanted = expected.kernels.get(name).copied().unwrap_or_default();
            let cell = |column: usize| match (row[column], wanted[column]) {
                (found, wanted) if found == wanted => text(found),
                (found, wanted) => format!("{} ({})", text(found), text(wanted)),
            };
            line(name, [0, 1, 2, 3].map(cell), 18)
        });
        line("kernel", HEADINGS.map(String::from), 18) + &rows.collect::<String>()
    }

    pub fn summary(&self, expected: &Figures) -> String {
        let ratio =
            |name: &String| Some(self.instructions(name)? as f64 / expected.instructions(name)? as f64);
        let ratios: Vec<_> = self.kernels.keys().filter_map(ratio).collect();
        let spilling = self.kernels.iter().filter(|(_, row)| row[SPILLS].is_some_and(|spills| spills != 0));
        let spilling: Vec<_> = spilling.map(|(name, _)| name.as_str()).collect();
        format!(
            "{} kernels, with {:.2} times the expected instructions; spills in {}",
            self.kernels.len(),
            mean(&ratios),
            if spilling.is_empty() { "none".into() } else { spilling.join(", ") }
        )
    }

    /// The kernels that unexpectedly have no pipeline, and so no figure at all. If every program was compiled, also
    /// those that have no row.
    pub fn losses(&self, expected: &Figures, is_partial: bool) -> Vec<String> {
        let is_refused = |figures: &Figures, name: &str| figures.kernels.get(name) == Some(&Row::default());
        let refused =
            self.kernels.keys().filter(|name| is_refused(self, name) && !is_refused(expected, name));
        let missing = expected.kernels.keys().filter(|name| !is_partial && !self.kernels.contains_key(*name));
        let refused =
            refused.map(|name| format!("{name} has no pipeline; `clinker compile --stats` says why"));
        refused.chain(missing.map(|name| format!("{name} is expected, but was not compiled"))).collect()
    }

    /// The kernels that have lost a figure, or have many more instructions or spills than were expected. Small changes
    /// come with any change to the translator.
    pub fn regressions(&self, expected: &Figures) -> Vec<String> {
        let mut regressions = Vec::new();
        for (name, row) in &self.kernels {
            let wanted = expected.kernels.get(name).copied().unwrap_or_default();
            let lost = (0..HEADINGS.len()).find(|&column| row[column].is_none() && wanted[column].is_some());
            regressions.extend(lost.map(|column| format!("{name} has no figure for {}", HEADINGS[column])));
            for (column, slack) in [(INSTRUCTIONS, 10), (SPILLS, 0)] {
                if let (Some(found), Some(wanted)) = (row[column], wanted[column])
                    && found > wanted + wanted / 4 + slack
                {
                    regressions.push(format!("{name} has {found} {}, not {wanted}", HEADINGS[column]));
                }
            }
        }
        regressions
    }
}
