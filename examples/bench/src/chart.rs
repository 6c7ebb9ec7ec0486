//! Draws every ratio as a bar on a logarithmic scale, where a loss is as long as the same win.

use svg::{
    Document,
    node::element::{Group, Line, Rectangle, Text},
};

use crate::{measure::NO_GOAL, report::Outcome};

const COLUMNS: usize = 2;
const COLUMN_WIDTH: i32 = 500;
const ROW_HEIGHT: i32 = 15;
const MARGIN: i32 = 16;
const TOP: i32 = 66;
/// Where a ratio of one lies within a column, and how far each doubling moves from there.
const LEVEL: f64 = 340.0;
const DOUBLING: f64 = 32.0;
/// Bars stop at these ratios; their labels do not.
const SCALE: [f64; 6] = [0.25, 0.5, 1.0, 2.0, 4.0, 8.0];
const WIN: &str = "#0072b2";
const LOSS: &str = "#d55e00";

fn position(ratio: f64) -> i32 {
    (LEVEL + DOUBLING * ratio.clamp(SCALE[0], SCALE[SCALE.len() - 1]).log2()).round() as i32
}

fn text(content: impl Into<String>, x: i32, y: i32) -> Text {
    Text::new(content).set("x", x).set("y", y)
}

fn upright(x: i32, top: i32, bottom: i32, colour: &str) -> Line {
    Line::new().set("x1", x).set("x2", x).set("y1", top).set("y2", bottom).set("stroke", colour)
}

pub fn draw(outcomes: &[Outcome], [first, second]: [&String; 2], goals: bool) -> Document {
    let rows = outcomes.len().div_ceil(COLUMNS).max(1);
    let (width, height) = (COLUMNS as i32 * COLUMN_WIDTH + MARGIN, TOP + (rows as i32 + 1) * ROW_HEIGHT);
    let marks = if goals { " A black mark is the goal." } else { "" };
    let mut document = Document::new()
        .set("viewBox", (0, 0, width, height))
        .set("font-family", "sans-serif")
        .set("font-size", 11)
        .add(Rectangle::new().set("width", width).set("height", height).set("fill", "white"))
        .add(text(format!("Speed of the OpenCL platform {first} over {second}"), 8, 20).set("font-size", 16))
        .add(text(
            format!("Blue bars to the right are faster, and orange bars to the left slower.{marks}"),
            8,
            38,
        ));
    for (outcomes, index) in outcomes.chunks(rows).zip(0..) {
        let mut column = Group::new().set("transform", format!("translate({} {TOP})", index * COLUMN_WIDTH));
        for ratio in SCALE {
            let colour = if ratio == 1.0 { "#555" } else { "#ddd" };
            column = column
                .add(upright(position(ratio), 0, outcomes.len() as i32 * ROW_HEIGHT, colour))
                .add(text(format!("{ratio}×"), position(ratio), -5).set("text-anchor", "middle"));
        }
        for (outcome, row) in outcomes.iter().zip(0..) {
            column = column
                .add(bar(outcome, goals).set("transform", format!("translate(0 {})", row * ROW_HEIGHT)));
        }
        document = document.add(column);
    }
    document
}

fn bar(outcome: &Outcome, goals: bool) -> Group {
    let (baseline, label_at) = (ROW_HEIGHT - 4, position(f64::MAX) + 5);
    let name = text(&outcome.name, position(0.0) - 5, baseline).set("text-anchor", "end");
    let Some(ratio) = outcome.ratio else {
        return Group::new().add(name).add(text("failed", label_at, baseline));
    };
    let (end, level) = (position(ratio), position(1.0));
    let bar = Rectangle::new()
        .set("x", end.min(level))
        .set("y", 2)
        .set("width", end.abs_diff(level).max(1))
        .set("height", ROW_HEIGHT - 4)
        .set("fill", if ratio < 1.0 { LOSS } else { WIN });
    let label = match goals && outcome.misses_goal() {
        true => text(format!("{ratio:.2} miss"), label_at, baseline).set("font-weight", "bold"),
        false => text(format!("{ratio:.2}"), label_at, baseline),
    };
    let group = Group::new().add(name).add(bar).add(label);
    match goals && outcome.goal != NO_GOAL {
        true => group.add(upright(position(outcome.goal), 0, ROW_HEIGHT, "black").set("stroke-width", 2)),
        false => group,
    }
}
