//! Turning a planned launch into the executor's commands.

use clinker_executor::{self as executor, Access, Buffer, BufferUse, Command, Dispatch, ImageUse};
use clinker_translator::{self as translator, Implicit};
use smallvec::SmallVec;

use super::{Owner, capture::Bound, checked::Checked, grid::work_items, plan::Plan, printf};
use crate::{
    Memory, Result, Stream,
    program::{Code, Placed, Variant},
};

type Block = SmallVec<[u8; 256]>;

/// A launch whose range is not empty.
pub(super) struct Encoder<'a> {
    pub code: &'a Code,
    pub plan: &'a Plan,
    pub bound: &'a [Bound],
    pub checked: Option<&'a Checked>,
}

impl<'a> Encoder<'a> {
    /// Completes the argument block, and submits the dispatches.
    #[inline]
    pub fn encode(&self, block: &mut Block, stream: &mut Stream) -> Result<()> {
        let variant = &self.plan.variant;
        let (device, layout) = (variant.device, &variant.layout);
        let output = (!layout.printf.is_empty()).then(|| printf::Output::new(device)).transpose()?;
        let spill = (layout.spilled_bytes != 0).then(|| self.spill_buffer()).transpose()?;
        let run =
            self.checked.map(|checked| checked.begin(self.plan, self.bound, block, stream)).transpose()?;

        let mut uses = Uses { buffers: SmallVec::new(), other_memory: access(layout.other_memory) };
        for bound in self.bound {
            uses.add(variant, bound, block)?;
        }
        if let Some(run) = &run {
            run.buffers().for_each(|buffer| uses.add_whole(buffer, Access::READ_WRITE));
        }
        self.put_implicit(block, &mut uses, output.as_ref().map(|output| &output.buffer), spill.as_ref())?;
        let mut images = SmallVec::<[ImageUse<'_>; 4]>::new();
        for &arg in &layout.images {
            let access = access(layout.args[arg as usize].access);
            let image = self.image(arg);
            image.exchange_pixels(stream, false)?;
            images.push(ImageUse { image: image.image(device, access.write)?, access });
        }
        self.dispatch(block, &uses, &images, stream)?;
        for &arg in layout.images.iter().filter(|&&arg| layout.args[arg as usize].access.write) {
            self.image(arg).exchange_pixels(stream, true)?;
        }

        drop((uses, images));
        if let Some(output) = output {
            let (variant, data) = (variant.clone(), self.code.data.clone());
            // SAFETY: the step runs once the launch is complete.
            stream.then(move || unsafe { output.print(&variant, data.as_deref()) });
        }
        run.map_or(Ok(()), |run| run.report_after(stream))
    }

    fn spill_buffer(&self) -> Result<Buffer> {
        let Plan { variant, pieces, .. } = self.plan;
        let items = pieces.iter().map(|(piece, _)| work_items(piece.group_size) * work_items(piece.groups));
        let bytes = items.max().unwrap_or(1) * u64::from(variant.layout.spilled_bytes);
        Ok(variant.device.executor().create_buffer(bytes, executor::Memory::Device)?)
    }

    /// Writes the values that the runtime supplies to every dispatch alike, and declares the buffers among them.
    #[inline]
    fn put_implicit(
        &self,
        block: &mut [u8],
        uses: &mut Uses<'a>,
        output: Option<&'a Buffer>,
        spill: Option<&'a Buffer>,
    ) -> Result<()> {
        let Plan { variant, range, tiling, .. } = self.plan;
        for &(implicit, offset) in &variant.layout.implicit {
            let value = match implicit {
                Implicit::Overflow | Implicit::FirstGlobalId(_) | Implicit::FirstGroupId(_) => continue,
                Implicit::Check(_) => continue,
                Implicit::GlobalOffset(axis) => range.offset[usize::from(axis)],
                Implicit::GlobalSize(axis) => range.global[usize::from(axis)],
                Implicit::GroupCount(axis) => tiling.group_count(range.global, axis.into()),
                Implicit::EnqueuedGroupSize(axis) => tiling.size[usize::from(axis)].into(),
                Implicit::WorkDim => range.dimensions.into(),
                Implicit::ProgramData => uses.add_data(self.code.data.as_deref()),
                Implicit::LibraryData => uses.add_data(variant.tables.as_deref()),
                Implicit::Printf => uses.add_scratch(output),
                Implicit::Spill => uses.add_scratch(spill),
                Implicit::Image(arg, property) => self.image(arg).image_layout()?.property(property),
            };
            put_u64(block, offset, value);
        }
        Ok(())
    }

    #[inline]
    fn dispatch(
        &self,
        block: &mut Block,
        uses: &Uses<'_>,
        images: &[ImageUse<'_>],
        stream: &mut Stream,
    ) -> Result<()> {
        let Plan { variant, range, tiling, pieces, .. } = self.plan;
        let (layout, buffers, other_memory) = (&variant.layout, &uses.buffers[..], uses.other_memory);
        // Each dispatch has a copy of the block that says where it starts.
        let (size, pieces) = (block.len(), &pieces[..]);
        for _ in 1..pieces.len() {
            block.resize(block.len() + size, 0);
            let end = block.len() - size;
            block.copy_within(..size, end);
        }
        let block = &mut block[..];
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
            let launch = executor::Launch { dispatches, buffers, images, other_memory };
            // SAFETY: the launch uses no host memory, and the translator has worked out what it may touch.
            unsafe { stream.submit(&Command::Launch(launch)) }
        };
        // The dispatches of one step may overlap, so those that share memory of their own each get their own.
        if pieces.len() == 1 || layout.spilled_bytes != 0 || self.checked.is_some() {
            (0..pieces.len()).try_for_each(|index| submit(&[dispatch(index)]))
        } else {
            submit(&(0..pieces.len()).map(dispatch).collect::<Vec<_>>())
        }
    }

    fn image(&self, arg: u32) -> &'a Memory {
        match self.bound.iter().find(|bound| bound.arg == Some(arg)) {
            Some(Bound { owner: Owner::Memory(memory), .. }) => memory,
            _ => unreachable!("every image argument is captured"),
        }
    }
}

