//! Seeded random commands against a model that runs them one at a time.
//!
//! Buffers, overlapping sub-buffers, host pointers and shared virtual memory are reached through three queues, by kernels
//! whose arguments may alias and whose `const` means nothing. Each command follows the one before, by the
//! queue's order or by an event, so any overlap that Clinker allows must be invisible. Several such sequences have
//! nothing to do with each other, and so can run side by side.

use std::{
    ffi::c_void,
    ops::Range,
    ptr::{null, null_mut},
    slice,
};

use clinker_client::{Event, Kernel, Memory, Queue, Session, call, checked, sys::*};
use fastrand::Rng;

use crate::raw::{self, data, room};

const WORDS: usize = 40 << 10;
/// A sub-buffer starts at a multiple of this many words.
const ALIGNMENT: usize = 32;
/// The store that is shared virtual memory, on a device that has any.
const SHARED: usize = 4;
const PAGE_BYTES: usize = 4096;

const SOURCE: &str = "
    #define KERNEL(name, type, target) \\
        kernel void name(type a, global const uint *b, uint to, uint from, uint addend) { \\
            global uint *word = (target) + to + get_global_id(0); \\
            *word = *word * 3 + b[from + get_global_id(0)] + addend; \\
        }
    KERNEL(plain, global uint *, a)
    KERNEL(without_const, global const uint *, (global uint *)a)
    KERNEL(through_integer, global const uint *, (global uint *)((ulong)a + 4 * (addend & 1)) - (addend & 1))
    KERNEL(either, global uint *, addend & 1 ? (global uint *)b : a)
    KERNEL(through_memory, global const ulong *, (global uint *)*a)";
const KERNELS: [&str; 5] = ["plain", "without_const", "through_integer", "either", "through_memory"];

/// A buffer or sub-buffer, and the words of a store that it stands for.
struct View {
    memory: Memory,
    store: usize,
    words: Range<usize>,
}

/// Some words of a view.
#[derive(Clone, Copy)]
struct Spot {
    view: usize,
    offset: usize,
    count: usize,
}

#[derive(Clone, Copy)]
struct Launch {
    kernel: usize,
    to: Spot,
    from: Spot,
    addend: u32,
}

/// The host memory of a read, and what it must hold once the event at this index is complete.
struct Read {
    event: usize,
    got: Vec<u32>,
    wanted: Vec<u32>,
}

/// The last three arguments of an enqueue call.
type Tail = (cl_uint, *const cl_event, *mut cl_event);

struct World<'a> {
    cl: &'a Session,
    seed: u64,
    random: Rng,
    kernels: Vec<Kernel>,
    /// In order; in order and profiled; out of order and profiled.
    queues: [Queue; 3],
    queue: usize,
    views: Vec<View>,
    model: Vec<Vec<u32>>,
    /// The shared store, and an allocation that holds its address. Null without shared virtual memory.
    shared: *mut u32,
    table: *mut c_void,
    is_fine: bool,
    /// The next command must wait for the last event, since its queue will not see to that.
    must_wait: bool,
    gate: Option<Event>,
    /// These are since everything was last finished. Each event says whether it is profiled.
    events: Vec<(Event, bool)>,
    reads: Vec<Read>,
    sources: Vec<Vec<u32>>,
    /// Holds the store that is the application's own memory. It is dropped after the views.
    host: Vec<u8>,
}

/// Enqueues the next command, and asks for its event if `$wants_event`.
macro_rules! next {
    ($world:ident, $wants_event:expr, $name:ident($($arg:expr),*)) => {{
        let library = $world.cl.library;
        $world.enqueue($wants_event, |queue, (count, list, event)| {
            // SAFETY: every range is within its memory, and the world keeps host memory until it has finished.
            unsafe { checked!(library, $name(queue, $($arg,)* count, list, event)) }.unwrap()
        })
    }};
}

