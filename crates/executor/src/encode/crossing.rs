//! Large copies between pinned memory and a discrete GPU's, which can run beside other work.
//!
//! A queue stops for the driver's own copy. A shader's copy is one more dispatch of its wave, so with one in each
//! direction the bus is busy both ways while kernels run.

use std::sync::Arc;

use super::{
    copy::{copy_rows, max_window, vector_copy},
    encoder::Encoder,
    hazard::Direction,
    launch::dispatch_shader,
    region::Region,
    shaders::Shader,
    tracker::Tracker,
};
use crate::{
    adapter::Adapter,
    error::Result,
    host::{Extent, MIB, Strided},
    memory::{BUFFER_ALIGNMENT, Block},
};

/// A smaller copy is over in tens of microseconds, and leaves little to gain.
const MIN_BYTES: u64 = MIB;
/// Each work-item has 16 bytes under way. This many fill the bus, and leave nearly all of the device to kernels.
const UPLOAD_ITEMS: u64 = 16 << 10;
/// A store waits for no answer, so far fewer will do. More hold up an upload's requests, which travel the same way.
const DOWNLOAD_ITEMS: u64 = 2 << 10;

pub(crate) struct Crossing<'a> {
    from: (&'a Arc<Block>, Strided),
    to: (&'a Arc<Block>, Strided),
    bytes: u64,
    pub direction: Direction,
}

impl<'a> Crossing<'a> {
    /// `None` for any other copy.
    pub fn new(adapter: &Adapter, from: Region<'a>, to: Region<'a>, extent: Extent) -> Option<Self> {
        let (Region::Block(source, from), Region::Block(dest, to), [bytes @ (MIN_BYTES..), 1, 1]) =
            (from, to, extent)
        else {
            return None;
        };
        let direction = match (source.memory.is_on_device(), dest.memory.is_on_device()) {
            (false, true) => Direction::Upload,
            (true, false) => Direction::Download,
            _ => return None,
        };
        let suits = !adapter.properties.unified_memory
            && (from.start | to.start | bytes).is_multiple_of(16)
            && bytes + BUFFER_ALIGNMENT <= max_window(adapter);
        let [from, to] = [from, to].map(|bytes| Strided { pitch: [0; 2], ..bytes });
        suits.then_some(Crossing { from: (source, from), to: (dest, to), bytes, direction })
    }

    pub fn encode(&self, encoder: &mut Encoder<'_, impl Tracker>) -> Result<()> {
        let extent = [self.bytes, 1, 1];
        let (uses, arguments) = vector_copy(self.from, self.to, extent);
        // An upload that need not wait for the kernels before it is the sign of a pipeline.
        if self.direction == Direction::Upload && encoder.can_overlap_a_dispatch(&uses) {
            encoder.interleave();
        }
        if !encoder.interleaves() {
            copy_rows(encoder, self.from, self.to, extent);
            return Ok(());
        }
        encoder.prepare_crossing(&uses, self.direction);
        let items = if self.direction == Direction::Upload { UPLOAD_ITEMS } else { DOWNLOAD_ITEMS };
        dispatch_shader(encoder, Shader::CopyVectors, &uses, &arguments, items)
    }
}
