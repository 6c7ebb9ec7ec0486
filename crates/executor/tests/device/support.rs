//! Devices, shaders and shorthands for the tests.

use std::{
    env, fs,
    io::Write,
    panic::{self, AssertUnwindSafe},
    path::PathBuf,
    process::{self, Stdio},
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
};

use clinker_executor::*;

/// The whole device; the same as a discrete GPU with low limits; and the least that is accepted.
pub struct Devices {
    pub native: &'static Device,
    pub discrete: &'static Device,
    pub minimal: &'static Device,
}

impl Devices {
    pub fn all(&self) -> [&'static Device; 3] {
        [self.native, self.discrete, self.minimal]
    }
}

/// Runs a test by itself, and fails it if the validation layer has complained.
pub fn validated(test: impl FnOnce(&Devices)) {
    static TURN: Mutex<()> = Mutex::new(());
    static DEVICES: OnceLock<Devices> = OnceLock::new();
    let _turn: MutexGuard<'_, ()> = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let log = env::temp_dir().join(format!("clinker-validation-{}.log", process::id()));
    let devices = DEVICES.get_or_init(|| start(log.clone()));
    let complaints = || VALIDATION_LOG.get().map_or(0, |file| file.metadata().unwrap().len());
    let before = complaints();
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| test(devices)));
    if complaints() > before {
        let text = std::io::read_to_string(VALIDATION_LOG.get().unwrap()).unwrap();
        panic!("the validation layer complained:\n{text:.4000}");
    }
    outcome.unwrap_or_else(|failure| panic::resume_unwind(failure));
}

static VALIDATION_LOG: OnceLock<fs::File> = OnceLock::new();

