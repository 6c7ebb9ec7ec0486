//! Whether a program gets a device's second Vulkan queue, where making that is slow.
//!
//! Queues are made with the device, before the program has shown whether it has a use for them. So the cache
//! remembers that from the program's earlier runs. Only speed depends on it.

use std::{
    env,
    sync::{
        OnceLock,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use crate::{
    Device,
    program::cache::{self, Key},
};

/// An entry of the cache, and whether it said that the program is concurrent.
type Record = (Key, Option<bool>);

/// The keys under which the cache says whether this program is concurrent, each with what it said at the start. The
/// first includes the first argument, which for an interpreter is the real program. The second serves a new argument.
static RECORDS: OnceLock<Option<[Record; 2]>> = OnceLock::new();

/// Comes before a device is opened.
pub(crate) fn choose_streams(device: &Device) {
    if !device.properties().quirks.slow_queue_creation || device.properties().streams == 1 {
        return;
    }
    let records = RECORDS.get_or_init(|| {
        let executable = env::current_exe().ok()?;
        Some([Some(env::args_os().nth(1)), None].map(|argument| {
            let key = Key::of(&("concurrency", &executable, argument));
            let stored = cache::load(key);
            if stored.is_none() {
                cache::store(key, &false);
            }
            (key, stored)
        }))
    });
    if records.iter().flatten().find_map(|(_, stored)| *stored) == Some(false) {
        log::info!(
            "{} gets one Vulkan queue, as this program has had no use for more",
            device.properties().name
        );
        device.executor().prefer_one_stream();
    }
}

/// Follows the making of a command queue. A second one, or one that is out of order, makes a program concurrent.
pub(crate) fn note_queue(is_out_of_order: bool) {
    static CHAINS: AtomicU32 = AtomicU32::new(0);
    let Some(Some(records)) = RECORDS.get() else { return };
    let added = 1 + u32::from(is_out_of_order);
    let before = CHAINS.fetch_update(Relaxed, Relaxed, |chains| (chains < 2).then_some(chains + added));
    if before.is_ok_and(|chains| chains + added >= 2) {
        records
            .iter()
            .filter(|(_, stored)| *stored != Some(true))
            .for_each(|(key, _)| cache::store(*key, &true));
    }
}
