//! The kinds of parameter. Each method gives a right value, and wrong ones with their errors.

use std::ffi::c_void;

use clinker_examples::{Device, sys::*};
use clinker_fuzz::Rng;

use super::objects::{BYTES, Handle, Objects, SIDE, SOURCE, SPIRV};

/// One C parameter, or several that go together, as words.
#[derive(Default)]
pub struct Parameter {
    pub right: Vec<usize>,
    pub wrong: Vec<(Vec<usize>, cl_int)>,
    pub returns: Option<Returns>,
}

/// What a function returns, if not a status.
#[derive(Clone, Copy)]
pub enum Returns {
    /// A pointer, with the status in a last parameter.
    Handle,
    /// Only a pointer.
    Address,
}

fn right(words: &[usize]) -> Parameter {
    Parameter { right: words.to_vec(), ..Parameter::default() }
}

impl Parameter {
    /// Adds wrong values of one word.
    fn or(self, values: impl IntoIterator<Item = usize>, code: cl_int) -> Parameter {
        self.or_each(values.into_iter().map(|value| [value]), code)
    }

    fn or_each<const N: usize>(
        mut self,
        values: impl IntoIterator<Item = [usize; N]>,
        code: cl_int,
    ) -> Parameter {
        self.wrong.extend(values.into_iter().map(|words| (words.to_vec(), code)));
        self
    }

    /// Replaces every error.
    pub fn with_code(mut self, code: cl_int) -> Parameter {
        self.wrong.iter_mut().for_each(|wrong| wrong.1 = code);
        self
    }

    /// Takes null out of the wrong values.
    fn or_null(mut self) -> Parameter {
        self.wrong.retain(|(words, _)| words[..] != [0]);
        self
    }

    /// This parameter and the next.
    fn then(self, next: Parameter) -> Parameter {
        let first = self.wrong.iter().map(|(words, code)| ([&words[..], &next.right].concat(), *code));
        let second = next.wrong.iter().map(|(words, code)| ([&self.right[..], words].concat(), *code));
        let wrong = first.chain(second).collect();
        Parameter { right: [self.right, next.right].concat(), wrong, returns: None }
    }
}

/// Makes parameters, and keeps what they point to.
pub struct Parameters<'a> {
    own: &'a Objects,
    foreign: &'a Objects,
    stale: Vec<Handle>,
    foreign_device: Device,
    pub random: &'a mut Rng,
    arrays: Vec<Vec<usize>>,
}

impl<'a> Parameters<'a> {
    pub fn new(
        own: &'a Objects,
        foreign: &'a Objects,
        stale: Vec<Handle>,
        foreign_device: Device,
        random: &'a mut Rng,
    ) -> Self {
        Parameters { own, foreign, stale, foreign_device, random, arrays: Vec::new() }
    }

    fn array(&mut self, words: &[usize]) -> usize {
        self.arrays.push(words.to_vec());
        self.arrays[self.arrays.len() - 1].as_ptr() as usize
    }

    fn text(&mut self, text: &str) -> usize {
        let mut words = vec![0; text.len() / 8 + 1];
        bytemuck::cast_slice_mut(&mut words)[..text.len()].copy_from_slice(text.as_bytes());
        self.array(&words)
    }

    /// Numbers that overflow when a little is added to them, or when they are doubled.
    fn overflowing(&mut self) -> [usize; 4] {
        [usize::MAX, usize::MAX - self.random.usize(..BYTES), 1 << 63, self.random.usize(1 << 63..)]
    }

    /// Numbers above a limit, some of which would be below it in 32 bits.
    fn above(&mut self, limit: usize) -> Vec<usize> {
        let large = [limit + 1, (1 << 32) + 1, 1 << 62, self.random.usize(limit + 1..) | 1 << 40];
        large.into_iter().chain(self.overflowing()).collect()
    }

    /// Numbers that no enumeration has.
    fn unknown(&mut self) -> [usize; 2] {
        [0x7fff_ffff, self.random.usize(0x10_0000..1 << 31)]
    }

    // What a function returns.

    pub fn errcode(&mut self) -> Parameter {
        Parameter { returns: Some(Returns::Handle), ..Parameter::default() }
    }

    pub fn address(&mut self) -> Parameter {
        Parameter { returns: Some(Returns::Address), ..Parameter::default() }
    }

    // Handles.

