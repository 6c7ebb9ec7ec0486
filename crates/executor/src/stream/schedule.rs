//! Which stream a command joins, and when the host may touch the device's memory.
//!
//! A command goes where what it must follow is, which costs it no semaphore. One that must follow nothing takes the
//! stream that is likely to be free first. So a single chain of commands stays on the first stream, unless its priority
//! is low. A crowd's brief commands share a stream that has only such work, since a second would double the submissions.

use std::sync::atomic::Ordering::Relaxed;

use super::{
    lifecycle::{State, Stream, Streams},
    pacing::BRIEF_NS,
};
use crate::{
    device::Frontier,
    encode::{Access, Use, conflicting},
    host::now,
    memory::Block,
};

/// After the host has wanted to touch what a batch wrote, this many batches end with a barrier for it. On an H100,
/// so many barriers cost as much as one submission to make the copy.
const HOST_BARRIER_BATCHES: u64 = 8;

/// The batches that a command conflicts with on account of memory that either side does not name.
pub(super) fn unnamed_conflicts(streams: &Streams, states: &[State], unnamed: Access) -> Frontier {
    if unnamed != Access::NONE {
        return streams.recorded();
    }
    let mut conflicts = Frontier::default();
    states.iter().enumerate().for_each(|(index, state)| conflicts[index] = state.unnamed.any);
    conflicts
}

/// Adds to `follows` the batches that a command conflicts with, and chooses its stream.
///
/// # Safety
/// The resources are this device's.
pub(super) unsafe fn place(
    streams: &'static Streams,
    follows: &mut Frontier,
    uses: &[Use<'_>],
    mut unnamed: Access,
    is_brief: bool,
) -> &'static Stream {
    let states = streams.lock();
    for used in uses {
        unnamed.add(used.aliased());
        let (cell, _, access) = used.parts();
        // SAFETY: the streams are locked.
        unsafe {
            cell.with(|usages| {
                for (index, usage) in usages.iter().enumerate() {
                    follows[index] = follows[index].max(conflicting(usage.batches, access));
                }
            });
        }
    }
    follows.add(unnamed_conflicts(streams, &states, unnamed));
    let now = now();
    let may_share = is_brief && streams.crowd.is_present(now);
    let is_free = |stream: &Stream, state: &State| {
        let is_soon_free =
            stream.timeline.is_retired(state.last_long) && now.saturating_sub(state.busy_since()) < BRIEF_NS;
        stream.timeline.is_idle() || may_share && is_soon_free
    };
    let loads = streams.iter().zip(&*states).map(|(stream, state)| Load {
        is_followed: !stream.timeline.is_retired(follows[stream.index])
            && follows[stream.index] >= state.last_low_priority,
        busy_since: (!is_free(stream, state)).then(|| state.busy_since()),
        has_low_priority_work: !stream.timeline.is_retired(state.last_low_priority),
    });
    streams.get(choose(loads))
}

/// A stream, as a new command sees it.
#[derive(Clone, Copy)]
struct Load {
    /// The command must follow unfinished work there, and no batch after that has work of low priority.
    is_followed: bool,
    /// When its oldest unfinished batch was submitted, unless it is idle or as good as idle.
    busy_since: Option<u64>,
    has_low_priority_work: bool,
}

/// The batch that has run longest is taken to have the longest left. A command that must wait for such work queues
/// up behind it, which keeps the other streams free.
fn choose(loads: impl Iterator<Item = Load>) -> usize {
    let rank = |(_, load): &(usize, Load)| match (load.is_followed, load.busy_since) {
        (true, since) => (0, since.unwrap_or(u64::MAX)),
        (false, _) if load.has_low_priority_work => (3, 0),
        (false, None) => (1, 0),
        (false, Some(since)) => (2, u64::MAX - since),
    };
    loads.enumerate().min_by_key(rank).map_or(0, |(index, _)| index)
}

