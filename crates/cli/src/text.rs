//! Numbers and tables for people.

use std::{iter, time::Duration};

use clinker_runtime::process::printable;

/// A size in binary units.
pub fn bytes(count: u64) -> String {
    match count.checked_ilog(1024).unwrap_or(0).min(4) {
        0 => format!("{count} B"),
        power => {
            let unit = ["KiB", "MiB", "GiB", "TiB"][power as usize - 1];
            format!("{:.1} {unit}", count as f64 / 1024f64.powi(power as i32))
        }
    }
}

/// A length of time.
pub fn time(nanoseconds: u64) -> String {
    format!("{:.1?}", Duration::from_nanos(nanoseconds))
}

/// A percentage.
pub fn share(part: u64, whole: u64) -> String {
    format!("{:.0}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// A number of things.
pub fn count(number: usize, one: &str, several: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { several })
}

/// Indented lines with aligned columns. Those listed in `numeric` are aligned to the right.
pub fn table<const N: usize>(rows: &[[String; N]], numeric: &[usize]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cell = |(column, (text, &width)): (usize, (&String, &usize))| match numeric.contains(&column) {
            true => format!("  {text:>width$}"),
            false => format!("  {text:width$}"),
        };
        printable(iter::zip(row, &widths).enumerate().map(cell).collect::<String>().trim_end()) + "\n"
    };
    rows.iter().map(line).collect()
}