    /// A handle, by its name in [`Objects`]. Null, junk, released and wrong-type handles are wrong.
    pub fn handle(&mut self, name: &str) -> Parameter {
        let (_, code, handle) = self.own.handle(name);
        let junk = [0, 1, usize::MAX, self.random.usize(..), handle + 4, handle + 8, self.array(&[0; 8])];
        let other_types = self.own.handles().into_iter().filter(|other| other.1 != code);
        let is_permanent = matches!(code, CL_INVALID_PLATFORM | CL_INVALID_DEVICE);
        let stale = self.stale.iter().copied().filter(|other| other.0 == name && !is_permanent);
        right(&[handle]).or(junk, code).or(other_types.chain(stale).map(|other| other.2), code)
    }

    /// A handle that may be null.
    pub fn optional(&mut self, name: &str) -> Parameter {
        self.handle(name).or_null()
    }

    /// A handle that must be of the same context as an earlier one.
    pub fn local(&mut self, name: &str) -> Parameter {
        match name {
            "device" => self.handle(name).or([self.foreign_device.raw() as usize], CL_INVALID_DEVICE),
            _ => self.handle(name).or([self.foreign.handle(name).2], CL_INVALID_CONTEXT),
        }
    }

    /// A buffer or image of the context, for which the other kind will not do.
    pub fn memory(&mut self, name: &str) -> Parameter {
        let other_kind = self.own.handle(if name.ends_with("image") { "buffer" } else { "image" }).2;
        self.local(name).or([other_kind], CL_INVALID_MEM_OBJECT)
    }

    pub fn context(&mut self) -> Parameter {
        self.handle("context")
    }

    pub fn queue(&mut self) -> Parameter {
        self.handle("queue")
    }

    /// A pointer to a value.
    fn behind_pointer(&mut self, value: Parameter) -> Parameter {
        let wrong = value.wrong.iter().map(|(words, code)| (vec![self.array(words)], *code)).collect();
        Parameter { right: vec![self.array(&value.right)], wrong, returns: None }
    }

    /// A count of one and a list, which must not disagree.
    fn counted(&mut self, item: Parameter, code: cl_int) -> Parameter {
        let list = right(&[1]).then(self.behind_pointer(item));
        let address = list.right[1];
        list.or_each([[1, 0], [0, address]], code)
    }

    fn non_empty(&mut self, item: Parameter) -> Parameter {
        self.counted(item, CL_INVALID_VALUE).or_each([[0, 0]], CL_INVALID_VALUE)
    }

    /// A list of handles that must not be empty.
    pub fn list(&mut self, name: &str) -> Parameter {
        let item = self.handle(name);
        self.non_empty(item)
    }

    /// The same, of the context.
    pub fn local_list(&mut self, name: &str) -> Parameter {
        let item = self.local(name);
        self.non_empty(item)
    }

    /// Devices of the context, or none for all of them.
    pub fn build_devices(&mut self) -> Parameter {
        let item = self.local("device");
        self.counted(item, CL_INVALID_VALUE)
    }

    /// The three parameters that end an enqueue call.
    pub fn events(&mut self) -> Parameter {
        let event = self.handle("event").with_code(CL_INVALID_EVENT_WAIT_LIST);
        let event = event.or([self.foreign.handle("event").2], CL_INVALID_CONTEXT);
        self.counted(event, CL_INVALID_EVENT_WAIT_LIST).then(self.out())
    }

    // Numbers.

    /// Values that are not checked, or whose errors are tested elsewhere.
    pub fn any(&mut self, words: &[usize]) -> Parameter {
        right(words)
    }

    pub fn blocking(&mut self) -> Parameter {
        right(&[CL_TRUE as usize])
    }

    /// A member of an enumeration, or a small index.
    pub fn one_of(&mut self, value: u32) -> Parameter {
        right(&[value as usize]).or(self.unknown(), CL_INVALID_VALUE)
    }

    pub fn flags(&mut self, value: cl_bitfield) -> Parameter {
        let unknown = [1 << self.random.u32(20..29), 1 << self.random.u32(40..64)];
        right(&[value as usize]).or(unknown.map(|bit: usize| bit | value as usize), CL_INVALID_VALUE)
    }

    /// An offset in a buffer.
    pub fn offset(&mut self) -> Parameter {
        right(&[0]).or(self.above(BYTES), CL_INVALID_VALUE)
    }

    /// The size of part of a buffer.
    pub fn size(&mut self) -> Parameter {
        right(&[64]).or(self.above(BYTES), CL_INVALID_VALUE)
    }

