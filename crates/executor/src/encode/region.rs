//! Where a box of bytes lies.

use std::sync::Arc;

use super::{
    tracker::Use,
    work::{Access, Place},
};
use crate::{
    error::{Error, Result},
    host::{Extent, Strided},
    memory::{Block, Pixels, Texture},
};

/// A box that commands on the device can reach.
#[derive(Clone, Copy)]
pub(crate) enum Region<'a> {
    Block(&'a Arc<Block>, Strided),
    Texture(&'a Arc<Texture>, [u32; 3]),
}

impl<'a> Region<'a> {
    pub fn used(self, extent: Extent, access: Access) -> Use<'a> {
        match self {
            Region::Block(block, bytes) => Use::Block(block, bytes.span(extent), access),
            Region::Texture(texture, _) => Use::Texture(texture, access),
        }
    }

    pub fn at(self, offset: [u64; 3]) -> Self {
        match self {
            Region::Block(block, bytes) => Region::Block(block, bytes.at(offset)),
            Region::Texture(texture, [x, y, z]) => {
                let pixels = (offset[0] / texture.pixel_bytes) as u32;
                Region::Texture(texture, [x + pixels, y + offset[1] as u32, z + offset[2] as u32])
            }
        }
    }
}

/// A [`Place`] whose bounds have been checked.
#[derive(Clone, Copy)]
pub(crate) enum Side<'a> {
    Host(Strided),
    Device(Region<'a>),
}

impl<'a> Side<'a> {
    pub fn new(place: Place<'a>, extent: Extent) -> Result<Side<'a>> {
        let in_block = |block, start, pitch, end| {
            let bytes =
                Strided::checked(start, pitch, extent).filter(|bytes| bytes.span(extent).end <= end)?;
            Some(Side::Device(Region::Block(block, bytes)))
        };
        let side = match place {
            _ if extent.iter().try_fold(1, |bytes: u64, &count| bytes.checked_mul(count)).is_none() => None,
            Place::Host { pointer, pitch } => Strided::checked(pointer as u64, pitch, extent).map(Side::Host),
            Place::Buffer { buffer, offset, pitch } => in_block(buffer.block(), offset, pitch, buffer.size()),
            Place::Image { image, origin } => match &image.0 {
                Pixels::Buffer(view) if origin[1..] == [0, 0] && extent[1..] == [1, 1] => {
                    let start = view.offset + u64::from(origin[0]) * view.pixel_bytes;
                    in_block(view.buffer.block(), start, [0; 2], view.offset + view.bytes)
                }
                Pixels::Buffer(_) => None,
                Pixels::Texture(texture) => {
                    let pixels = [extent[0] / texture.pixel_bytes, extent[1], extent[2]];
                    let fits = |axis: usize| {
                        pixels[axis].saturating_add(origin[axis].into()) <= texture.size[axis].into()
                    };
                    (extent[0].is_multiple_of(texture.pixel_bytes) && (0..3).all(fits))
                        .then_some(Side::Device(Region::Texture(texture, origin)))
                }
            },
        };
        side.ok_or(Error::Invalid("a region is out of bounds"))
    }

    /// Where the host can reach it slowly, if it can.
    pub fn in_aperture(self) -> Option<Strided> {
        let Side::Device(Region::Block(block, bytes)) = self else { return None };
        Some(bytes.at([block.aperture_address?, 0, 0]))
    }

    /// Where the host can reach it at full speed, if it can.
    pub fn on_host(self) -> Option<Strided> {
        match self {
            Side::Host(bytes) => Some(bytes),
            Side::Device(Region::Block(block, bytes)) => Some(bytes.at([block.host_address?, 0, 0])),
            Side::Device(Region::Texture(..)) => None,
        }
    }
}
