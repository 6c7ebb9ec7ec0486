//! Ordering this core's accesses to memory across a bus.

/// Completes every earlier load and store, as a device sees them, before any later one starts.
pub(crate) fn device_fence() {
    // Rust's fence is a `dmb ish`, which orders accesses only as the other cores see them.
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a barrier changes neither registers nor memory.
    unsafe {
        std::arch::asm!("dsb sy", options(nostack, preserves_flags))
    };
    #[cfg(not(target_arch = "aarch64"))]
    std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
}