    /// The size of a new object.
    pub fn new_size(&mut self) -> Parameter {
        right(&[SIDE])
            .or([0, 1 << 50, (1 << 50) + 1], CL_INVALID_BUFFER_SIZE)
            .or(self.overflowing(), CL_INVALID_BUFFER_SIZE)
    }

    /// A row or slice pitch for a region, whose rows have at least four bytes.
    pub fn pitch(&mut self) -> Parameter {
        right(&[0]).or([1, 3], CL_INVALID_VALUE)
    }

    pub fn row_pitch(&mut self) -> Parameter {
        self.pitch().or(self.overflowing(), CL_INVALID_VALUE)
    }

    // Pointers.

    /// Room for a result that may be left out.
    pub fn out(&mut self) -> Parameter {
        right(&[self.array(&[0; 512])])
    }

    /// Data, or room for a result, that must be there.
    pub fn data(&mut self) -> Parameter {
        self.out().or([0], CL_INVALID_VALUE)
    }

    /// Room for a list, and for its length.
    pub fn room(&mut self) -> Parameter {
        let (list, count) = (self.out().right[0], self.out());
        right(&[8, list]).or_each([[0, list]], CL_INVALID_VALUE).then(count)
    }

    /// The name of a query whose answer has more than one byte, and the three parameters after it.
    pub fn query(&mut self, name: u32) -> Parameter {
        self.one_of(name).then(self.answer())
    }

    pub fn answer(&mut self) -> Parameter {
        right(&[4096]).or([0, 1], CL_INVALID_VALUE).then(self.out()).then(self.out())
    }

    /// An empty property list.
    pub fn properties(&mut self) -> Parameter {
        let unknown = self.unknown().map(|name| self.array(&[name, 1, 0]));
        right(&[self.array(&[0])]).or(unknown, CL_INVALID_PROPERTY)
    }

    pub fn string(&mut self, right_text: &str, wrong_text: &str, code: cl_int) -> Parameter {
        right(&[self.text(right_text)]).or([self.text(wrong_text)], code)
    }

    pub fn name(&mut self, text: &str, code: cl_int) -> Parameter {
        self.string(text, "no such name", code).or([0], CL_INVALID_VALUE)
    }

    /// A callback that must be there, and its data.
    pub fn callback(&mut self) -> Parameter {
        extern "C" fn ignore(_: *mut c_void, _: *mut c_void) {}
        right(&[ignore as *const () as usize, 0]).or_each([[0, 0]], CL_INVALID_VALUE)
    }

    /// No callback, and so no data for it.
    pub fn no_callback(&mut self) -> Parameter {
        right(&[0, 0]).or_each([[0, 8]], CL_INVALID_VALUE)
    }

    // Memory.

    /// No host memory, as the flags ask for none.
    pub fn no_host(&mut self) -> Parameter {
        right(&[0]).or(self.out().right, CL_INVALID_HOST_PTR)
    }

    /// Three numbers, any of which is wrong if it is one of `wrong`.
    fn triple(&mut self, values: [usize; 3], wrong: &[usize]) -> Parameter {
        let mut parameter = right(&values);
        for &value in wrong {
            let mut values = values;
            values[self.random.usize(..3)] = value;
            parameter = parameter.or_each([values], CL_INVALID_VALUE);
        }
        self.behind_pointer(parameter).or([0], CL_INVALID_VALUE)
    }

    pub fn origin(&mut self) -> Parameter {
        let wrong = self.above(BYTES);
        self.triple([0; 3], &wrong)
    }

    pub fn host_origin(&mut self) -> Parameter {
        let wrong = self.overflowing();
        self.triple([0; 3], &wrong)
    }

    pub fn region(&mut self) -> Parameter {
        let wrong = [&[0], &self.above(BYTES)[..]].concat();
        self.triple([SIDE, SIDE, 1], &wrong)
    }

    pub fn sub_region(&mut self) -> Parameter {
        let region = self.offset().then(self.size());
        self.behind_pointer(region).or([0], CL_INVALID_VALUE)
    }

    /// A fill pattern and its size.
    pub fn pattern(&mut self) -> Parameter {
        self.data().then(right(&[4]).or([0, 3], CL_INVALID_VALUE).or(self.above(128), CL_INVALID_VALUE))
    }

    pub fn format(&mut self) -> Parameter {
        let pair = |order: usize, kind: usize| order | kind << 32;
        let (order, kind, [unknown, _]) = (CL_RGBA as usize, CL_UNORM_INT8 as usize, self.unknown());
        let code = CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;
        let format = right(&[pair(order, kind)]).or([0, pair(unknown, kind), pair(order, unknown)], code);
        self.behind_pointer(format).or([0], code)
    }

