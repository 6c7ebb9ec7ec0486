//! Random command sequences against a model that runs them one at a time.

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
}

const BUFFERS: u64 = 4;

impl World {
    fn new(device: &'static Device, seed: u64) -> World {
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
        let stores = vec![
            Store::Buffer(buffer(Memory::Device)),
            Store::Buffer(buffer(Memory::Device)),
            Store::Buffer(buffer(Memory::Device)),
            Store::Pinned(buffer(Memory::Host)),
            plain(),
            plain(),
            image(Shape::D2, [WIDTH, rows, 1]),
            image(Shape::D1Array, [WIDTH, rows, 1]),
            image(Shape::D2Array, [WIDTH, rows / 16, 16]),
            image(Shape::D3, [WIDTH, rows / 16, 16]),
        ];
        let model = vec![Vec::new(); stores.len()];
        let mut world = World { device, mix: Mix::new(device), random: Random(seed), stores, model };
        (0..world.stores.len()).for_each(|store| world.randomise(store));
        world
    }

    fn whole(&self, store: usize) -> (Place<'_>, [u64; 3]) {
        let extent = match self.stores[store] {
            Store::Image(_, [x, y, z]) => [4 * x, y, z].map(u64::from),
            _ => [BYTES, 1, 1],
        };
        (self.place(&Spot { store, offset: 0, pitch: [0; 2], origin: [0; 3] }), extent)
    }

    fn randomise(&mut self, store: usize) {
        self.model[store] = self.random.bytes(BYTES);
        let (to, extent) = self.whole(store);
        let from = Place::Host {
            pointer: self.model[store].as_ptr().cast_mut(),
            pitch: [extent[0], extent[0] * extent[1]],
        };
        submit(self.device, Command::Copy { from, to, extent });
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
        submit(self.device, Command::Copy { from: self.place(&from), to: self.place(&to), extent });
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
        submit(self.device, Command::Fill { to: self.place(&to), extent, pattern: &pattern });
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
        let [overflow, unnamed, timed] = [(); 3].map(|()| self.random.below(5) == 0);
        let [on_dest, on_source] = [dest, source].map(|(store, offset)| match &self.stores[store] {
            Store::Buffer(buffer) | Store::Pinned(buffer) => (buffer, offset),
            _ => unreachable!(),
        });
        self.mix.launch(on_dest, on_source, words as u32, addend, How { overflow, unnamed, timed });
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
        let store = self.random.below(3) as usize;
        self.stores[store] = Store::Plain(Vec::new(), std::ptr::null_mut());
        self.stores[store] = Store::Buffer(self.device.create_buffer(BYTES, Memory::Device).unwrap());
        self.randomise(store);
    }

    /// A blocking read, often of a few bytes.
    fn peek(&mut self) {
        let store = self.any_store();
        let extent = self.extent([store; 2], 1);
        let from = self.spot(store, extent);
        let expected = from.rows(extent).flat_map(|row| &self.model[store][row]);
        assert!(
            read(self.device, self.place(&from), extent).iter().eq(expected),
            "store {store}, {extent:?}"
        );
    }

    fn check(&self, seed: u64) {
        for (store, expected) in self.model.iter().enumerate() {
            let (from, extent) = self.whole(store);
            let actual = read(self.device, from, extent);
            let wrong = (actual != *expected).then(|| actual.iter().zip(expected).position(|(a, b)| a != b));
            assert_eq!(wrong, None, "seed {seed}: the first wrong byte of store {store}");
        }
    }
}

fn run(device: &'static Device, seed: u64) {
    let mut world = World::new(device, seed);
    for step in 1..=1500 {
        match world.random.below(100) {
            0..45 => world.copy(),
            45..60 => world.fill(),
            60..95 => world.launch(),
            95..97 => world.peek(),
            97 => world.replace(),
            98 => device.flush().unwrap(),
            _ => submit(device, Command::Marker).wait().unwrap(),
        }
        if step % 100 == 0 {
            world.check(seed);
        }
    }
}

#[test]
fn random_commands_agree_with_a_serial_model() {
    validated(|devices| (1..).zip(devices.all()).for_each(|(seed, device)| run(device, seed)));
}

#[test]
fn threads_that_share_a_device_each_agree_with_their_model() {
    validated(|devices| {
        std::thread::scope(|scope| {
            for seed in 10..14 {
                scope.spawn(move || run(devices.discrete, seed));
            }
        });
    });
}
