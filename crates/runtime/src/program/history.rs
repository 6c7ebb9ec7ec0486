//! Which of a kernel's scalars, and whether its global size, stay the same from launch to launch.

use std::iter;

use clinker_translator::Facts;

/// A value that had kept changing is trusted again, once, when it has stayed for this many launches.
const SETTLED_LAUNCHES: u32 = 180;

/// One entry for the global size, and then one for each argument.
pub(super) struct History(Vec<Watch>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Value {
    Size([u32; 3]),
    Scalar(u64),
}

#[derive(Clone, Default)]
struct Watch {
    /// The latest value, and the different one before it.
    values: [Option<Value>; 2],
    /// The launches since it last changed.
    age: u32,
    is_varying: bool,
    was_forgiven: bool,
}

impl History {
    /// Starts from an earlier [`History::varying`], which may be empty.
    pub fn new(args: usize, varying: &[bool]) -> History {
        let varying = varying.iter().copied().chain(iter::repeat(false)).take(1 + args);
        History(varying.map(|is_varying| Watch { is_varying, ..Watch::default() }).collect())
    }

    /// Which entries keep changing.
    pub fn varying(&self) -> Vec<bool> {
        self.0.iter().map(|watch| watch.is_varying).collect()
    }

    /// Notes the facts of the last of some launches, and erases from them what keeps changing. Two values may
    /// alternate, unless `is_strict`. Returns whether anything has just been found to keep changing.
    pub fn filter(&mut self, facts: &mut Facts, launches: u32, is_strict: bool) -> bool {
        let mut found = false;
        for (watch, value) in self.0.iter_mut().zip(values(facts)) {
            found |= value.is_some_and(|value| watch.note(value, launches, is_strict));
        }
        facts.global_size.take_if(|_| self.0[0].is_varying);
        for (watch, arg) in self.0[1..].iter().zip(&mut facts.args) {
            arg.value.take_if(|_| watch.is_varying);
        }
        found
    }

    /// Whether some facts name nothing that keeps changing.
    pub fn are_steady(&self, facts: &Facts) -> bool {
        self.0.iter().zip(values(facts)).all(|(watch, value)| !watch.is_varying || value.is_none())
    }
}

fn values(facts: &Facts) -> impl Iterator<Item = Option<Value>> {
    iter::once(facts.global_size.map(Value::Size))
        .chain(facts.args.iter().map(|arg| arg.value.map(Value::Scalar)))
}

impl Watch {
    fn note(&mut self, value: Value, launches: u32, is_strict: bool) -> bool {
        let [latest, earlier] = self.values;
        if latest == Some(value) {
            self.age = self.age.saturating_add(launches);
            if self.is_varying && !self.was_forgiven && self.age >= SETTLED_LAUNCHES {
                (self.is_varying, self.was_forgiven) = (false, true);
            }
            return false;
        }
        (self.values, self.age) = ([Some(value), latest], 0);
        let is_third = earlier.is_some_and(|earlier| earlier != value);
        let found = !self.is_varying && latest.is_some() && (is_third || is_strict || self.was_forgiven);
        self.is_varying |= found;
        found
    }
}

#[cfg(test)]
mod tests {
    use clinker_translator::ArgFacts;

    use super::*;

    /// Whether each of a series of values of one scalar is kept. The global size never changes.
    fn kept(history: &mut History, series: impl IntoIterator<Item = u64>, is_strict: bool) -> Vec<bool> {
        let keeps = |value| {
            let args = vec![ArgFacts { value: Some(value), ..ArgFacts::default() }];
            let mut facts = Facts { global_size: Some([8, 1, 1]), args, ..Facts::default() };
            history.filter(&mut facts, 1, is_strict);
            assert!(facts.global_size.is_some() && history.are_steady(&facts));
            facts.args[0].value.is_some()
        };
        series.into_iter().map(keeps).collect()
    }

    #[test]
    fn two_values_may_alternate_but_a_third_ends_it() {
        let mut history = History::new(1, &[]);
        assert_eq!(kept(&mut history, [1, 2, 1, 2, 3, 1], false), [true, true, true, true, false, false]);
        assert_eq!(kept(&mut History::new(1, &history.varying()), [1], false), [false]);
        assert_eq!(kept(&mut History::new(1, &[]), [1, 1, 2], true), [true, true, false]);
    }

    #[test]
    fn a_value_that_settles_is_trusted_again_once() {
        let mut history = History::new(1, &[false, true]);
        let long = |value| iter::repeat_n(value, SETTLED_LAUNCHES as usize + 1);
        assert_eq!(kept(&mut history, long(7), false).iter().position(|&kept| kept), Some(180));
        assert!(!kept(&mut history, long(8), false).contains(&true));
    }
}
