//! Random command sequences against a model that runs them one at a time.
//!
//! Each command belongs to one of a few chains and is told to follow only that, so the executor must find every
//! conflict between chains by itself.

use clinker_executor::*;

use crate::support::*;

const BYTES: u64 = 3 << 19;
const WIDTH: u32 = 512;

/// Something that commands can name. All have `BYTES` bytes.
enum Store {
    Buffer(Buffer),
    /// A host buffer that is named by its address.
    Pinned(Buffer),
    /// The memory is reached only through the pointer.
    Plain(#[allow(dead_code)] Vec<u8>, *mut u8),
    /// Of four-byte pixels, with this size.
    Image(Image, [u32; 3]),
}

/// A box in one store, as the executor and as the model see it.
#[derive(Debug)]
struct Spot {
    store: usize,
    offset: u64,
    pitch: [u64; 2],
    origin: [u32; 3],
}

impl Spot {
    fn rows(&self, extent: [u64; 3]) -> impl Iterator<Item = std::ops::Range<usize>> + use<> {
        let (offset, pitch) = (self.offset, self.pitch);
        (0..extent[1] * extent[2]).map(move |line| {
            let start = offset + line % extent[1] * pitch[0] + line / extent[1] * pitch[1];
            start as usize..(start + extent[0]) as usize
        })
    }
}

struct World {
    device: &'static Device,
    mix: Mix,
    random: Random,
    stores: Vec<Store>,
    model: Vec<Vec<u8>>,
    chains: Vec<Frontier>,
    /// The commands that have used plain host memory, which the executor does not order.
    on_host: Frontier,
    /// Unfinished commands, each with what it was told to follow.
    tickets: Vec<(Ticket, Frontier)>,
    /// The commands that went to a stream other than the first.
    spread: u32,
    /// The commands since the last check. A race may never come again, so a failure shows them.
    history: Vec<String>,
}

const BUFFERS: u64 = 8;
/// The first of them are in the device's memory, and the others are pinned.
const ON_DEVICE: u64 = 6;

impl World {
    fn new(device: &'static Device, seed: u64, chains: usize) -> World {
        let buffer = |memory| device.create_buffer(BYTES, memory).unwrap();
        let plain = || {
            let mut bytes = vec![0; BYTES as usize];
            let pointer = bytes.as_mut_ptr();
            Store::Plain(bytes, pointer)
        };
        let image = |shape, size| {
            let format = Format::Rgba(Channel::Uint8);
            let desc = ImageDesc { shape, format, size, swizzle: Swizzle::IDENTITY, buffer: None };
            Store::Image(device.create_image(&desc).unwrap(), size)
        };
        let rows = BYTES as u32 / 4 / WIDTH;
        let buffers = (0..BUFFERS).map(|index| match index {
            ..ON_DEVICE => Store::Buffer(buffer(Memory::Device)),
            _ => Store::Pinned(buffer(Memory::Host)),
        });
        let stores: Vec<_> = buffers
            .chain([
                plain(),
                plain(),
                image(Shape::D2, [WIDTH, rows, 1]),
                image(Shape::D1Array, [WIDTH, rows, 1]),
                image(Shape::D2Array, [WIDTH, rows / 16, 16]),
                image(Shape::D3, [WIDTH, rows / 16, 16]),
            ])
            .collect();
        let model = vec![Vec::new(); stores.len()];
        let mut world = World {
            device,
            mix: Mix::new(device),
            random: Random(seed),
            stores,
            model,
            chains: vec![Frontier::default(); chains],
            on_host: Frontier::default(),
            tickets: Vec::new(),
            spread: 0,
            history: Vec::new(),
        };
        (0..world.stores.len()).for_each(|store| world.randomise(store));
        world
    }

    fn is_plain(&self, stores: &[usize]) -> bool {
        stores.iter().any(|&store| matches!(self.stores[store], Store::Plain(..)))
    }