fn start(log: PathBuf) -> Devices {
    // SAFETY: other tests are waiting for their turn, and Vulkan has started no thread yet.
    unsafe {
        env::set_var("VK_LOADER_LAYERS_ENABLE", "VK_LAYER_KHRONOS_validation");
        env::set_var("VK_KHRONOS_VALIDATION_VALIDATE_SYNC", "true");
        env::set_var("VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "true");
        // With NVIDIA's driver this comes at start-up, about a video function that Clinker never asks for.
        env::set_var("VK_KHRONOS_VALIDATION_MESSAGE_ID_FILTER", "WARNING-vkGetDeviceProcAddr-device");
        env::set_var("VK_KHRONOS_VALIDATION_LOG_FILENAME", &log);
    }
    let best =
        |mask: &str| *devices(mask.parse().unwrap()).first().expect("there is no usable Vulkan device");
    let devices = Devices { native: best(""), discrete: best("unified,limits"), minimal: best("minimal") };
    match fs::File::open(&log) {
        Ok(file) => {
            VALIDATION_LOG.set(file).unwrap();
            fs::remove_file(log).unwrap();
        }
        Err(_) => eprintln!("the Vulkan validation layer is not installed, so only results are checked"),
    }
    devices
}

pub fn assemble(source: &str) -> Vec<u32> {
    let mut assembler = process::Command::new("spirv-as")
        .args(["--target-env", "vulkan1.2", "-o", "-", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("spirv-as, from spirv-tools, is needed");
    assembler.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let output = assembler.wait_with_output().unwrap();
    assert!(output.status.success());
    output.stdout.chunks(4).map(bytemuck::pod_read_unaligned).collect()
}

pub fn pipeline(device: &'static Device, desc: PipelineDesc<'_>) -> Pipeline {
    // SAFETY: the tests' shaders are valid, and the layer checks them against their descriptions.
    unsafe { device.create_pipeline(&desc) }.unwrap()
}

/// Host memory in the command must outlive its ticket.
pub fn submit(device: &'static Device, command: Command<'_>) -> Ticket {
    // SAFETY: each test keeps its host memory until it has waited, and declares what it launches.
    unsafe { device.submit(&command, false) }.unwrap()
}

pub fn row(size: usize) -> [u64; 3] {
    [size as u64, 1, 1]
}

pub fn write(device: &'static Device, to: Place<'_>, extent: [u64; 3], bytes: &[u8]) {
    let from = Place::Host { pointer: bytes.as_ptr().cast_mut(), pitch: [extent[0], extent[0] * extent[1]] };
    assert!(!submit(device, Command::Copy { from, to, extent }).borrows_host_memory());
}

pub fn read(device: &'static Device, from: Place<'_>, extent: [u64; 3]) -> Vec<u8> {
    read_after(device, None, from, extent)
}

pub fn read_after(
    device: &'static Device,
    after: Option<Frontier>,
    from: Place<'_>,
    extent: [u64; 3],
) -> Vec<u8> {
    let mut bytes = vec![0; extent.iter().product::<u64>() as usize];
    let to = Place::Host { pointer: bytes.as_mut_ptr(), pitch: [extent[0], extent[0] * extent[1]] };
    // SAFETY: `bytes` outlives the wait.
    unsafe {
        device.submit_with(
            &Command::Copy { from, to, extent },
            Options { after, awaited: true, ..Options::default() },
        )
    }
    .unwrap()
    .wait()
    .unwrap();
    bytes
}

pub fn read_word(device: &'static Device, buffer: &Buffer, offset: u64) -> u32 {
    bytemuck::pod_read_unaligned(&read(device, Place::buffer(buffer, offset), row(4)))
}

pub fn zeroed(device: &'static Device, size: u64, memory: Memory) -> Buffer {
    let buffer = device.create_buffer(size, memory).unwrap();
    submit(device, Command::Fill { to: Place::buffer(&buffer, 0), extent: [size, 1, 1], pattern: &[0] });
    buffer
}

/// `dest[i] = dest[i] * 3 + source[i] + addend`, on words.
pub struct Mix {
    device: &'static Device,
    pushed: Pipeline,
    overflowing: Pipeline,
}

/// How a [`Mix`] is launched.
#[derive(Clone, Copy, Default)]
pub struct How {
    /// Pass the addend beyond the push constants.
    pub overflow: bool,
    /// Declare no ranges.
    pub unnamed: bool,
    pub timed: bool,
    pub after: Option<Frontier>,
}

impl Mix {
    const GROUP: u32 = 64;

    pub fn desc(spirv: &[u32]) -> PipelineDesc<'_> {
        PipelineDesc {
            spirv,
            constants: &[Mix::GROUP],
            push_bytes: 32,
            group_items: Mix::GROUP,
            is_sliceable: true,
            ..Default::default()
        }
    }

    pub fn spirv() -> Vec<u32> {
        assemble(include_str!("shaders/mix.spvasm"))
    }

    pub fn new(device: &'static Device) -> Mix {
        Mix::cached(device, None)
    }

    pub fn cached(device: &'static Device, cache: Option<&PipelineCache>) -> Mix {
        let spirv = Mix::spirv();
        let desc = PipelineDesc { cache, ..Mix::desc(&spirv) };
        let overflowing = pipeline(device, PipelineDesc { overflow_address_at: Some(16), ..desc });
        Mix { device, pushed: pipeline(device, desc), overflowing }
    }

    pub fn launch(
        &self,
        dest: (&Buffer, u64),
        source: (&Buffer, u64),
        words: u32,
        addend: u32,
        how: How,
    ) -> Ticket {
        let (pushed, beyond) = if how.overflow { (0, addend) } else { (addend, 0) };
        let counts = u64::from(words) | u64::from(pushed) << 32;
        let arguments = [dest.0.address() + dest.1, source.0.address() + source.1, 0, counts, beyond.into()];
        let dispatch = Dispatch {
            pipeline: if how.overflow { &self.overflowing } else { &self.pushed },
            arguments: bytemuck::bytes_of(&arguments),
            groups: [words.div_ceil(Mix::GROUP), 1, 1],
        };
        let buffers =
            [(dest, Access::READ_WRITE), (source, Access::READ)].map(|((buffer, offset), access)| {
                let access = if how.unnamed { Access::NONE } else { access };
                BufferUse { buffer, offset, size: 4 * u64::from(words), access }
            });
        let other_memory = if how.unnamed { Access::READ_WRITE } else { Access::NONE };
        let launch = Launch { dispatches: &[dispatch], buffers: &buffers, images: &[], other_memory };
        let options = Options { timed: how.timed, after: how.after, ..Options::default() };
        // SAFETY: the shader touches what is declared.
        unsafe { self.device.submit_with(&Command::Launch(launch), options) }.unwrap()
    }

    /// What the first word of a zeroed buffer becomes after this many launches that add one.
    pub fn after(launches: u32) -> u32 {
        (0..launches).fold(0u32, |word, _| word.wrapping_mul(3).wrapping_add(1))
    }
}

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        self.next() % limit
    }

    /// From one to `limit`, with every order of magnitude as likely.
    pub fn size(&mut self, limit: u64) -> u64 {
        let bits = self.below(u64::from(limit.ilog2()) + 2);
        1 + self.below(limit.min(1 << bits))
    }

    pub fn bytes(&mut self, count: u64) -> Vec<u8> {
        let words: Vec<u64> = (0..count.div_ceil(8)).map(|_| self.next()).collect();
        bytemuck::cast_slice(&words)[..count as usize].to_vec()
    }
}
