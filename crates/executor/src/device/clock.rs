//! Turns the device's timestamps into times on the host's clock.

use std::{
    collections::VecDeque,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use ash::{ext, vk};

use super::logical::LogicalDevice;
use crate::{adapter::Adapter, host::now};

/// The two clocks drift apart by microseconds in this time.
const RECALIBRATE_NS: u64 = 100_000_000;

/// How many timed batches' ends are remembered. An older one is too far back for the clocks to disagree about.
const RECENT_BATCHES: usize = 64;

/// The times of one command. They are final once its batch is retired.
pub(crate) struct Timing {
    submitted: u64,
    start: AtomicU64,
    end: AtomicU64,
}

/// Which end of a command a timestamp marks.
#[derive(Clone, Copy)]
pub(crate) enum Edge {
    Start,
    End,
}

impl Timing {
    pub fn new() -> Timing {
        Timing { submitted: now(), start: AtomicU64::new(0), end: AtomicU64::new(0) }
    }

    /// Records a command that the host has just finished by itself.
    pub fn ran_on_host(&self, start: u64) {
        self.start.store(start, Relaxed);
        self.end.store(now(), Relaxed);
    }

    pub fn times(&self) -> [u64; 2] {
        [self.start.load(Relaxed), self.end.load(Relaxed)]
    }
}

/// The time from one timestamp to another, of a counter that may have wrapped.
pub(crate) fn elapsed_ns(adapter: &Adapter, from: u64, to: u64) -> i64 {
    let unused_bits = 64 - adapter.timestamp_bits.max(1);
    let ticks = (to.wrapping_sub(from) << unused_bits) as i64 >> unused_bits;
    (ticks as f64 * f64::from(adapter.limits.timestamp_period)) as i64
}

pub(crate) struct Clock {
    calibration: Option<ext::calibrated_timestamps::Device>,
    adapter: &'static Adapter,
    /// One moment on the device's clock and on the host's.
    anchor: (u64, u64),
    last_end: u64,
    /// The serials of recent timed batches, and when they ended.
    ends: VecDeque<(u64, u64)>,
}

impl Clock {
    pub fn new(device: &LogicalDevice) -> Clock {
        let (adapter, physical) = (device.adapter, device.adapter.physical);
        let calibrates = adapter.enabled.has(ext::calibrated_timestamps::NAME) && {
            let functions = ext::calibrated_timestamps::Instance::new(physical.entry(), physical.instance());
            // SAFETY: the device has the extension.
            let domains = unsafe { functions.get_physical_device_calibrateable_time_domains(physical.raw()) };
            domains.is_ok_and(|domains| {
                domains.contains(&vk::TimeDomainEXT::DEVICE)
                    && domains.contains(&vk::TimeDomainEXT::CLOCK_MONOTONIC)
            })
        };
        Clock {
            calibration: calibrates
                .then(|| ext::calibrated_timestamps::Device::new(physical.instance(), &device.raw)),
            adapter,
            anchor: (0, 0),
            last_end: 0,
            ends: VecDeque::new(),
        }
    }

    /// Keeps later commands from seeming to start before another stream's batches, up to a serial, have ended.
    pub fn follow(&mut self, other: &Clock, serial: u64) {
        let awaited = other.ends.iter().rfind(|&&(batch, _)| batch <= serial);
        self.last_end = self.last_end.max(awaited.map_or(0, |&(_, end)| end));
    }

    /// Follows the last timestamp of a batch.
    pub fn end_batch(&mut self, serial: u64) {
        if self.ends.len() == RECENT_BATCHES {
            self.ends.pop_front();
        }
        self.ends.push_back((serial, self.last_end));
    }

    /// Prepares to convert the timestamps of a batch that has just finished.
    pub fn calibrate(&mut self, latest_ticks: u64) {
        let now = now();
        let Some(calibration) = &self.calibration else {
            // The batch has only just finished, so its last timestamp is about now.
            self.anchor = (latest_ticks, now);
            return;
        };
        if self.anchor.1 != 0 && now.saturating_sub(self.anchor.1) < RECALIBRATE_NS {
            return;
        }
        let domains = [vk::TimeDomainEXT::DEVICE, vk::TimeDomainEXT::CLOCK_MONOTONIC]
            .map(|domain| vk::CalibratedTimestampInfoEXT::default().time_domain(domain));
        // SAFETY: the device offers both domains.
        self.anchor = match unsafe { calibration.get_calibrated_timestamps(&domains) } {
            Ok((times, _)) => (times[0], times[1]),
            Err(_) => (latest_ticks, now),
        };
    }

    /// Stores one timestamp. Calibration is inexact, so a command is moved, keeping its length where
    /// possible, to lie after its submission and its predecessor, and before the present.
    pub fn record(&mut self, timing: &Timing, edge: Edge, ticks: u64) {
        let time = self.anchor.1.saturating_add_signed(elapsed_ns(self.adapter, self.anchor.0, ticks));
        if let Edge::Start = edge {
            timing.start.store(time, Relaxed);
            return;
        }
        let (measured_start, now) = (timing.start.load(Relaxed), now());
        let length = time.saturating_sub(measured_start).max(1);
        let start = measured_start.min(now.saturating_sub(length)).max(timing.submitted).max(self.last_end);
        self.last_end = (start + length).min(now);
        timing.start.store(start, Relaxed);
        timing.end.store(self.last_end, Relaxed);
    }
}
