//! Fork and exit.

use std::{
    env, process,
    sync::{Mutex, OnceLock, mpsc},
};

use clinker_executor::*;

use crate::support::*;

const IN_CHILD: &str = "CLINKER_TEST_EXIT_EARLY";

#[test]
fn a_forked_child_gets_errors() {
    validated(|devices| {
        let device = devices.native;
        let buffer = zeroed(device, 8, Memory::Device);
        let ticket = submit(device, Command::Marker);
        // SAFETY: the child takes no lock, and leaves through `_exit`.
        let child = unsafe { libc::fork() };
        if child == 0 {
            let refused = device.create_buffer(8, Memory::Device).err() == Some(Error::Forked)
                && ticket.wait() == Err(Error::Forked);
            // SAFETY: nothing needs cleaning up.
            unsafe { libc::_exit(i32::from(!refused)) };
        }
        let mut status = -1;
        // SAFETY: `status` is writable.
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert_eq!(status, 0);
        assert_eq!(read_word(device, &buffer, 0), 0);
    });
}

#[test]
fn exit_with_work_in_flight_is_clean() {
    if env::var_os(IN_CHILD).is_some() {
        static DEVICE: OnceLock<&Device> = OnceLock::new();
        extern "C" fn static_destructor() {
            let (device, (sender, receiver)) = (*DEVICE.wait(), mpsc::channel());
            let buffer = zeroed(device, 8, Memory::Device);
            submit(device, Command::Marker).notify(move |outcome| sender.send(outcome).unwrap()).unwrap();
            assert_eq!((receiver.recv(), read_word(device, &buffer, 0)), (Ok(Ok(())), 0));
        }
        let device = *DEVICE.get_or_init(|| devices(Mask::default())[0]);
        // SAFETY: a failure in the handler aborts, which the parent sees.
        unsafe { libc::atexit(static_destructor) };
        let (mix, buffer) = (Mix::new(device), zeroed(device, 8 << 20, Memory::Device));
        for _ in 0..100 {
            mix.launch((&buffer, 0), (&buffer, 4 << 20), 1 << 20, 1, How::default()).notify(drop).unwrap();
        }
        process::exit(42);
    }
    exits_cleanly("process::exit_with_work_in_flight_is_clean");
}

#[test]
fn objects_can_be_released_after_the_drivers_exit_handlers() {
    if env::var_os(IN_CHILD).is_some() {
        static CACHED: Mutex<Option<(Mix, Buffer)>> = Mutex::new(None);
        extern "C" fn static_destructor() {
            CACHED.lock().unwrap().take();
        }
        // SAFETY: a failure in the handler aborts. Coming before the driver's, it runs after them.
        unsafe { libc::atexit(static_destructor) };
        let device = devices(Mask::default())[0];
        let (mix, buffer) = (Mix::new(device), zeroed(device, 8, Memory::Device));
        mix.launch((&buffer, 0), (&buffer, 4), 1, 1, How::default()).wait().unwrap();
        *CACHED.lock().unwrap() = Some((mix, buffer));
        process::exit(42);
    }
    exits_cleanly("process::objects_can_be_released_after_the_drivers_exit_handlers");
}

fn exits_cleanly(test: &str) {
    validated(|_| {
        let child = process::Command::new(env::current_exe().unwrap())
            .args(["--exact", test])
            .env(IN_CHILD, "1")
            .env_remove("VK_LOADER_LAYERS_ENABLE")
            .output()
            .unwrap();
        assert_eq!(child.status.code(), Some(42), "{child:?}");
    });
}