    /// Has `submit` add a command on some stores to a chain, given what it follows.
    fn in_a_chain(&mut self, stores: &[usize], submit: impl FnOnce(&World, Frontier) -> Ticket) {
        let [chain, other] = [(); 2].map(|()| self.random.below(self.chains.len() as u64) as usize);
        let mut after = self.chains[chain];
        if self.random.below(20) == 0 {
            after.add(self.chains[other]);
        }
        if self.is_plain(stores) {
            after.add(self.on_host);
        }
        let ticket = submit(self, after);
        self.chains[chain].add(ticket.frontier());
        if self.is_plain(stores) {
            self.on_host.add(ticket.frontier());
        }
        self.spread += u32::from(ticket.frontier()[1] != 0);
        self.tickets.push((ticket, after));
        for (_, followed) in self.tickets.extract_if(.., |(ticket, _)| ticket.is_retired()) {
            assert!(self.device.is_retired(followed), "a command overtook what it follows");
        }
    }

    fn submit(&self, command: Command<'_>, after: Frontier) -> Ticket {
        let low_priority = self.chains.len() > 1 && self.history.len().is_multiple_of(8);
        let options = Options { after: Some(after), low_priority, ..Options::default() };
        // SAFETY: the stores last until the world has waited, and the caller has ordered plain host memory.
        unsafe { self.device.submit_with(&command, options) }.unwrap()
    }

    fn whole(&self, store: usize) -> (Place<'_>, [u64; 3]) {
        let extent = match self.stores[store] {
            Store::Image(_, [x, y, z]) => [4 * x, y, z].map(u64::from),
            _ => [BYTES, 1, 1],
        };
        (self.place(&Spot { store, offset: 0, pitch: [0; 2], origin: [0; 3] }), extent)
    }

    fn randomise(&mut self, store: usize) {
        self.history.push(format!("write all of {store}"));
        self.model[store] = self.random.bytes(BYTES);
        let (to, extent) = self.whole(store);
        let from = Place::Host {
            pointer: self.model[store].as_ptr().cast_mut(),
            pitch: [extent[0], extent[0] * extent[1]],
        };
        self.on_host.add(submit(self.device, Command::Copy { from, to, extent }).frontier());
    }

    fn place(&self, spot: &Spot) -> Place<'_> {
        let host = |base: *mut u8| Place::Host {
            pointer: base.wrapping_add(spot.offset as usize),
            pitch: spot.pitch,
        };
        match &self.stores[spot.store] {
            Store::Buffer(buffer) => Place::Buffer { buffer, offset: spot.offset, pitch: spot.pitch },
            Store::Pinned(buffer) => host(buffer.host_pointer().unwrap().as_ptr()),
            Store::Plain(_, pointer) => host(*pointer),
            Store::Image(image, _) => Place::Image { image, origin: spot.origin },
        }
    }

    /// An extent that fits these stores, with rows that are multiples of `unit`.
    fn extent(&mut self, stores: [usize; 2], unit: u64) -> [u64; 3] {
        let (mut limit, mut unit) = ([1500, 100, 4], unit);
        if self.random.below(2) == 0 {
            limit = [BYTES, 1, 1];
        }
        for store in stores {
            if let Store::Image(_, [x, y, z]) = self.stores[store] {
                limit = [limit[0].min(4 * u64::from(x)), limit[1].min(y.into()), limit[2].min(z.into())];
                unit = 4;
            }
        }
        [unit * self.random.size(limit[0] / unit), self.random.size(limit[1]), self.random.size(limit[2])]
    }

    fn spot(&mut self, store: usize, extent: [u64; 3]) -> Spot {
        if let Store::Image(_, size) = self.stores[store] {
            let pixels = [extent[0] / 4, extent[1], extent[2]];
            let at = [0, 1, 2].map(|axis| self.random.below(u64::from(size[axis]) - pixels[axis] + 1));
            let pitch = [4 * u64::from(size[0]), 4 * u64::from(size[0] * size[1])];
            let offset = 4 * at[0] + at[1] * pitch[0] + at[2] * pitch[1];
            return Spot { store, offset, pitch, origin: at.map(|at| at as u32) };
        }
        let align = 1 << (2 * self.random.below(3));
        let row = extent[0] + align * self.random.below(3);
        let pitch = [row, row * extent[1] + align * self.random.below(2)];
        let span = extent[0] + (extent[1] - 1) * pitch[0] + (extent[2] - 1) * pitch[1];
        // Mostly near the start, so that commands collide.
        let offset = (self.random.size(BYTES - span + 1) - 1) / align * align;
        Spot { store, offset, pitch, origin: [0; 3] }
    }

