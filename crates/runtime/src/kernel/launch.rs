//! Launching a kernel: checking the range, capturing the arguments, and submitting the dispatches.
//!
//! A typical launch allocates nothing and hashes nothing.

use std::sync::Arc;

use clinker_executor::{self as executor, Access, Buffer, BufferUse, Command, Dispatch, ImageUse, Pipeline};
use clinker_translator::{self as translator, ArgKind, Implicit};
use opencl_sys::*;
use smallvec::SmallVec;

use super::{
    AddressKind, Kernel, Owner, State, Value,
    checked::Checked,
    grid::{Limits, Piece, Tiling},
    printf,
};
use crate::{
    BoxedWork, Device, Error, Result, Stream, Work, bail, ensure,
    program::{Code, Placed},
};

/// A range that needs more dispatches than this would run for years.
const MAX_DISPATCHES: u64 = 1 << 20;

/// The buffer for large private arrays is no larger than this. A launch that needs more runs in turns.
const SPILL_BYTES: u64 = 512 << 20;

/// A non-uniform range has up to eight sizes of work-group.
const RECENT_PIPELINES: usize = 8;

/// The range of a launch. An unused dimension has size one and offset zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    /// From one to three.
    pub dimensions: u32,
    /// The first global id.
    pub offset: [u64; 3],
    /// The number of work-items.
    pub global: [u64; 3],
    /// The size of a work-group, if the application chose one.
    pub local: Option<[u64; 3]>,
}

/// What a kernel's latest launches worked out, for the next to reuse.
#[derive(Clone, Default)]
pub(super) struct Recent {
    /// The last launch, without its memory. A launch of the same range only fills in the arguments.
    launch: Option<Box<Launch>>,
    device: Option<&'static Device>,
    /// The last global size that came without a work-group size.
    chosen: Option<([u64; 3], Tiling)>,
    local_sizes: SmallVec<[u64; 4]>,
    /// By work-group size, for those `local` sizes.
    pipelines: Vec<([u32; 3], Pipeline)>,
}

/// A launch with its arguments captured, ready to be enqueued.
#[derive(Clone)]
pub struct Launch {
    code: Arc<Code>,
    range: NdRange,
    tiling: Tiling,
    /// None for an empty range.
    pieces: SmallVec<[(Piece, Pipeline); 1]>,
    block: SmallVec<[u8; 256]>,
    bound: SmallVec<[Bound; 6]>,
    checked: Option<Box<Checked>>,
}

/// An allocation that the kernel may touch.
#[derive(Clone)]
struct Bound {
    owner: Owner,
    access: Access,
    /// The index of the argument that it was set as by handle.
    arg: Option<u32>,
}

impl Kernel {
    /// The work-group size that a launch of this range would have, as far as the kernel can tell. The
    /// application may give it back to such a launch.
    pub fn group_size_for(&self, device: &Device, range: &NdRange) -> Result<[u32; 3]> {
        let code = self.code(device)?;
        let size = tiling(code, range, &mut None)?.size;
        let divides = (0..3).all(|axis| range.global[axis].is_multiple_of(size[axis].into()));
        // Clinker gives partial work-groups to any kernel that cannot see them, but the application may not.
        if code.needs_uniform_groups && !divides {
            return Ok(Tiling::choose(range.global, &limits(code.device), true).size);
        }
        Ok(size)
    }

    /// Checks a launch and captures the arguments as they are now.
    pub fn launch(&self, device: &'static Device, range: &NdRange) -> Result<Launch> {
        self.with_launch(device, range, |launch| Ok(launch.clone()))
    }

