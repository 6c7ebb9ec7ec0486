//! Tests of what happens when the driver fails, by standing between the executor and some of its calls.

use std::{
    ffi::c_void,
    mem,
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicI32, AtomicU32, Ordering::SeqCst},
        mpsc,
    },
    time::Duration,
};

use ash::vk;

use crate::{
    Buffer, Command, Device, Error, Memory, Place, Result, Ticket, devices, lock, physical::Physical,
};

/// The next `count` calls of a function fail with `error`.
struct Fault {
    count: AtomicU32,
    error: AtomicI32,
}

impl Fault {
    fn arm(&self, count: u32, error: vk::Result) {
        self.error.store(error.as_raw(), SeqCst);
        self.count.store(count, SeqCst);
    }

    fn fires(&self) -> Option<vk::Result> {
        self.count.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1)).ok()?;
        Some(vk::Result::from_raw(self.error.load(SeqCst)))
    }
}

macro_rules! intercept {
    ($($fault:ident: $name:literal ($($argument:ident: $type:ty),*);)*) => {
        $(static $fault: Fault = Fault { count: AtomicU32::new(0), error: AtomicI32::new(0) };)*

        /// The same device, with calls that can be made to fail.
        pub(crate) fn interpose(physical: &Physical, device: ash::Device) -> ash::Device {
            let load = |name: &std::ffi::CStr| {
                // SAFETY: the device came from this instance.
                let real = unsafe { physical.instance.get_device_proc_addr(device.handle(), name.as_ptr()) };
                $(if name == $name {
                    type Function = unsafe extern "system" fn($($type),*) -> vk::Result;
                    static REAL: OnceLock<Function> = OnceLock::new();
                    unsafe extern "system" fn stand_in($($argument: $type),*) -> vk::Result {
                        // SAFETY: the arguments are passed on unchanged.
                        $fault.fires().unwrap_or_else(|| unsafe { REAL.wait()($($argument),*) })
                    }
                    // SAFETY: this is the type of the function with this name.
                    REAL.get_or_init(|| unsafe { mem::transmute::<vk::PFN_vkVoidFunction, Function>(real) });
                    return stand_in as *const c_void;
                })*
                real.map_or(std::ptr::null(), |function| function as *const c_void)
            };
            // SAFETY: each function has the type that its name implies.
            unsafe { ash::Device::load_with(load, device.handle()) }
        }
    };
}

intercept! {
    ALLOCATE: c"vkAllocateMemory" (device: vk::Device, info: *const c_void, host: *const c_void, out: *mut c_void);
    BEGIN: c"vkBeginCommandBuffer" (commands: vk::CommandBuffer, info: *const c_void);
    END: c"vkEndCommandBuffer" (commands: vk::CommandBuffer);
    SUBMIT: c"vkQueueSubmit" (queue: vk::Queue, count: u32, batches: *const c_void, fence: vk::Fence);
    COUNTER: c"vkGetSemaphoreCounterValue" (device: vk::Device, semaphore: vk::Semaphore, out: *mut u64);
}

/// Runs a test by itself, on a new device with one buffer.
pub(crate) fn alone(test: impl FnOnce(&'static Device, &Buffer)) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = lock(&TURN);
    let device = devices("minimal".parse().unwrap())[0];
    test(device, &device.create_buffer(256, Memory::Device).unwrap());
}

fn fill(device: &'static Device, buffer: &Buffer, byte: u8) -> Result<Ticket> {
    let fill = Command::Fill { to: Place::buffer(buffer, 0), extent: [256, 1, 1], pattern: &[byte] };
    // SAFETY: there is no host memory.
    unsafe { device.submit(&fill, false) }
}

fn first_byte(device: &'static Device, buffer: &Buffer) -> Result<u8> {
    let mut byte = 0;
    let copy =
        Command::Copy { from: Place::buffer(buffer, 0), to: Place::host(&raw mut byte), extent: [1; 3] };
    // SAFETY: `byte` outlives the wait.
    unsafe { device.submit(&copy, false) }?.wait()?;
    Ok(byte)
}

#[test]
fn the_device_goes_on_after_running_out_of_memory() {
    alone(|device, buffer| {
        BEGIN.arm(1, vk::Result::ERROR_OUT_OF_HOST_MEMORY);
        assert_eq!(fill(device, buffer, 1).err(), Some(Error::OutOfHostMemory));
        SUBMIT.arm(1, vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        fill(device, buffer, 2).unwrap();

        ALLOCATE.arm(u32::MAX, vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        assert_eq!(device.create_buffer(100 << 20, Memory::Device).err(), Some(Error::OutOfDeviceMemory));
        ALLOCATE.arm(1, vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        device.create_buffer(100 << 20, Memory::Device).unwrap();
        assert_eq!(first_byte(device, buffer), Ok(2));
    });
}

#[test]
fn losing_the_device_fails_waiters_callbacks_and_later_commands() {
    for fault in [&END, &SUBMIT, &COUNTER] {
        alone(|device, buffer| {
            let done = fill(device, buffer, 1).unwrap();
            done.wait().unwrap();
            // Holding this keeps the next command from being retired before the fault is armed.
            let gpu = device.gpu().unwrap();
            let retiring = lock(&gpu.stream.retiring);
            let pending = fill(device, buffer, 2).unwrap();
            let (sender, receiver) = mpsc::channel();
            pending.notify(move |outcome| sender.send(outcome).unwrap()).unwrap();
            fault.arm(1, vk::Result::ERROR_DEVICE_LOST);
            while fill(device, buffer, 3).and_then(|_| device.flush()).is_ok() {}
            drop(retiring);

            assert_eq!(receiver.recv_timeout(Duration::from_secs(60)), Ok(Err(Error::DeviceLost)));
            assert_eq!(pending.wait(), Err(Error::DeviceLost));
            assert_eq!(pending.poll(), Err(Error::DeviceLost));
            assert_eq!(first_byte(device, buffer), Err(Error::DeviceLost));
            assert_eq!(done.wait(), Ok(()));
        });
    }
}
