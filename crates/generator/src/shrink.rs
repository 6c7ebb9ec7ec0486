//! Makes a failing program as small as it can be while it still fails.

use std::time::Instant;

use clinker_client::Fallible;

use crate::code::Code;

/// Works from the outside in, and repeats until nothing changes or the time is up.
pub fn shrink(
    mut best: Code,
    deadline: Instant,
    mut fails: impl FnMut(&str) -> Fallible<bool>,
) -> Fallible<Code> {
    let mut best_text = best.to_string();
    let mut attempt = |best: &mut Code, edit: &dyn Fn(&mut Code)| -> Fallible<bool> {
        let mut candidate = best.clone();
        edit(&mut candidate);
        let text = candidate.to_string();
        let better =
            text == best_text || text.len() < best_text.len() && Instant::now() < deadline && fails(&text)?;
        if better {
            (*best, best_text) = (candidate, text);
        }
        Ok(better)
    };
    loop {
        let size = best.to_string().len();
        for depth in 0.. {
            let count = best.parts_at(depth).len();
            if count == 0 || Instant::now() >= deadline {
                break;
            }
            // Runs of parts, halved when they cannot go together. The last go first: they use the earlier
            // ones, and changing them leaves the earlier ones' positions alone.
            let mut runs = vec![(0, count)];
            while let Some((start, end)) = runs.pop() {
                let simplify = |code: &mut Code| {
                    code.parts_at(depth).drain(start..end).for_each(|part| *part = part.simplest())
                };
                if attempt(&mut best, &simplify)? {
                    continue;
                }
                if end - start > 1 {
                    runs.extend([(start, start.midpoint(end)), (start.midpoint(end), end)]);
                    continue;
                }
                for stand_in in best.parts_at(depth)[start].stand_ins() {
                    if attempt(&mut best, &|code| *code.parts_at(depth)[start] = stand_in.clone())? {
                        break;
                    }
                }
            }
        }
        if best.to_string().len() == size {
            return Ok(best);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::code::code;

    #[test]
    fn keeps_only_what_the_failure_needs() {
        let line = |text: &str| Code::from(text).statement();
        let sum = code!["(", Code::from("fault").reducible("int", "1"), " + other)"].reducible("int", "1");
        let branch =
            code!["if (c) {\n", line("before;"), code!["x = ", sum, ";"].statement(), "}"].statement();
        let program = code![line("needed;"), line("idle;"), branch, line("after;")];
        let fails = |text: &str| Ok(text.contains("needed") && text.contains("fault"));
        let shrunk = shrink(program, Instant::now() + Duration::from_secs(3600), fails).unwrap();
        assert_eq!(shrunk.to_string(), "needed;\nx = fault;\n");
    }
}