    /// Like [`Kernel::launch`], but only lends the launch, which saves building and moving it each time.
    #[inline]
    pub fn with_launch<T>(
        &self,
        device: &'static Device,
        range: &NdRange,
        using: impl FnOnce(&mut Launch) -> Result<T>,
    ) -> Result<T> {
        let code = self.code(device)?;
        let mut state = self.state.lock();
        if state.recent.device != Some(device) {
            state.recent = Recent { device: Some(device), ..Recent::default() };
        }
        let mut launch = state.recent.launch.take().unwrap_or_else(|| {
            Box::new(Launch {
                code: code.clone(),
                range: *range,
                tiling: Tiling::given([1; 3]),
                pieces: SmallVec::new(),
                block: SmallVec::new(),
                bound: SmallVec::new(),
                checked: None,
            })
        });
        let is_divided = launch.range == *range
            && !launch.pieces.is_empty()
            && state.has_local_sizes(&state.recent.local_sizes);
        if !is_divided {
            (launch.range, launch.tiling) = (*range, tiling(code, range, &mut state.recent.chosen)?);
            launch.pieces.clear();
        }
        self.capture_all(&mut launch, &state)?;
        if !is_divided && !range.global.contains(&0) {
            launch.divide(&mut state)?;
        }
        let outcome = using(&mut launch);
        launch.bound.clear();
        launch.checked = None;
        state.recent.launch = Some(launch);
        outcome
    }

    #[inline]
    fn capture_all(&self, launch: &mut Launch, state: &State) -> Result<()> {
        let size = launch.code.layout.block_bytes as usize;
        launch.block.resize(size, 0);
        launch.block.fill(0);
        for (index, value) in state.args.iter().enumerate() {
            self.capture(launch, index, value)?;
        }
        for (kind, addresses) in [AddressKind::Svm, AddressKind::Device].into_iter().zip(&state.reachable) {
            for &address in addresses {
                // Memory freed since it was listed is no longer the kernel's to reach.
                let owner = self.owner(kind, address, self.context().index_of(launch.code.device)?);
                launch.bound.extend(owner.map(|owner| Bound { owner, access: Access::NONE, arg: None }));
            }
        }
        if launch.code.layout.checks.is_some() {
            launch.checked = self.prepare_checks(&launch.code, state, &mut launch.block)?;
        }
        Ok(())
    }

    #[inline]
    fn capture(&self, launch: &mut Launch, index: usize, value: &Value) -> Result<()> {
        let Launch { code, block, bound, .. } = launch;
        let (name, place) = (&code.info.name, code.layout.args[index]);
        let access = access(place.access);
        let mut put = |bytes: &[u8]| {
            if let Some(offset) = place.offset {
                block[offset as usize..][..bytes.len()].copy_from_slice(bytes);
            }
        };
        let is_pointer = matches!(code.info.args[index].kind, ArgKind::Global | ArgKind::Constant);
        match value {
            Value::Unset => bail!(CL_INVALID_KERNEL_ARGS, "argument {index} of kernel {name} is not set"),
            Value::Bytes(bytes) => put(bytes),
            Value::LocalBytes(_) | Value::Address(_, 0) => {}
            _ if is_pointer && place.offset.is_none() => {}
            Value::Memory(memory) => {
                let Some(memory) = memory.upgrade() else {
                    bail!(CL_INVALID_KERNEL_ARGS, "argument {index} of kernel {name} has been released");
                };
                if let (ArgKind::Image(_, qualifier), Some(layout)) =
                    (code.info.args[index].kind, memory.layout())
                {
                    ensure!(
                        layout.allows(code.device, qualifier),
                        CL_IMAGE_FORMAT_NOT_SUPPORTED,
                        "the format of argument {index} does not allow {qualifier:?} access on this device"
                    );
                }
                bound.push(Bound { owner: Owner::Memory(memory), access, arg: Some(index as u32) });
            }
            &Value::Address(kind, address) => {
                let Some(owner) = self.owner(kind, address, self.context().index_of(code.device)?) else {
                    bail!(CL_INVALID_KERNEL_ARGS, "argument {index} of kernel {name} has been freed");
                };
                put(&address.to_le_bytes());
                bound.push(Bound { owner, access, arg: None });
            }
        }
        Ok(())
    }
}