    fn any_store(&mut self) -> usize {
        let among = if self.random.below(2) == 0 { BUFFERS } else { self.stores.len() as u64 };
        self.random.below(among) as usize
    }

    fn copy(&mut self) {
        let stores = [self.any_store(), self.any_store()];
        let extent = self.extent(stores, 1);
        let [from, to] = stores.map(|store| self.spot(store, extent));
        let end = |spot: &Spot| spot.rows(extent).last().unwrap().end as u64;
        if from.store == to.store && from.offset < end(&to) && to.offset < end(&from) {
            return;
        }
        self.copy_box(&from, &to, extent);
    }

    /// A copy that is large and regular enough for a shader to take it across the bus.
    fn cross(&mut self) {
        let mut stores = [self.random.below(ON_DEVICE), ON_DEVICE + self.random.below(BUFFERS - ON_DEVICE)];
        stores.rotate_left(self.random.below(2) as usize);
        let bytes = (1 << 20) + 16 * self.random.below(1 << 10);
        let [from, to] = stores.map(|store| {
            let offset = 16 * self.random.below((BYTES - bytes) / 16);
            Spot { store: store as usize, offset, pitch: [0; 2], origin: [0; 3] }
        });
        self.copy_box(&from, &to, [bytes, 1, 1]);
    }

    fn copy_box(&mut self, from: &Spot, to: &Spot, extent: [u64; 3]) {
        self.history.push(format!("copy {extent:?} from {from:?} to {to:?}"));
        self.in_a_chain(&[from.store, to.store], |world, after| {
            world.submit(Command::Copy { from: world.place(from), to: world.place(to), extent }, after)
        });
        for (source, dest) in from.rows(extent).zip(to.rows(extent)) {
            let bytes = self.model[from.store][source].to_vec();
            self.model[to.store][dest].copy_from_slice(&bytes);
        }
    }

    fn fill(&mut self) {
        let store = self.any_store();
        let size = match (&self.stores[store], self.random.below(4)) {
            (Store::Image(..), _) => 4,
            (_, 0) => 1 + self.random.below(128),
            _ => 1 << self.random.below(8),
        };
        let pattern = self.random.bytes(size);
        let extent = self.extent([store; 2], size);
        let to = self.spot(store, extent);
        self.history.push(format!("fill {extent:?} of {to:?} with {size} bytes"));
        self.in_a_chain(&[store], |world, after| {
            world.submit(Command::Fill { to: world.place(&to), extent, pattern: &pattern }, after)
        });
        for row in to.rows(extent) {
            self.model[store][row]
                .chunks_mut(pattern.len())
                .for_each(|bytes| bytes.copy_from_slice(&pattern));
        }
    }

    fn launch(&mut self) {
        let words = self.random.size(BYTES / 4);
        let [dest, source] = [(); 2].map(|()| {
            (self.random.below(BUFFERS) as usize, 4 * (self.random.size(BYTES / 4 - words + 1) - 1))
        });
        if dest.0 == source.0 && (1..4 * words).contains(&dest.1.abs_diff(source.1)) {
            return;
        }
        let addend = self.random.below(1 << 32) as u32;
        let [overflow, unnamed, timed] = [(); 3].map(|()| self.random.below(12) == 0);
        self.history.push(format!("mix {words} of {source:?} into {dest:?}: {overflow} {unnamed} {timed}"));
        self.in_a_chain(&[], |world, after| {
            let [on_dest, on_source] = [dest, source].map(|(store, offset)| match &world.stores[store] {
                Store::Buffer(buffer) | Store::Pinned(buffer) => (buffer, offset),
                _ => unreachable!(),
            });
            world.mix.launch(
                on_dest,
                on_source,
                words as u32,
                addend,
                How { overflow, unnamed, timed, after: Some(after) },
            )
        });
        for index in 0..words {
            let word =
                |(_, offset): (usize, u64)| (offset + 4 * index) as usize..(offset + 4 * index + 4) as usize;
            let [old, input] = [dest, source]
                .map(|side| bytemuck::pod_read_unaligned::<u32>(&self.model[side.0][word(side)]));
            let new = old.wrapping_mul(3).wrapping_add(input).wrapping_add(addend);
            self.model[dest.0][word(dest)].copy_from_slice(&new.to_ne_bytes());
        }
    }

