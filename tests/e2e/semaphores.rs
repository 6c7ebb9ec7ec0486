//! Semaphores between queues, and between contexts by file descriptor.

use std::{fs::File, os::fd::AsRawFd};

use clinker_examples::{Context, Result, Semaphore, sys::*};

use crate::{harness::session, raw::keep_busy};

const EXPORT: u64 = CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR;

fn code<T>(outcome: Result<T>) -> cl_int {
    outcome.err().map_or(CL_SUCCESS, |error| error.code)
}

#[test]
fn a_wait_follows_its_signal_whichever_is_enqueued_first() {
    let cl = session();
    let (semaphore, other) =
        (Semaphore::new(&cl.context, cl.device, &[]).unwrap(), cl.context.queue(cl.device, 0).unwrap());
    let buffer = cl.context.buffer_from(&[0u32]).unwrap();
    for (value, signal_first) in [(1u32, true), (2, false), (3, true)] {
        let gate = cl.context.user_event().unwrap();
        let early_wait = (!signal_first).then(|| semaphore.wait(&other).unwrap());
        cl.queue.marker(&[&gate]).unwrap();
        cl.queue.fill(&buffer, value, 0, 4).unwrap();
        semaphore.signal(&cl.queue, &[]).unwrap();
        let wait = early_wait.unwrap_or_else(|| semaphore.wait(&other).unwrap());
        assert_eq!(wait.status().unwrap(), CL_QUEUED);
        gate.set_status(CL_COMPLETE).unwrap();
        assert_eq!(other.read::<u32>(&buffer).unwrap(), [value]);
    }
}

#[test]
fn the_payload_tells_whether_it_is_signalled() {
    let cl = session();
    let semaphore = Semaphore::new(&cl.context, cl.device, &[]).unwrap();
    let payload = || semaphore.info(CL_SEMAPHORE_PAYLOAD_KHR).unwrap().value::<u64>();
    let gate = cl.context.user_event().unwrap();
    let signal = semaphore.signal(&cl.queue, &[&gate]).unwrap();
    assert_eq!(payload(), 0);
    gate.set_status(CL_COMPLETE).unwrap();
    signal.wait().unwrap();
    assert_eq!(payload(), 1);
    semaphore.wait(&cl.queue).unwrap().wait().unwrap();
    assert_eq!(payload(), 0);
}

#[test]
fn a_wait_fails_if_its_signal_does_or_can_never_come() {
    let cl = session();
    let (semaphore, other) =
        (Semaphore::new(&cl.context, cl.device, &[]).unwrap(), cl.context.queue(cl.device, 0).unwrap());
    let gate = cl.context.user_event().unwrap();
    semaphore.signal(&cl.queue, &[&gate]).unwrap();
    let wait = semaphore.wait(&other).unwrap();
    gate.set_status(-1).unwrap();
    assert!(wait.wait().is_err());

    let wait = semaphore.wait(&other).unwrap();
    drop(semaphore);
    assert!(wait.wait().is_err());
}

#[test]
fn a_signal_crosses_contexts_as_a_file_descriptor() {
    let cl = session();
    let context = Context::new(&[cl.device]).unwrap();
    let queue = context.queue(cl.device, 0).unwrap();
    for handle_type in cl.device.info(CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR).unwrap().values::<u32>() {
        let exported = Semaphore::new(&cl.context, cl.device, &[EXPORT, handle_type.into(), 0]).unwrap();
        assert_eq!(exported.info(EXPORT as u32).unwrap().values::<u32>(), [handle_type]);
        for _ in 0..3 {
            keep_busy(&cl, &cl.queue);
            let before = cl.queue.marker(&[]).unwrap();
            exported.signal(&cl.queue, &[]).unwrap();
            let fd = exported.export(handle_type).unwrap();
            let imported = Semaphore::new(&context, cl.device, &[handle_type.into(), fd as u64]).unwrap();
            imported.wait(&queue).unwrap().wait().unwrap();
            assert_eq!(before.status().unwrap(), CL_COMPLETE);
        }
    }
}

#[test]
fn bad_descriptors_and_exports_are_refused() {
    let cl = session();
    let new = |properties: &[u64]| Semaphore::new(&cl.context, cl.device, properties);
    let local = new(&[]).unwrap();
    assert_eq!(code(local.export(CL_SEMAPHORE_HANDLE_SYNC_FD_KHR)), CL_INVALID_VALUE);
    assert_eq!(code(local.reimport(-1)), CL_INVALID_SEMAPHORE_KHR);
    assert_eq!(code(new(&[EXPORT, 0x9999, 0])), CL_INVALID_PROPERTY);
    let file = File::open("/dev/null").unwrap();
    for handle_type in cl.device.info(CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR).unwrap().values::<u32>() {
        let name = u64::from(handle_type);
        assert_eq!(code(new(&[name, 1 << 30])), CL_INVALID_VALUE);
        assert_eq!(code(new(&[name, file.as_raw_fd() as u64, EXPORT, name, 0])), CL_INVALID_OPERATION);
        if handle_type == CL_SEMAPHORE_HANDLE_SYNC_FD_KHR {
            assert_eq!(code(new(&[EXPORT, name, 0]).unwrap().export(handle_type)), CL_INVALID_OPERATION);
        }
    }
    file.metadata().expect("a descriptor that was refused is still open");
}