impl Launch {
    /// Cuts a range that is not empty into dispatches, and finds their pipelines.
    fn divide(&mut self, state: &mut State) -> Result<()> {
        let Launch { code, range, tiling, .. } = self;
        let mut limits = limits(code.device);
        if code.layout.spilled_bytes != 0 {
            let group_bytes = work_items(tiling.size) * u64::from(code.layout.spilled_bytes);
            let mut groups = (SPILL_BYTES / group_bytes).max(1);
            for (axis, most) in limits.group_count.iter_mut().enumerate() {
                *most = tiling.group_count(range.global, axis).min(groups).min((*most).into()) as u32;
                groups /= u64::from(*most);
            }
        }
        let Some(pieces) = tiling.split(range.global, &limits, MAX_DISPATCHES) else {
            bail!(CL_OUT_OF_RESOURCES, "a range of {:?} has too many work-groups", range.global);
        };
        let local_sizes = state.local_sizes(&code.info);
        for piece in pieces {
            self.pieces.push((piece, state.recent.pipeline(code, piece.group_size, &local_sizes)?));
        }
        Ok(())
    }
}

impl Recent {
    #[inline]
    fn pipeline(&mut self, code: &Code, group_size: [u32; 3], local_sizes: &[u64]) -> Result<Pipeline> {
        if !self.local_sizes.iter().eq(local_sizes) {
            self.local_sizes = local_sizes.into();
            self.pipelines.clear();
        }
        if let Some((_, pipeline)) = self.pipelines.iter().find(|(size, _)| *size == group_size) {
            return Ok(pipeline.clone());
        }
        let pipeline = code.pipeline(group_size, local_sizes)?;
        self.pipelines.truncate(RECENT_PIPELINES - 1);
        self.pipelines.insert(0, (group_size, pipeline.clone()));
        Ok(pipeline)
    }
}

fn work_items(size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).product()
}

#[inline]
fn limits(device: &Device) -> Limits {
    let properties = device.properties();
    Limits {
        group_items: properties.max_group_invocations,
        group_size: properties.max_group_size,
        group_count: properties.max_group_count,
    }
}

#[inline]
fn access(translator::Access { read, write }: translator::Access) -> Access {
    Access { read, write }
}

/// Checks a range, and divides it as the application asks, as the kernel requires, or as seems best.
#[inline]
fn tiling(code: &Code, range: &NdRange, chosen: &mut Option<([u64; 3], Tiling)>) -> Result<Tiling> {
    let NdRange { offset, global, .. } = *range;
    let fits = (0..3).all(|axis| offset[axis].checked_add(global[axis]).is_some());
    ensure!(fits, CL_INVALID_GLOBAL_OFFSET, "offset {offset:?} with size {global:?} overflows");
    let limits = limits(code.device);
    let subgroup_size = u64::from(code.device.target().subgroup_size);
    let required = code.info.required_group_size.map(|size| size.map(u64::from));
    let required_subgroups = code.info.required_subgroups.map(u64::from);
    let Some(local) =
        range.local.or(required).or(required_subgroups.map(|count| [count * subgroup_size, 1, 1]))
    else {
        if let Some((_, tiling)) = chosen.filter(|(earlier, _)| *earlier == global) {
            return Ok(tiling);
        }
        let not_empty = global.map(|size| size.max(1));
        let tiling = match code.layout.full_subgroups {
            true => Tiling::of_whole_subgroups(not_empty, &limits, subgroup_size as u32),
            false => Tiling::choose(not_empty, &limits, code.sees_groups),
        };
        return Ok(chosen.insert((global, tiling)).1);
    };

    let wrong =
        |why: String| Err(Error::new(CL_INVALID_WORK_GROUP_SIZE, format!("work-group size {local:?} {why}")));
    let items = local.into_iter().fold(1, u64::saturating_mul);
    if let Some(required) = required.filter(|&required| required != local) {
        return wrong(format!("is not the {required:?} that the kernel requires"));
    }
    if items == 0 || items > limits.group_items.into() {
        return wrong(format!("must have 1 to {} work-items", limits.group_items));
    }
    let largest = limits.group_size;
    let fits = (0..3).all(|axis| local[axis] <= largest[axis].into());
    ensure!(fits, CL_INVALID_WORK_ITEM_SIZE, "work-group size {local:?} exceeds the device's {largest:?}");
    if let Some(count) = required_subgroups.filter(|&count| count != items.div_ceil(subgroup_size)) {
        return wrong(format!("does not have the {count} sub-groups that the kernel requires"));
    }
    if code.needs_uniform_groups && (0..3).any(|axis| !global[axis].is_multiple_of(local[axis])) {
        return wrong(format!("does not divide {global:?}, which only -cl-std=CL2.0 and later allow"));
    }
    Ok(Tiling::given(local.map(|size| size as u32)))
}