/// The byte ranges that a launch declares, from which the executor works out its barriers.
struct Uses<'a> {
    buffers: SmallVec<[BufferUse<'a>; 8]>,
    other_memory: Access,
}

impl<'a> Uses<'a> {
    /// Declares a buffer, and writes its address in the block if it is an argument.
    #[inline]
    fn add(&mut self, variant: &Variant, bound: &'a Bound, block: &mut [u8]) -> Result<()> {
        let (access, at) = match bound.arg.map(|arg| &variant.layout.args[arg as usize]) {
            // It is an image, or a pointer that the variant never uses.
            Some(place) if place.offset.is_none() => return Ok(()),
            Some(place) => (access(place.access), place.offset.map(|at| (at, place.address_tag))),
            None => (Access::NONE, None),
        };
        let start = match &bound.owner {
            Owner::Svm(allocation) => {
                variant.device.check_svm()?;
                let (buffer, offset) = allocation.buffer_at(allocation.address());
                self.buffers.push(BufferUse { buffer, offset, size: allocation.size(), access });
                allocation.address()
            }
            Owner::Unknown => {
                self.other_memory.read |= access.read;
                self.other_memory.write |= access.write;
                0
            }
            Owner::Memory(image) if image.layout().is_some() => return Ok(()),
            Owner::Memory(memory) => {
                let may_write = access.write || variant.layout.other_memory.write;
                let (buffer, offset) = memory.buffer(variant.device, may_write)?;
                self.buffers.push(BufferUse { buffer, offset, size: memory.size() as u64, access });
                memory.shared_pointer().unwrap_or(buffer.address() + offset)
            }
        };
        if let Some((at, tag)) = at {
            put_u64(block, at, bound.pointer.unwrap_or(start) | tag);
        }
        Ok(())
    }

    fn add_whole(&mut self, buffer: &'a Buffer, access: Access) {
        self.buffers.push(BufferUse { buffer, offset: 0, size: buffer.size(), access });
    }

    /// Returns the data's address.
    fn add_data(&mut self, data: Option<&'a Placed>) -> u64 {
        data.map_or(0, |data| {
            self.add_whole(&data.buffer, Access { read: true, write: data.is_writable });
            data.address
        })
    }

    /// Returns the address of a buffer that is the launch's own.
    fn add_scratch(&mut self, buffer: Option<&'a Buffer>) -> u64 {
        buffer.inspect(|buffer| self.add_whole(buffer, Access::READ_WRITE)).map_or(0, Buffer::address)
    }
}

#[inline]
fn access(translator::Access { read, write }: translator::Access) -> Access {
    Access { read, write }
}

#[inline]
pub(super) fn put_u64(block: &mut [u8], offset: u32, value: u64) {
    block[offset as usize..][..8].copy_from_slice(&value.to_le_bytes());
}