    /// The descriptor of a 2D image: its type, width, height, and six fields that are zero.
    pub fn descriptor(&mut self) -> Parameter {
        let kind = self.one_of(CL_MEM_OBJECT_IMAGE2D).with_code(CL_INVALID_IMAGE_DESCRIPTOR);
        let size = self.new_size().then(self.new_size()).with_code(CL_INVALID_IMAGE_SIZE);
        self.behind_pointer(kind.then(size).then(right(&[0; 6]))).or([0], CL_INVALID_IMAGE_DESCRIPTOR)
    }

    pub fn mapped(&mut self) -> Parameter {
        right(&[self.own.mapped]).or([0, self.own.mapped + 1, self.foreign.mapped], CL_INVALID_VALUE)
    }

    /// A pointer that must be to shared memory.
    pub fn shared(&mut self) -> Parameter {
        right(&[self.own.shared]).or([0, self.foreign.shared, self.array(&[0])], CL_INVALID_VALUE)
    }

    pub fn shared_or_null(&mut self) -> Parameter {
        self.shared().or_null()
    }

    pub fn alignment(&mut self) -> Parameter {
        right(&[16]).or([3, u32::MAX as usize], CL_INVALID_VALUE)
    }

    /// An alignment that no type exceeds.
    pub fn small_alignment(&mut self) -> Parameter {
        self.alignment().or([256], CL_INVALID_VALUE)
    }

    /// The start of an allocation of unified shared memory, or null.
    pub fn unified_or_null(&mut self) -> Parameter {
        right(&[self.own.unified])
            .or([self.own.unified + 1, self.foreign.unified, self.own.shared], CL_INVALID_VALUE)
    }

    /// A pointer that may be to shared memory, and is.
    pub fn shared_data(&mut self) -> Parameter {
        right(&[self.own.shared]).or([0], CL_INVALID_VALUE)
    }

    pub fn shared_list(&mut self) -> Parameter {
        let item = self.shared();
        self.non_empty(item)
    }

    pub fn pointers_to_free(&mut self) -> Parameter {
        self.counted(right(&[self.own.shared]), CL_INVALID_VALUE)
    }

    pub fn sizes(&mut self) -> Parameter {
        let size = self.size();
        self.behind_pointer(size)
    }

    // Programs and kernels.

    /// The size of some input, which is wrong if it is a negative number.
    fn length(&mut self, length: usize) -> Parameter {
        right(&[length]).or([u32::MAX as usize], CL_INVALID_VALUE).or(self.overflowing(), CL_INVALID_VALUE)
    }

    pub fn sources(&mut self) -> Parameter {
        let (text, length) =
            (right(&[self.text(SOURCE)]).or([0], CL_INVALID_VALUE), self.length(SOURCE.len()));
        self.non_empty(text).then(self.behind_pointer(length))
    }

    pub fn spirv(&mut self) -> Parameter {
        let length = self.length(SPIRV.len()).or([0, SPIRV.len() - 1], CL_INVALID_VALUE);
        right(&[SPIRV.as_ptr() as usize]).or([0], CL_INVALID_VALUE).then(length)
    }

    /// The list of lengths, and the list of binaries.
    pub fn binaries(&mut self) -> Parameter {
        let binary = &self.own.binary;
        let length =
            self.length(binary.len()).or([0], CL_INVALID_VALUE).or([binary.len() - 1], CL_INVALID_BINARY);
        let bytes = right(&[binary.as_ptr() as usize]).or([0], CL_INVALID_VALUE);
        let [lengths, binaries] =
            [length, bytes].map(|item| self.behind_pointer(item).or([0], CL_INVALID_VALUE));
        lengths.then(binaries)
    }

    /// A count, the programs and their names.
    pub fn headers(&mut self) -> Parameter {
        let (program, name) = (self.handle("compiled"), right(&[self.text("a.h")]).or([0], CL_INVALID_VALUE));
        self.counted(program, CL_INVALID_VALUE).then(self.behind_pointer(name).or([0], CL_INVALID_VALUE))
    }

    /// The size of a value of four bytes.
    pub fn four(&mut self) -> Parameter {
        right(&[4]).or([0, 3], CL_INVALID_VALUE).or(self.above(4), CL_INVALID_VALUE)
    }