impl Work for Launch {
    fn submit(mut self, stream: &mut Stream) -> Result<()> {
        (&mut self).submit(stream)
    }

    fn defer(self) -> BoxedWork {
        Box::new(|stream| self.submit(stream))
    }
}

impl Work for &mut Launch {
    #[inline]
    fn submit(self, stream: &mut Stream) -> Result<()> {
        let Launch { code, range, tiling, pieces, block, bound, checked } = self;
        let checked = checked.take();
        if pieces.is_empty() {
            return Ok(());
        }
        stream.name_kernel(&code.info.name);
        let layout = &code.layout;
        let output = (!layout.printf.is_empty()).then(|| printf::Output::new(code.device)).transpose()?;
        let other_memory = access(layout.other_memory);
        let spill = (layout.spilled_bytes != 0).then(|| {
            let items =
                pieces.iter().map(|(piece, _)| work_items(piece.group_size) * work_items(piece.groups));
            let bytes = items.max().unwrap_or(1) * u64::from(layout.spilled_bytes);
            code.device.executor().create_buffer(bytes, executor::Memory::Device)
        });
        let spill = spill.transpose()?;
        let mut uses = Uses::default();
        for bound in &*bound {
            uses.add(code, bound, block)?;
        }
        if let Some(output) = &output {
            uses.add_whole(&output.buffer, Access::READ_WRITE);
        }
        if let Some(checked) = &checked {
            checked.buffers().for_each(|buffer| uses.add_whole(buffer, Access::READ_WRITE));
        }
        if let Some(spill) = &spill {
            uses.add_whole(spill, Access::READ_WRITE);
        }

        for &(implicit, offset) in &layout.implicit {
            let value = match implicit {
                Implicit::Overflow | Implicit::FirstGlobalId(_) | Implicit::FirstGroupId(_) => continue,
                Implicit::ArgBytes(_) | Implicit::ArgStart(_) | Implicit::Faults | Implicit::Reachable => {
                    continue;
                }
                Implicit::GlobalOffset(axis) => range.offset[usize::from(axis)],
                Implicit::GlobalSize(axis) => range.global[usize::from(axis)],
                Implicit::GroupCount(axis) => tiling.group_count(range.global, axis.into()),
                Implicit::EnqueuedGroupSize(axis) => tiling.size[usize::from(axis)].into(),
                Implicit::WorkDim => range.dimensions.into(),
                Implicit::ProgramData => uses.add_data(code.data.as_deref()),
                Implicit::LibraryData => uses.add_data(code.tables.as_deref()),
                Implicit::Printf => output.as_ref().map_or(0, |output| output.buffer.address()),
                Implicit::Spill => spill.as_ref().map_or(0, Buffer::address),
                Implicit::Image(arg, property) => image_of(bound, arg).0.image_layout()?.property(property),
            };
            put_u64(block, offset, value);
        }
        let mut images = SmallVec::<[ImageUse<'_>; 4]>::new();
        for &arg in &layout.images {
            let (memory, access) = image_of(bound, arg);
            images.push(ImageUse { image: memory.image(code.device, access.write)?, access });
        }

        // Each dispatch has a copy of the block that says where it starts.
        let size = block.len();
        for _ in 1..pieces.len() {
            block.resize(block.len() + size, 0);
            let end = block.len() - size;
            block.copy_within(..size, end);
        }
        for (index, (piece, _)) in pieces.iter().enumerate() {
            let first_group = |axis: u8| piece.first_group[usize::from(axis)];
            for &(implicit, offset) in &layout.implicit {
                let value = match implicit {
                    Implicit::FirstGroupId(axis) => first_group(axis),
                    Implicit::FirstGlobalId(axis) => {
                        range.offset[usize::from(axis)]
                            + first_group(axis) * u64::from(tiling.size[usize::from(axis)])
                    }
                    _ => continue,
                };
                put_u64(&mut block[index * size..], offset, value);
            }
        }
        let dispatch = |index: usize| Dispatch {
            pipeline: &pieces[index].1,
            arguments: &block[index * size..][..size],
            groups: pieces[index].0.groups,
        };
        let mut submit = |dispatches: &[Dispatch<'_>]| {
            let launch = executor::Launch { dispatches, buffers: &uses.0, images: &images, other_memory };
            // SAFETY: the launch uses no host memory, and the translator has worked out what it may touch.
            unsafe { stream.submit(&Command::Launch(launch)) }
        };
        // The dispatches of one step may overlap, so those that share spilled memory each get their own.
        if pieces.len() == 1 || spill.is_some() {
            (0..pieces.len()).try_for_each(|index| submit(&[dispatch(index)]))?;
        } else {
            submit(&(0..pieces.len()).map(dispatch).collect::<Vec<_>>())?;
        }

        drop((uses, images));
        if let Some(output) = output {
            let code = code.clone();

            // SAFETY: the step runs once the launch is complete.
            stream.then(move || unsafe { output.print(&code) });
        }
        checked.map_or(Ok(()), |checked| checked.report_after(stream))
    }

    fn defer(self) -> BoxedWork {
        self.clone().defer()
    }
}

/// The byte ranges that a launch declares, from which the executor works out its barriers.
#[derive(Default)]
struct Uses<'a>(SmallVec<[BufferUse<'a>; 8]>);

