//! Keeping discarded objects until several newer ones have been made, so that none of those takes their place.

use std::{collections::VecDeque, sync::Mutex};

use crate::host::lock;

/// It should exceed the number of threads that make objects at once.
const GENERATIONS: u64 = 64;

/// It never holds more than were once alive together, and [`GENERATIONS`] more.
#[derive(Default)]
pub(super) struct Quarantine<T>(Mutex<Held<T>>);

#[derive(Default)]
struct Held<T> {
    made: u64,
    /// Each with the count at which it may go, oldest first.
    objects: VecDeque<(u64, T)>,
}

impl<T> Quarantine<T> {
    pub fn add(&self, object: T) {
        let mut held = lock(&self.0);
        let until = held.made + GENERATIONS;
        held.objects.push_back((until, object));
    }

    /// Notes that an object has been made, and gives up those that have waited long enough.
    pub fn age(&self) -> Vec<T> {
        let mut held = lock(&self.0);
        held.made += 1;
        let count = held.objects.partition_point(|&(until, _)| until <= held.made);
        held.objects.drain(..count).map(|(_, object)| object).collect()
    }

    /// Gives up them all.
    pub fn clear(&self) -> Vec<T> {
        lock(&self.0).objects.drain(..).map(|(_, object)| object).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_leave_once_in_order_and_only_after_enough_others_are_made() {
        let quarantine = Quarantine::default();
        (0..100).for_each(|object| quarantine.add(object));
        assert!(quarantine.age().is_empty());
        quarantine.add(100);
        assert!((2..GENERATIONS).all(|_| quarantine.age().is_empty()));
        assert_eq!(quarantine.age(), Vec::from_iter(0..100));
        assert_eq!(quarantine.age(), [100]);
        quarantine.add(101);
        assert_eq!(quarantine.clear(), [101]);
        assert!(quarantine.clear().is_empty());
    }
}