    /// The size and address of a buffer's handle.
    pub fn buffer_argument(&mut self) -> Parameter {
        let size = right(&[8]).or([0, 4], CL_INVALID_ARG_SIZE).or(self.above(8), CL_INVALID_ARG_SIZE);
        let buffer = self.memory("buffer").or_null().with_code(CL_INVALID_MEM_OBJECT);
        size.then(self.behind_pointer(buffer))
    }

    /// The size and address of a list of shared pointers.
    pub fn reachable(&mut self) -> Parameter {
        let pointer = self.shared_or_null();
        self.length(8).or([7], CL_INVALID_VALUE).then(self.behind_pointer(pointer).or([0], CL_INVALID_VALUE))
    }

    /// The dimensions, offset and global size of a launch.
    pub fn range(&mut self) -> Parameter {
        let dimensions =
            right(&[1]).or([0, 4], CL_INVALID_WORK_DIMENSION).or(self.unknown(), CL_INVALID_WORK_DIMENSION);
        let offset =
            self.behind_pointer(right(&[0]).or([usize::MAX, usize::MAX - 2], CL_INVALID_GLOBAL_OFFSET));
        dimensions.then(offset).then(self.behind_pointer(right(&[4])))
    }

    /// The size of a list of up to three sizes.
    pub fn range_size(&mut self) -> Parameter {
        right(&[8]).or([0, 7], CL_INVALID_VALUE).or(self.above(24), CL_INVALID_VALUE)
    }

    /// A kernel's device, which may be left out.
    pub fn kernel_device(&mut self) -> Parameter {
        self.local("device").or_null()
    }

    pub fn group_size(&mut self) -> Parameter {
        let size = right(&[2])
            .or([0, 3], CL_INVALID_WORK_GROUP_SIZE)
            .or(self.above(1 << 20), CL_INVALID_WORK_GROUP_SIZE);
        self.behind_pointer(size)
    }

    // Sharing.

    /// An empty list, where ordinary memory is wrong.
    pub fn no_external_memory(&mut self) -> Parameter {
        let list = self.array(&[self.own.handle("buffer").2]);
        right(&[0, 0])
            .or_each([[1, 0], [0, list]], CL_INVALID_VALUE)
            .or_each([[1, list]], CL_INVALID_MEM_OBJECT)
    }

    pub fn semaphore_properties(&mut self) -> Parameter {
        let kind = self.one_of(CL_SEMAPHORE_TYPE_BINARY_KHR).with_code(CL_INVALID_PROPERTY);
        let head = right(&[CL_SEMAPHORE_TYPE_KHR as usize])
            .then(kind)
            .then(right(&[CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR as usize]));
        let list = head.then(self.local("device")).then(right(&[0, 0]));
        self.behind_pointer(list).or([0, self.array(&[0])], CL_INVALID_VALUE)
    }

    // Command buffers.

    /// The three parameters that start a command: its buffer, no queue, and properties.
    pub fn command(&mut self) -> Parameter {
        let buffer = self.handle("recording").or([self.own.handle("finalized").2], CL_INVALID_OPERATION);
        let queue = right(&[0]).or([self.own.handle("queue").2], CL_INVALID_COMMAND_QUEUE);
        buffer.then(queue).then(self.properties().with_code(CL_INVALID_VALUE))
    }

    /// The four that end it: an empty wait list, and room for its synchronization point but not its handle.
    pub fn points(&mut self) -> Parameter {
        let list = self.array(&[99]);
        let waits =
            right(&[0, 0]).or_each([[1, 0], [0, list], [1, list]], CL_INVALID_SYNC_POINT_WAIT_LIST_KHR);
        waits.then(self.out()).then(right(&[0]))
    }

    /// A queue of the context, or none for the command buffer's own.
    pub fn replay_queues(&mut self) -> Parameter {
        let queue = self.local("queue");
        self.counted(queue, CL_INVALID_VALUE)
    }

    /// A count, the types and the updates, which change nothing.
    pub fn updates(&mut self) -> Parameter {
        let kind = self.one_of(CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR);
        let foreign = self.foreign.handle("recorded_launch").2;
        let launch = self.handle("recorded_launch").or([foreign], CL_INVALID_MUTABLE_COMMAND_KHR);
        let update = self.behind_pointer(launch.then(right(&[0; 8]))).or([0], CL_INVALID_VALUE);
        self.counted(kind, CL_INVALID_VALUE).then(self.behind_pointer(update).or([0], CL_INVALID_VALUE))
    }
}