impl<'a> Uses<'a> {
    /// Declares a buffer, and writes its address in the block if it is an argument.
    #[inline]
    fn add(&mut self, code: &Code, bound: &'a Bound, block: &mut [u8]) -> Result<()> {
        match &bound.owner {
            Owner::Svm(buffer) => {
                code.device.check_svm()?;
                self.add_whole(buffer, bound.access);
            }
            Owner::Memory(image) if image.layout().is_some() => {}
            Owner::Memory(memory) => {
                let may_write = bound.access.write || code.layout.other_memory.write;
                let (buffer, offset) = memory.buffer(code.device, may_write)?;
                self.0.push(BufferUse { buffer, offset, size: memory.size() as u64, access: bound.access });
                if let Some(at) = bound.arg.and_then(|arg| code.layout.args[arg as usize].offset) {
                    put_u64(block, at, buffer.address() + offset);
                }
            }
        }
        Ok(())
    }

    fn add_whole(&mut self, buffer: &'a Buffer, access: Access) {
        self.0.push(BufferUse { buffer, offset: 0, size: buffer.size(), access });
    }

    /// Returns the data's address.
    fn add_data(&mut self, data: Option<&'a Placed>) -> u64 {
        data.map_or(0, |data| {
            self.add_whole(&data.buffer, Access { read: true, write: data.is_writable });
            data.address
        })
    }
}

fn image_of(bound: &[Bound], arg: u32) -> (&crate::Memory, Access) {
    match bound.iter().find(|bound| bound.arg == Some(arg)) {
        Some(Bound { owner: Owner::Memory(memory), access, .. }) => (memory, *access),
        _ => unreachable!("every image argument is captured"),
    }
}

#[inline]
fn put_u64(block: &mut [u8], offset: u32, value: u64) {
    block[offset as usize..][..8].copy_from_slice(&value.to_le_bytes());
}
