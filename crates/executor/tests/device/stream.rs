//! Tickets, times, callbacks and pipelines.

use std::{sync::mpsc, thread, time::Duration};

use clinker_executor::*;

use crate::support::*;

const PATIENCE: Duration = Duration::from_secs(60);

/// Launches that each depend on the last.
fn chain(mix: &Mix, buffer: &Buffer, launches: u32, how: How) -> Vec<Ticket> {
    (0..launches).map(|_| mix.launch((buffer, 0), (buffer, 4), 1, 1, how)).collect()
}

#[test]
fn a_long_chain_runs_in_order() {
    validated(|devices| {
        let device = devices.native;
        let buffer = zeroed(device, 8, Memory::Device);
        chain(&Mix::new(device), &buffer, 40_000, How::default());
        assert_eq!(read_word(device, &buffer, 0), Mix::after(40_000));
    });
}

#[test]
fn work_completes_with_no_further_call() {
    validated(|devices| {
        let device = devices.discrete;
        let (mix, buffer) = (Mix::new(device), zeroed(device, 8, Memory::Device));
        // The pauses find the watcher awake, dozing off and asleep.
        for pause in [0, 1, 4, 5, 6, 7, 8, 30] {
            thread::sleep(Duration::from_millis(pause));
            let last = chain(&mix, &buffer, 20, How::default()).pop().unwrap();
            let deadline = now() + PATIENCE.as_nanos() as u64;
            while !last.is_retired() {
                assert!(now() < deadline, "the last batch was never submitted");
                thread::sleep(Duration::from_micros(200));
            }
        }
        assert_eq!(read_word(device, &buffer, 0), Mix::after(160));
    });
}

#[test]
fn polling_reaches_completion() {
    validated(|devices| {
        let device = devices.discrete;
        let buffer = zeroed(device, 8, Memory::Device);
        chain(&Mix::new(device), &buffer, 100, How::default());
        let mut word = 0u32;
        let to = Place::host((&raw mut word).cast());
        let ticket = submit(device, Command::Copy { from: Place::buffer(&buffer, 0), to, extent: row(4) });
        assert!(ticket.borrows_host_memory());
        while !ticket.poll().unwrap() {
            thread::yield_now();
        }
        assert_eq!(word, Mix::after(100));
    });
}

#[test]
fn callbacks_run_in_order_and_may_use_the_device() {
    validated(|devices| {
        let device = devices.native;
        let buffer = zeroed(device, 8, Memory::Device);
        let (sender, receiver) = mpsc::channel();
        for (index, ticket) in chain(&Mix::new(device), &buffer, 50, How::default()).into_iter().enumerate() {
            let (sender, buffer, own) = (sender.clone(), buffer.clone(), ticket.clone());
            let callback = move |outcome| {
                sender.send((index, outcome, own.is_retired(), read_word(device, &buffer, 0))).unwrap();
            };
            ticket.notify(callback).unwrap();
        }
        for index in 0..50 {
            assert_eq!(receiver.recv_timeout(PATIENCE), Ok((index, Ok(()), true, Mix::after(50))));
        }
    });
}

#[test]
fn times_are_ordered_and_on_the_host_clock() {
    validated(|devices| {
        for device in devices.all() {
            let (mix, buffer) = (Mix::new(device), zeroed(device, 4 << 20, Memory::Device));
            let mut bytes = vec![0u8; 4 << 20];
            let (on_host, on_device) = (Place::host(bytes.as_mut_ptr()), Place::buffer(&buffer, 0));
            let mut floor = now();
            let mut tickets = chain(&mix, &buffer, 1200, How { timed: true, ..How::default() });
            for command in [
                Command::Marker,
                Command::Copy { from: on_device, to: on_host, extent: row(bytes.len()) },
                Command::Copy { from: on_host, to: on_device, extent: row(bytes.len()) },
                Command::Marker,
            ] {
                // SAFETY: `bytes` outlives the wait below.
                tickets.push(unsafe { device.submit(&command, true) }.unwrap());
            }
            tickets.last().unwrap().wait().unwrap();
            for ticket in &tickets {
                let [start, end] = ticket.times().unwrap();
                assert!(floor <= start && start <= end, "{floor} {start} {end}");
                floor = end;
            }
            assert!(floor <= now());
            let [start, end] = tickets[1201].times().unwrap();
            assert!(start < end);
            assert_eq!(submit(device, Command::Marker).times(), None);
        }
    });
}

#[test]
fn pipeline_cache_data_can_be_reused_and_foreign_data_is_ignored() {
    validated(|devices| {
        let device = devices.native;
        let first = device.create_pipeline_cache(&[]).unwrap();
        Mix::cached(device, Some(&first));
        for data in [first.data().unwrap(), vec![0xa5; 100], vec![1]] {
            let cache = device.create_pipeline_cache(&data).unwrap();
            let buffer = zeroed(device, 8, Memory::Device);
            chain(&Mix::cached(device, Some(&cache)), &buffer, 3, How::default());
            assert_eq!(read_word(device, &buffer, 0), 13);
        }
    });
}

#[test]
fn the_minimal_mask_shrinks_what_is_offered() {
    validated(|devices| {
        let properties = devices.minimal.properties();
        let features = properties.features;
        assert!(!features.float64 && !features.int8 && !features.explicit_local_layout);
        assert!(!properties.shared_memory && !properties.unified_memory);
        assert_eq!((features.push_constant_bytes, properties.max_group_count), (128, [65_535; 3]));
        assert!("fp65".parse::<Mask>().is_err());
    });
}

/// The devices compile one shader with and without a base, which a driver's cache must not confuse.
#[test]
fn every_group_of_a_long_launch_runs_once() {
    const WORDS: u32 = 1 << 20;
    validated(|devices| {
        for device in devices.all().into_iter().cycle().take(6) {
            let [dest, source] = [(); 2].map(|()| zeroed(device, 4 * u64::from(WORDS), Memory::Device));
            Mix::new(device).launch((&dest, 0), (&source, 0), WORDS, 1, How::default());
            let bytes = read(device, Place::buffer(&dest, 0), row(4 * WORDS as usize));
            assert_eq!(bytes.chunks(4).position(|word| word != 1u32.to_ne_bytes()), None);
        }
    });
}