    /// Releases a buffer that commands may still be using, and makes another in its place.
    fn replace(&mut self) {
        let store = self.random.below(ON_DEVICE) as usize;
        self.stores[store] = Store::Plain(Vec::new(), std::ptr::null_mut());
        self.stores[store] = Store::Buffer(self.device.create_buffer(BYTES, Memory::Device).unwrap());
        self.randomise(store);
    }

    /// A blocking read, often of a few bytes.
    fn peek(&mut self) {
        let store = self.any_store();
        let extent = self.extent([store; 2], 1);
        let from = self.spot(store, extent);
        let after = if self.is_plain(&[store]) { self.on_host } else { Frontier::default() };
        let expected = from.rows(extent).flat_map(|row| &self.model[store][row]);
        let actual = read_after(self.device, Some(after), self.place(&from), extent);
        self.history.push(format!("read {extent:?} of {from:?}"));
        assert!(actual.iter().eq(expected), "the last read is wrong:\n{}", self.history.join("\n"));
    }

    fn check(&mut self, seed: u64) {
        let mut faults = Vec::new();
        for (store, expected) in self.model.iter().enumerate() {
            let (from, extent) = self.whole(store);
            let actual = read(self.device, from, extent);
            if actual != *expected {
                let wrong: Vec<_> = (0..actual.len()).filter(|&at| actual[at] != expected[at]).collect();
                let (count, first, last) = (wrong.len(), wrong[0], wrong[wrong.len() - 1]);
                faults.push(format!("{count} bytes of store {store}, from {first} to {last}"));
            }
        }
        assert!(faults.is_empty(), "seed {seed} has wrong {faults:?} after:\n{}", self.history.join("\n"));
        self.history.clear();
    }
}

/// Returns how many commands left the first stream.
fn run(device: &'static Device, seed: u64, chains: usize) -> u32 {
    let mut world = World::new(device, seed, chains);
    for step in 1..=1500 {
        match world.random.below(100) {
            0..35 => world.copy(),
            35..45 => world.cross(),
            45..60 => world.fill(),
            60..95 => world.launch(),
            95..97 => world.peek(),
            97 => world.replace(),
            98 => device.flush().unwrap(),
            _ => {
                world.in_a_chain(&[], |world, after| world.submit(Command::Marker, after));
                device.wait(world.chains[0]).unwrap();
            }
        }
        if step % 100 == 0 {
            world.check(seed);
        }
    }
    world.spread
}

/// `CLINKER_MODEL_SEEDS` says how many sequences to run.
fn seeds(first: u64) -> impl Iterator<Item = u64> {
    (first..).take(std::env::var("CLINKER_MODEL_SEEDS").map_or(3, |count| count.parse().unwrap()))
}

#[test]
fn random_commands_agree_with_a_serial_model() {
    validated(|devices| {
        seeds(1).zip(devices.all().iter().cycle()).for_each(|(seed, device)| _ = run(device, seed, 1))
    });
}

#[test]
fn chains_that_run_side_by_side_agree_with_it() {
    validated(|devices| {
        for (seed, device) in seeds(1_000_001).zip(devices.all().iter().cycle()) {
            let spread = run(device, seed, 2 + seed as usize % 7);
            assert_eq!(spread != 0, device.properties().streams > 1);
        }
    });
}

#[test]
fn threads_that_share_a_device_each_agree_with_their_model() {
    validated(|devices| {
        std::thread::scope(|scope| {
            for seed in 10..14 {
                scope.spawn(move || run(devices.discrete, seed, 1 + seed as usize % 4));
            }
        });
    });
}
