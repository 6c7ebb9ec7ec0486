//! The summary table and the JUnit report.

use std::{fs::File, io, path::Path};

use quick_xml::{Writer, events::BytesText};

use crate::{
    Result,
    expected::{Comparison, Expected},
    journal::Done,
    outcome::Outcome,
    run::tail,
    source::Test,
};

/// A selected test, and its result if it ran.
pub type Row<'a> = (&'a Test, Option<Done>);

fn suites<'a>(rows: &[Row<'a>]) -> Vec<(&'a str, Vec<Row<'a>>)> {
    let mut suites = std::collections::BTreeMap::<_, Vec<_>>::new();
    for &row in rows {
        suites.entry(&*row.0.suite).or_default().push(row);
    }
    suites.into_iter().collect()
}

fn count(rows: &[Row], outcome: Option<Outcome>) -> usize {
    rows.iter().filter(|(_, done)| done.map(|done| done.outcome) == outcome).count()
}

fn seconds(rows: &[Row]) -> f64 {
    rows.iter().filter_map(|(_, done)| *done).fold(0.0, |sum, done| sum + done.seconds)
}

/// The report as Markdown, and whether no result is worse than expected.
pub fn summary(title: &str, rows: &[Row], expected: &Expected) -> (String, bool) {
    let line = |name: &str, cells: Vec<String>| {
        format!("| {name:28} |{}\n", cells.iter().map(|cell| format!(" {cell:>7} |")).collect::<String>())
    };
    let counts = |name: &str, rows: &[Row]| {
        let outcomes = Outcome::ALL.map(Some).into_iter().chain([None]);
        let cells = outcomes.map(|outcome| count(rows, outcome).to_string());
        line(name, cells.chain([format!("{:.0}", seconds(rows))]).collect())
    };
    let headings: Vec<_> =
        Outcome::ALL.map(Outcome::name).into_iter().chain(["not run", "seconds"]).collect();
    let mut text = format!("{title}\n\n");
    text += &line("suite", headings.iter().map(|&heading| heading.into()).collect());
    text += &line(&"-".repeat(28), vec!["------:".into(); headings.len()]);
    text.extend(suites(rows).iter().map(|(name, rows)| counts(name, rows)));
    text += &counts("total", rows);

    let (passed, not_run) = (count(rows, Some(Outcome::Pass)), count(rows, None));
    let applicable = rows.len() - not_run - count(rows, Some(Outcome::Skip));
    // Rounded down, so that 100% means all.
    if let Some(thousandths) = (passed * 1000).checked_div(applicable) {
        let percent = thousandths as f64 / 10.0;
        text += &format!("\n{passed} of {applicable} tests that ran and apply passed ({percent:.1}%).\n");
    }
    if not_run != 0 {
        text += &format!("{not_run} tests did not run; --resume runs them.\n");
    }
    text += &match expected.exists() {
        true => format!("Compared with {}.\n", expected.path().display()),
        false => format!("There is no {}, so every test should pass or skip.\n", expected.path().display()),
    };

    let differing = |comparison| -> String {
        let results = rows.iter().filter_map(|(test, done)| Some((test.id(), done.as_ref()?.outcome)));
        let results = results.filter(|(id, outcome)| expected.compare(id, *outcome) == comparison);
        results.map(|(id, outcome)| format!("- {outcome} {id}\n")).collect()
    };
    let (better, worse) = (differing(Comparison::Better), differing(Comparison::Worse));
    for (heading, list) in [("Better", &better), ("Worse", &worse)] {
        if !list.is_empty() {
            text += &format!("\n{heading} than expected:\n{list}");
        }
    }
    (text, worse.is_empty())
}

/// Writes results as they are, whatever was expected. Crashes and time-outs are JUnit's errors.
pub fn write_junit(path: &Path, rows: &[Row], logs: &Path) -> Result<()> {
    let mut xml = Writer::new_with_indent(io::BufWriter::new(File::create(path)?), b' ', 2);
    xml.create_element("testsuites").write_inner_content(|xml| {
        for (name, rows) in suites(rows) {
            let of = |outcome| count(&rows, Some(outcome));
            let totals = [
                ("tests", rows.len()),
                ("failures", of(Outcome::Fail)),
                ("errors", of(Outcome::Crash) + of(Outcome::Timeout)),
                ("skipped", of(Outcome::Skip) + count(&rows, None)),
            ]
            .map(|(key, total)| (key, total.to_string()));
            xml.create_element("testsuite")
                .with_attributes([("name", name), ("time", &format!("{:.2}", seconds(&rows)))])
                .with_attributes(totals.iter().map(|(key, total)| (*key, &**total)))
                .write_inner_content(|xml| rows.iter().try_for_each(|row| write_case(xml, row, logs)))?;
        }
        Ok(())
    })?;
    Ok(io::Write::flush(xml.get_mut())?)
}

fn write_case(xml: &mut Writer<impl io::Write>, row: &Row, logs: &Path) -> io::Result<()> {
    let (test, done) = row;
    let time = format!("{:.2}", seconds(&[*row]));
    let attributes = [("classname", &*test.suite), ("name", &test.name), ("time", &time)];
    let case = xml.create_element("testcase").with_attributes(attributes);
    let outcome = done.map(|done| done.outcome);
    let tag = match outcome {
        Some(Outcome::Pass) => return case.write_empty().map(drop),
        Some(Outcome::Fail) => "failure",
        Some(Outcome::Crash | Outcome::Timeout) => "error",
        Some(Outcome::Skip) | None => "skipped",
    };
    let mut log = outcome
        .filter(|outcome| outcome.is_bad())
        .and_then(|_| tail(&test.log(logs)).ok())
        .unwrap_or_default();
    // XML cannot carry control characters, even escaped.
    log.retain(|c| !c.is_control() || c == '\n' || c == '\t');
    let message = ("message", outcome.map_or("not run", Outcome::name));
    case.write_inner_content(|xml| {
        xml.create_element(tag).with_attribute(message).write_text_content(BytesText::new(&log)).map(drop)
    })
    .map(drop)
}