impl World<'_> {
    fn new(cl: &Session, seed: u64) -> World<'_> {
        let program = cl.context.build(SOURCE, "").unwrap();
        let profiled = CL_QUEUE_PROFILING_ENABLE;
        let flags = [0, profiled, profiled | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE];
        let is_fine = cl.device.info(CL_DEVICE_SVM_CAPABILITIES).unwrap().value::<u64>()
            & CL_DEVICE_SVM_FINE_GRAIN_BUFFER
            != 0
            && seed.is_multiple_of(2);
        let grain = if is_fine { CL_MEM_SVM_FINE_GRAIN_BUFFER } else { 0 };
        // SAFETY: the context is live.
        let [shared, table] = [4 * WORDS, 8]
            .map(|size| unsafe { call!(cl.library, clSVMAlloc(cl.context.raw(), grain, size, 0)) });
        let mut world = World {
            cl,
            seed,
            random: Rng::with_seed(seed),
            kernels: KERNELS.map(|name| program.kernel(name).unwrap()).into(),
            queues: flags.map(|flags| cl.context.queue(cl.device, flags).unwrap()),
            queue: 0,
            views: Vec::new(),
            model: Vec::new(),
            shared: shared.cast(),
            table,
            is_fine,
            must_wait: false,
            gate: None,
            events: Vec::new(),
            reads: Vec::new(),
            sources: Vec::new(),
            host: vec![0; 4 * WORDS + PAGE_BYTES],
        };
        for flags in [0, 0, CL_MEM_ALLOC_HOST_PTR] {
            world.add_store(cl.context.buffer_with_flags(flags, 4 * WORDS).unwrap());
        }
        let page = world.host.as_ptr().align_offset(PAGE_BYTES);
        let host = room(&mut world.host[page..]);
        // SAFETY: the memory is large enough, and the world touches it only through the buffer.
        world.add_store(unsafe { raw::buffer(&cl.context, CL_MEM_USE_HOST_PTR, 4 * WORDS, host) }.unwrap());
        if !shared.is_null() {
            // SAFETY: the allocations are large enough, and last as long as the world.
            unsafe {
                world.add_store(raw::buffer(&cl.context, CL_MEM_USE_HOST_PTR, 4 * WORDS, shared).unwrap());
                checked!(
                    cl.library,
                    clEnqueueSVMMemcpy(
                        cl.queue.raw(),
                        CL_TRUE,
                        table,
                        data(&[shared]),
                        8,
                        0,
                        null(),
                        null_mut()
                    )
                )
                .unwrap();
                let (kernel, name) = (world.kernels[4].raw(), CL_KERNEL_EXEC_INFO_SVM_PTRS);
                checked!(cl.library, clSetKernelExecInfo(kernel, name, 8, data(&[shared]))).unwrap();
            }
        }
        for store in (0..world.model.len()).cycle().take(12) {
            let start = world.size(WORDS / 2) / ALIGNMENT * ALIGNMENT;
            let count = world.random.usize(ALIGNMENT..=WORDS - start);
            let memory = world.views[store].memory.sub_buffer(4 * start, 4 * count).unwrap();
            world.views.push(View { memory, store, words: start..start + count });
        }
        world
    }

    fn add_store(&mut self, memory: Memory) {
        let store = self.model.len();
        self.views.push(View { memory, store, words: 0..WORDS });
        self.model.push(vec![0; WORDS]);
        self.write(Spot { view: store, offset: 0, count: WORDS });
    }

    /// From one to `most`, and as often small as large.
    fn size(&mut self, most: usize) -> usize {
        let bits = self.random.u32(..=most.ilog2() + 1);
        self.random.usize(1..=most.min(1 << bits))
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.random.usize(..count) == 0
    }

    /// Spots of one size. Most are near the start of their views, so that commands collide.
    fn spots<const N: usize>(&mut self, views: [usize; N], most: usize) -> [Spot; N] {
        let count = self.size(views.iter().map(|&view| self.views[view].words.len()).fold(most, usize::min));
        views.map(|view| Spot {
            view,
            offset: self.size(self.views[view].words.len() - count + 1) - 1,
            count,
        })
    }

    fn any_spots<const N: usize>(&mut self, most: usize) -> [Spot; N] {
        let views = [(); N].map(|()| self.random.usize(..self.views.len()));
        self.spots(views, most)
    }

    fn place(&self, spot: Spot) -> (usize, Range<usize>) {
        let View { store, words, .. } = &self.views[spot.view];
        (*store, words.start + spot.offset..words.start + spot.offset + spot.count)
    }

    fn modelled(&mut self, spot: Spot) -> &mut [u32] {
        let (store, words) = self.place(spot);
        &mut self.model[store][words]
    }

    fn overlap(&self, one: Spot, other: Spot) -> bool {
        let [(store, words), (other_store, other_words)] = [one, other].map(|spot| self.place(spot));
        store == other_store && words.start < other_words.end && other_words.start < words.end
    }

    /// A spot's buffer, and its offset and size in bytes.
    fn in_buffer(&self, spot: Spot) -> (cl_mem, usize, usize) {
        (self.views[spot.view].memory.raw(), 4 * spot.offset, 4 * spot.count)
    }

    /// Half of the times that a spot is in shared memory, its address.
    fn by_address(&mut self, spot: Spot) -> Option<*mut c_void> {
        let (store, words) = self.place(spot);
        (store == SHARED && self.random.bool()).then(|| self.shared.wrapping_add(words.start).cast())
    }

    fn enqueue(&mut self, wants_event: bool, command: impl FnOnce(cl_command_queue, Tail)) {
        let is_out_of_order = self.queue == 2;
        let wants_event = wants_event || is_out_of_order || self.one_in(8);
        let after = self.events.last().filter(|_| self.must_wait).map(|(event, _)| event.raw());
        let mut event = null_mut();
        let list = after.as_ref().map_or(null(), std::ptr::from_ref);
        let result = if wants_event { &raw mut event } else { null_mut() };
        command(self.queues[self.queue].raw(), (after.is_some().into(), list, result));
        if wants_event {
            // SAFETY: the command has just made the event.
            self.events.push((unsafe { Event::from_raw(self.cl.library, event) }, self.queue != 0));
        }
        self.must_wait = is_out_of_order;
    }

    fn change_queue(&mut self) {
        next!(self, true, clEnqueueMarkerWithWaitList());
        (self.queue, self.must_wait) = ([0, 0, 0, 1, 2][self.random.usize(..5)], true);
    }

    /// Holds later commands back behind a user event.
    fn close_gate(&mut self) {
        self.open_gate();
        next!(self, true, clEnqueueMarkerWithWaitList());
        let (gate, (last, _)) = (self.cl.context.user_event().unwrap(), self.events.last().unwrap());
        let marker = self.queues[self.queue].marker(&[&gate, last]).unwrap();
        self.events.push((marker, self.queue != 0));
        self.gate = Some(gate);
    }

    fn open_gate(&mut self) {
        if let Some(gate) = self.gate.take() {
            gate.set_status(CL_COMPLETE).unwrap();
        }
    }

    /// Whether the next transfer blocks, in which case nothing may hold it back.
    fn blocking(&mut self) -> cl_bool {
        (self.gate.is_none() && self.one_in(3)).into()
    }

    fn write(&mut self, to: Spot) {
        let mut source: Vec<u32> = (0..to.count).map(|_| self.random.u32(..)).collect();
        self.modelled(to).copy_from_slice(&source);
        let ((buffer, offset, size), blocking) = (self.in_buffer(to), self.blocking());
        match self.by_address(to) {
            Some(address) => next!(self, false, clEnqueueSVMMemcpy(blocking, address, data(&source), size)),
            None => next!(self, false, clEnqueueWriteBuffer(buffer, blocking, offset, size, data(&source))),
        }
        if blocking == CL_TRUE {
            source.fill(0);
        }
        self.sources.push(source);
    }

    fn read(&mut self, from: Spot) {
        let (mut got, wanted) = (vec![0; from.count], self.modelled(from).to_vec());
        let ((buffer, offset, size), blocking, host) =
            (self.in_buffer(from), self.blocking(), room(&mut got));
        match self.by_address(from) {
            Some(address) => next!(self, true, clEnqueueSVMMemcpy(blocking, host, address, size)),
            None => next!(self, true, clEnqueueReadBuffer(buffer, blocking, offset, size, host)),
        }
        self.reads.push(Read { event: self.events.len() - 1, got, wanted });
        if blocking == CL_TRUE {
            self.check_through(self.events.len() - 1);
        }
    }

    fn fill(&mut self) {
        let ([to], word) = (self.any_spots(WORDS), self.random.u32(..));
        self.modelled(to).fill(word);
        let (buffer, offset, size) = self.in_buffer(to);
        match self.by_address(to) {
            Some(address) => next!(self, false, clEnqueueSVMMemFill(address, data(&[word]), 4, size)),
            None => next!(self, false, clEnqueueFillBuffer(buffer, data(&[word]), 4, offset, size)),
        }
    }

    fn copy(&mut self) {
        let [to, from] = self.any_spots(WORDS);
        if !self.overlap(to, from) {
            let words = self.modelled(from).to_vec();
            self.modelled(to).copy_from_slice(&words);
            let ((target, to, size), (source, from, _)) = (self.in_buffer(to), self.in_buffer(from));
            next!(self, false, clEnqueueCopyBuffer(source, target, from, to, size));
        }
    }

    /// Checks some words through a map, and inverts them.
    fn map(&mut self) {
        self.open_gate();
        let [spot] = self.any_spots(WORDS);
        let (library, (buffer, offset, size), mut host) = (self.cl.library, self.in_buffer(spot), null_mut());
        let address = self.by_address(spot);
        self.enqueue(false, |queue, (count, list, event)| {
            let flags = CL_MAP_READ | CL_MAP_WRITE;
            // SAFETY: the range is within the buffer.
            host = unsafe {
                if let Some(address) = address {
                    host = address;
                    return checked!(
                        library,
                        clEnqueueSVMMap(queue, CL_TRUE, flags, host, size, count, list, event)
                    )
                    .unwrap();
                }
                call!(
                    library,
                    clEnqueueMapBuffer(
                        queue,
                        buffer,
                        CL_TRUE,
                        flags,
                        offset,
                        size,
                        count,
                        list,
                        event,
                        null_mut()
                    )
                )
            };
        });
        assert!(!host.is_null());
        // SAFETY: the words are mapped until the command below.
        let mapped = unsafe { slice::from_raw_parts_mut(host.cast::<u32>(), spot.count) };
        assert!(mapped == self.modelled(spot), "seed {}: a map is wrong", self.seed);
        mapped.iter_mut().for_each(|word| *word = !*word);
        self.modelled(spot).copy_from_slice(mapped);
        match address {
            Some(_) => next!(self, false, clEnqueueSVMUnmap(host)),
            None => next!(self, false, clEnqueueUnmapMemObject(buffer, host)),
        }
    }

    /// A launch whose work-items do not race: its two spots are the same words, or have none in common.
    fn any_launch(&mut self, most: usize) -> Launch {
        let kernel = self.random.usize(..KERNELS.len() - usize::from(self.shared.is_null()));
        let mut views = [(); 2].map(|()| self.random.usize(..self.views.len()));
        match KERNELS[kernel] {
            "through_memory" => views[0] = SHARED,
            _ if self.one_in(4) => views[0] = views[1],
            _ => {}
        }
        let addend = self.random.u32(..);
        let writes_its_source = KERNELS[kernel] == "either" && addend & 1 == 1;
        let [mut to, mut from] = self.spots(if writes_its_source { [views[1]; 2] } else { views }, most);
        // Few sizes make few pipelines.
        to.count = if to.count < 64 { 1 } else { to.count / 64 * 64 };
        from.count = to.count;
        if self.overlap(to, from) && self.place(to) != self.place(from) {
            from = to;
        }
        Launch { kernel, to, from, addend }
    }

    fn launch(&mut self, Launch { kernel, to, from, addend }: Launch) {
        let inputs = self.modelled(from).to_vec();
        for (word, input) in self.modelled(to).iter_mut().zip(inputs) {
            *word = word.wrapping_mul(3).wrapping_add(input).wrapping_add(addend);
        }
        // With an odd addend this kernel leaves its first argument alone, so that may be anything.
        let is_decoy = KERNELS[kernel] == "either" && addend & 1 == 1;
        let first = if is_decoy { (to.view + 1) % self.views.len() } else { to.view };
        for (index, view) in [(0, first), (1, from.view)] {
            let address = match (KERNELS[kernel], index) {
                ("through_memory", 0) => Some(self.table),
                _ => self.by_address(Spot { view, offset: 0, count: 1 }),
            };
            let kernel = &self.kernels[kernel];
            match address {
                // SAFETY: the address is within an allocation that outlasts the launch.
                Some(address) => unsafe {
                    checked!(self.cl.library, clSetKernelArgSVMPointer(kernel.raw(), index, address))
                },
                None => kernel.set_arg(index, &self.views[view].memory),
            }
            .unwrap();
        }
        for (index, value) in (2..).zip([to.offset as u32, from.offset as u32, addend]) {
            self.kernels[kernel].set_arg(index, &value).unwrap();
        }
        let (kernel, group) = (self.kernels[kernel].raw(), to.count.min(64));
        next!(self, false, clEnqueueNDRangeKernel(kernel, 1, null(), &to.count, &group));
    }

    /// Once an event is complete, so is every earlier one, and their reads have arrived.
    fn check_through(&mut self, last: usize) {
        for (event, _) in &self.events[..=last] {
            assert_eq!(event.status().unwrap(), CL_COMPLETE, "seed {}: an event was overtaken", self.seed);
        }
        for Read { got, wanted, .. } in self.reads.extract_if(.., |read| read.event <= last) {
            let wrong = got.iter().zip(&wanted).position(|(got, wanted)| got != wanted);
            assert_eq!(wrong, None, "seed {}: the first wrong word of a read of {}", self.seed, got.len());
        }
    }

    fn poll(&mut self) {
        let Some(index) = self.random.choice(0..self.events.len()) else { return };
        if self.gate.is_none() && self.random.bool() {
            self.events[index].0.wait().unwrap();
            self.check_through(index);
        } else if self.events[index].0.status().unwrap() == CL_COMPLETE {
            self.check_through(index);
        }
    }

    /// Waits for everything. Then the host sees fine-grained memory, and no profiled command overlaps another.
    fn finish(&mut self) {
        self.open_gate();
        self.queues.iter().for_each(|queue| queue.finish().unwrap());
        if let Some(last) = self.events.len().checked_sub(1) {
            self.check_through(last);
        }
        let mut last_end = 0;
        for (event, _) in self.events.drain(..).filter(|(_, is_profiled)| *is_profiled) {
            let times = [0, 1, 2, 3].map(|step| event.time(CL_PROFILING_COMMAND_QUEUED + step).unwrap());
            assert!(
                times.is_sorted() && last_end <= times[2],
                "seed {}: {times:?} after {last_end}",
                self.seed
            );
            last_end = times[3];
        }
        self.sources.clear();
        if let Some(wanted) = self.model.get(SHARED).filter(|_| self.is_fine) {
            // SAFETY: the allocation has this many words, and no command is using it.
            let got = unsafe { slice::from_raw_parts(self.shared, WORDS) };
            assert!(got == wanted, "seed {}: shared memory is wrong", self.seed);
        }
    }

    fn step(&mut self) {
        match self.random.usize(..100) {
            0..35 => {
                let launch = self.any_launch(WORDS);
                self.launch(launch);
            }
            // Launches that come faster than they can be recorded.
            35..37 => {
                let launches: Vec<_> = (0..self.size(300)).map(|_| self.any_launch(128)).collect();
                launches.into_iter().for_each(|launch| self.launch(launch));
            }
            // The same few launches between waits.
            37..39 => {
                let launches: Vec<_> = (0..self.size(3)).map(|_| self.any_launch(1024)).collect();
                for _ in 0..5 {
                    launches.iter().for_each(|&launch| self.launch(launch));
                    self.finish();
                }
            }
            39..49 => {
                let [to] = self.any_spots(WORDS);
                self.write(to);
            }
            49..61 => {
                let [from] = self.any_spots(WORDS);
                self.read(from);
            }
            61..69 => self.fill(),
            69..79 => self.copy(),
            79..81 => self.map(),
            81..88 => self.change_queue(),
            88..90 => self.close_gate(),
            90..94 => self.open_gate(),
            94..98 => self.poll(),
            98 => self.queues[self.queue].flush().unwrap(),
            _ => self.finish(),
        }
    }

    fn end(mut self) {
        (0..self.model.len()).for_each(|view| self.read(Spot { view, offset: 0, count: WORDS }));
        self.finish();
        self.views.clear();
        for allocation in [self.shared.cast(), self.table] {
            // SAFETY: nothing uses the allocation any more. Null is ignored.
            unsafe { call!(self.cl.library, clSVMFree(self.cl.context.raw(), allocation)) };
        }
    }
}

/// Runs the sequences of commands that some seeds stand for, in turns of a few commands.
///
/// # Panics
/// If a call fails, or the device disagrees with the model.
pub fn run_sequences(cl: &Session, seeds: &[u64]) {
    let mut worlds: Vec<_> = seeds.iter().map(|&seed| World::new(cl, seed)).collect();
    for _ in 0..500 {
        worlds.iter_mut().for_each(|world| (0..3).for_each(|_| world.step()));
    }
    worlds.into_iter().for_each(World::end);
}

/// Likewise for one.
pub fn run_sequence(cl: &Session, seed: u64) {
    run_sequences(cl, &[seed]);
}