/// Whether the host may touch a block across the bus, once the batches that use it are retired.
///
/// Vulkan shows the host what a batch wrote only after a barrier for that, which takes an H100 up to 3 µs. So batches
/// end with one only while the host keeps asking. When it is refused, the device makes the copy.
///
/// # Safety
/// The block is this device's.
pub(crate) unsafe fn is_shown_to_host(streams: &Streams, block: &Block) -> bool {
    let mut states = streams.lock();
    // SAFETY: the streams are locked.
    let writes = unsafe { block.usage.with(|usages| usages.each_ref().map(|usage| usage.batches.write)) };
    let mut is_shown = true;
    for ((stream, state), written) in streams.iter().zip(&mut *states).zip(writes) {
        if written == 0 {
            continue;
        }
        let (barriers, recorded) = (&mut state.host_barriers, stream.timeline.recorded.load(Relaxed));
        let is_covered = written > barriers.last_without
            || written <= barriers.last && stream.timeline.is_retired(barriers.last);
        if !is_covered || written + HOST_BARRIER_BATCHES > recorded {
            barriers.wanted_until = recorded + HOST_BARRIER_BATCHES;
        }
        is_shown &= is_covered;
    }
    is_shown
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Command, Mask, Memory, Options, Place};

    #[test]
    fn the_host_sees_device_memory_only_after_a_barrier_for_it() {
        let device = crate::devices(Mask { unified: true, watchdog: true, ..Mask::default() })[0];
        let (streams, bytes) = (device.streams().unwrap(), 1 << 20);
        let [buffer, other] = [(); 2].map(|()| device.create_buffer(bytes, Memory::Device).unwrap());
        let write = |buffer| {
            let fill = Command::Fill { to: Place::buffer(buffer, 0), extent: [bytes, 1, 1], pattern: &[1] };
            // SAFETY: the fill involves no host memory.
            unsafe { device.submit(&fill, false) }.unwrap().wait().unwrap();
        };
        // SAFETY: the block is the device's.
        let is_shown = || unsafe { is_shown_to_host(streams, buffer.block()) };
        assert!(is_shown(), "the device has not written it");
        write(&buffer);
        assert!(!is_shown(), "the batch had no barrier");
        write(&other);
        assert!(is_shown(), "a later barrier covers it");
        write(&buffer);
        assert!(is_shown(), "the host keeps asking");
        (0..HOST_BARRIER_BATCHES).for_each(|_| write(&other));
        write(&buffer);
        assert!(!is_shown(), "the host stopped asking");
    }

    #[test]
    fn a_command_of_low_priority_takes_the_last_stream_and_still_follows_its_conflicts() {
        let device = crate::devices(Mask { unified: true, ..Mask::default() })[0];
        let bytes = 1 << 20;
        let buffer = device.create_buffer(bytes, Memory::Device).unwrap();
        let fill = |value, low_priority| {
            let fill =
                Command::Fill { to: Place::buffer(&buffer, 0), extent: [bytes, 1, 1], pattern: &[value] };
            let options = Options { after: Some(Frontier::default()), low_priority, ..Options::default() };
            // SAFETY: the fill involves no host memory.
            unsafe { device.submit_with(&fill, options) }.unwrap()
        };
        assert_eq!([fill(1, false), fill(2, true)].map(|ticket| ticket.stream.index), [0, 1]);
        let mut last = 0u8;
        let (from, to) = (Place::buffer(&buffer, bytes - 1), Place::host(&raw mut last));
        // SAFETY: the byte outlives the wait.
        unsafe { device.submit(&Command::Copy { from, to, extent: [1; 3] }, false) }.unwrap().wait().unwrap();
        assert_eq!(last, 2);
    }

    #[test]
    fn a_command_joins_what_it_follows_or_else_avoids_long_work() {
        let idle = Load { is_followed: false, busy_since: None, has_low_priority_work: false };
        let [long, short] = [10, 20].map(|since| Load { busy_since: Some(since), ..idle });
        let followed = |load| Load { is_followed: true, ..load };
        for (loads, expected) in [
            ([idle, idle], 0),
            ([long, idle], 1),
            ([idle, long], 0),
            ([long, short], 1),
            ([short, long], 0),
            ([long, Load { has_low_priority_work: true, ..short }], 0),
            ([followed(long), idle], 0),
            ([idle, followed(short)], 1),
            ([long, followed(short)], 1),
            ([followed(short), followed(long)], 1),
        ] {
            assert_eq!(choose(loads.into_iter()), expected);
        }
    }
}
