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

/// The key under which the cache says whether this program is concurrent, and what it said at the start. A program is a
/// whole command line: other arguments may make other queues, and a wrong guess makes short work wait for long work.
static RECORD: OnceLock<Option<(Key, Option<bool>)>> = OnceLock::new();

/// Comes before a device is opened.
pub(crate) fn choose_streams(device: &Device) {
    if !device.properties().quirks.slow_queue_creation || device.properties().streams == 1 {
        return;
    }
    let record = RECORD.get_or_init(|| {
        let arguments: Vec<_> = env::args_os().skip(1).collect();
        let key = Key::of(&("concurrency", env::current_exe().ok()?, arguments));
        let stored = cache::load(key);
        if stored.is_none() {
            cache::store(key, &false);
        }
        Some((key, stored))
    });
    if matches!(record, Some((_, Some(false)))) {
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
    let Some(&Some((key, None | Some(false)))) = RECORD.get() else { return };
    let added = 1 + u32::from(is_out_of_order);
    let before = CHAINS.fetch_update(Relaxed, Relaxed, |chains| (chains < 2).then_some(chains + added));
    if before.is_ok_and(|chains| chains + added >= 2) {
        cache::store(key, &true);
    }
}
