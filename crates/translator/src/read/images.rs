//! Image reads, writes and queries.
//!
//! Sampling is computed here, around plain texel fetches. Vulkan's samplers cannot use unnormalized
//! coordinates on arrays and volumes, and their filtering is coarser than OpenCL's formulas. A sampler
//! is therefore a number, and a literal one folds down to the one mode that it names.

use rspirv::spirv::{GlslStd450Op as Glsl, ImageOperands, Op as Spv};
use smallvec::{SmallVec, smallvec};

use super::{Reader, Result};
use crate::ir::{BinOp, Builder, CastOp, CmpOp, Op, Texel, Ty, Value, Values};
use crate::spirv::{Instruction, Shape};
use crate::{ImageAccess, ImageProperty, ImageShape, refuse};

// OpenCL C's `CLK_` sampler bits.
const NORMALIZED: u64 = 0x1;
const ADDRESS_MASK: u64 = 0xe;
const ADDRESS_CLAMP: u64 = 0x4;
const ADDRESS_REPEAT: u64 = 0x6;
const ADDRESS_MIRRORED: u64 = 0x8;
const FILTER_NEAREST: u64 = 0x10;
const FILTER_LINEAR: u64 = 0x20;

/// `CL_R` and `CL_SNORM_INT8`, from which SPIR-V numbers channel orders and types.
const FIRST_ORDER: u64 = 0x10b0;
const FIRST_TYPE: u64 = 0x10d0;
/// The orders whose border is opaque: `CL_R`, `CL_RG`, `CL_RGB`, `CL_LUMINANCE`, `CL_DEPTH`, `CL_sRGB`.
const OPAQUE_ORDERS: u64 = 1 << 0 | 1 << 2 | 1 << 4 | 1 << 9 | 1 << 13 | 1 << 15;
/// `CL_SIGNED_INT8`, which the other two signed integer types follow.
const FIRST_SIGNED_TYPE: u64 = 0x10d7;

pub(super) fn sampler_bits(inst: Instruction) -> Result<u64> {
    let filter = if inst.word(2)? == 0 { FILTER_NEAREST } else { FILTER_LINEAR };
    Ok(u64::from(inst.word(0)?) << 1 & ADDRESS_MASK | u64::from(inst.word(1)? != 0) | filter)
}

pub(super) fn read(r: &mut Reader, inst: Instruction) -> Result<Option<Values>> {
    let lanes = match inst.op {
        Spv::Image => Ok(smallvec![image_operand(r, inst)?.0.index]),
        Spv::ImageRead | Spv::ImageSampleExplicitLod => read_texel(r, inst),
        Spv::ImageWrite => write_texel(r, inst),
        Spv::ImageQuerySize | Spv::ImageQuerySizeLod => {
            let ((image, _), (ty, _)) = (image_operand(r, inst)?, r.result(inst)?);
            let size = |&property| {
                let size = image.query(&mut r.b, property);
                r.b.resize(size, ty, false)
            };
            Ok(image.coordinates().iter().map(size).collect())
        }
        Spv::ImageQueryOrder | Spv::ImageQueryFormat => {
            let (property, first) = match inst.op {
                Spv::ImageQueryOrder => (ImageProperty::ChannelOrder, FIRST_ORDER),
                _ => (ImageProperty::ChannelType, FIRST_TYPE),
            };
            let code = image_operand(r, inst)?.0.query(&mut r.b, property);
            Ok(smallvec![r.b.bin_imm(BinOp::Sub, code, first)])
        }
        _ => return Ok(None),
    };
    lanes.map(Some)
}

#[derive(Clone, Copy)]
struct Image {
    index: Value,
    shape: ImageShape,
    constant: bool,
}

/// How texels are seen: as floats or integers, and as signed if that is true at run time.
#[derive(Clone, Copy)]
struct View {
    image: Image,
    ty: Ty,
    signed: Value,
}

/// The image in operand zero, and its sampler if it has one.
fn image_operand(r: &mut Reader, inst: Instruction) -> Result<(Image, Option<Value>)> {
    let (types, mut ty) = (&r.unit.types, r.operand_type(inst, 0)?);
    if let Shape::SampledImage(inner) = types.get(ty)?.shape {
        ty = inner;
    }
    let Shape::Image(shape, access) = types.get(ty)?.shape else { refuse!("Op{:?} needs an image", inst.op) };
    let lanes = r.operand(inst, 0)?;
    Ok((Image { index: lanes[0], shape, constant: access == ImageAccess::Read }, lanes.get(1).copied()))
}

impl Image {
    /// The size that bounds each coordinate.
    fn coordinates(self) -> &'static [ImageProperty] {
        use ImageProperty::*;
        match self.shape {
            ImageShape::D1 | ImageShape::D1Buffer => &[Width],
            ImageShape::D1Array => &[Width, Layers],
            ImageShape::D2 => &[Width, Height],
            ImageShape::D2Array => &[Width, Height, Layers],
            ImageShape::D3 => &[Width, Height, Depth],
        }
    }

    fn query(self, b: &mut Builder, property: ImageProperty) -> Value {
        let value = b.emit(Op::ImageQuery(property), Ty::I64, &[self.index]);
        b.resize(value, Ty::I32, false)
    }

    /// The coordinates in operand one, without the unused fourth.
    fn position(self, r: &mut Reader, inst: Instruction) -> Result<Values> {
        match r.operand(inst, 1)?.get(..self.coordinates().len()) {
            Some(used) => Ok(used.into()),
            None => refuse!("Op{:?} has too few coordinates", inst.op),
        }
    }

    /// Before SPIR-V 1.4 an instruction does not say whether integers are signed, so the image does.
    fn view(self, b: &mut Builder, lane: Ty, image_operands: &[u32]) -> View {
        let operands = ImageOperands::from_bits_retain(image_operands.first().copied().unwrap_or(0));
        let signed = if lane.is_float()
            || operands.intersects(ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND)
        {
            b.bool(lane.is_int() && operands.contains(ImageOperands::SIGN_EXTEND))
        } else {
            let channel_type = self.query(b, ImageProperty::ChannelType);
            let relative = b.bin_imm(BinOp::Sub, channel_type, FIRST_SIGNED_TYPE);
            b.cmp_imm(CmpOp::ULt, relative, 3)
        };
        View { image: self, ty: if lane.is_float() { Ty::F32 } else { Ty::I32 }, signed }
    }
}

impl View {
    fn with_sign(self, b: &mut Builder, access: impl Fn(&mut Builder, Texel) -> Values) -> Values {
        let texel = |signed| Texel { shape: self.image.shape, signed, constant: self.image.constant };
        match b.func.constant(self.signed) {
            Some(signed) => access(b, texel(signed != 0)),
            None => b.if_else(self.signed, |b| access(b, texel(true)), |b| access(b, texel(false))),
        }
    }

    fn fetch(self, b: &mut Builder, position: &[Value]) -> Values {
        let position = b.pack(position);
        self.with_sign(b, |b, texel| {
            let color = b.emit(Op::ImageRead(texel), self.ty.with_lanes(4), &[self.image.index, position]);
            b.unpack(color)
        })
    }
}

fn convert(b: &mut Builder, lane: Value, ty: Ty) -> Value {
    if ty.is_float() { b.cast(CastOp::FConvert, lane, ty) } else { b.resize(lane, ty, false) }
}

fn read_texel(r: &mut Reader, inst: Instruction) -> Result<Values> {
    let ((image, sampler), (ty, count)) = (image_operand(r, inst)?, r.result(inst)?);
    let (position, view) = (image.position(r, inst)?, image.view(&mut r.b, ty, inst.rest(2)));
    let b = &mut r.b;
    let color = match sampler {
        Some(bits) => Sampling::new(b, view, bits, r.target.contracts(Ty::F32)).sample(b, &position),
        None => view.fetch(b, &position),
    };
    Ok(color.into_iter().take(count).map(|lane| convert(b, lane, ty)).collect())
}

fn write_texel(r: &mut Reader, inst: Instruction) -> Result<Values> {
    let ((image, _), (ty, _)) = (image_operand(r, inst)?, r.unit.types.numeric(r.operand_type(inst, 2)?)?);
    let (position, lanes) = (image.position(r, inst)?, r.operand(inst, 2)?);
    let b = &mut r.b;
    let view = image.view(b, ty, inst.rest(3));
    let color: Values = lanes.iter().cycle().take(4).map(|&lane| convert(b, lane, view.ty)).collect();
    let args = [image.index, b.pack(&position), b.pack(&color)];
    Ok(view.with_sign(b, |b, texel| {
        b.emit(Op::ImageWrite(texel), Ty::VOID, &args);
        Values::new()
    }))
}

/// A texel's index along one axis.
#[derive(Clone, Copy)]
struct Tap {
    index: Value,
    /// The border colour stands in for the texel.
    outside: Value,
}

/// A read through a sampler, following the OpenCL specification's section on image addressing.
struct Sampling {
    view: View,
    normalized: Value,
    linear: Value,
    has_border: Value,
    repeats: Value,
    mirrors: Value,
    /// Weights are multiplied and added with one rounding.
    fuses: bool,
}

impl Sampling {
    fn new(b: &mut Builder, view: View, bits: Value, fuses: bool) -> Sampling {
        let mut field_is = |mask, value| {
            let field = b.bin_imm(BinOp::And, bits, mask);
            b.cmp_imm(CmpOp::Eq, field, value)
        };
        Sampling {
            view,
            normalized: field_is(NORMALIZED, NORMALIZED),
            linear: field_is(FILTER_LINEAR, FILTER_LINEAR),
            has_border: field_is(ADDRESS_MASK, ADDRESS_CLAMP),
            repeats: field_is(ADDRESS_MASK, ADDRESS_REPEAT),
            mirrors: field_is(ADDRESS_MASK, ADDRESS_MIRRORED),
            fuses,
        }
    }

    fn sample(&self, b: &mut Builder, position: &[Value]) -> Values {
        let (mut axes, mut layer) = (SmallVec::<[(Value, Value); 3]>::new(), None);
        for (&coordinate, &property) in position.iter().zip(self.view.image.coordinates()) {
            let size = self.view.image.query(b, property);
            match property {
                ImageProperty::Layers => layer = Some(nearest_layer(b, coordinate, size)),
                _ => axes.push((self.in_texels(b, coordinate, size), size)),
            }
        }
        let nearest = |b: &mut Builder| {
            let tap = |&(coordinate, size): &(Value, Value)| {
                let index = floor_to_int(b, coordinate);
                self.tap(b, index, size)
            };
            let taps: SmallVec<[Tap; 3]> = axes.iter().map(tap).collect();
            self.texel(b, &taps, layer)
        };
        if !self.view.ty.is_float() || !b.ty(position[0]).is_float() {
            return nearest(b);
        }
        b.if_else(self.linear, |b| self.filter(b, &axes, layer), nearest)
    }

    /// A coordinate in units of texels, folded into the image if the sampler repeats.
    fn in_texels(&self, b: &mut Builder, coordinate: Value, size: Value) -> Value {
        if !b.ty(coordinate).is_float() {
            return coordinate;
        }
        let whole = b.glsl(Glsl::Floor, Ty::F32, &[coordinate]);
        let repeated = b.bin(BinOp::FSub, coordinate, whole);

        let half = b.float(Ty::F32, 0.5);
        let periods = b.bin(BinOp::FMul, coordinate, half);
        let periods = b.glsl(Glsl::RoundEven, Ty::F32, &[periods]);
        let nearest_even = b.bin(BinOp::FAdd, periods, periods);
        let distance = b.bin(BinOp::FSub, coordinate, nearest_even);
        let mirrored = b.glsl(Glsl::FAbs, Ty::F32, &[distance]);

        let folded = b.select(self.repeats, repeated, coordinate);
        let folded = b.select(self.mirrors, mirrored, folded);
        let size = b.cast(CastOp::UToF, size, Ty::F32);
        let scaled = b.bin(BinOp::FMul, folded, size);
        b.select(self.normalized, scaled, coordinate)
    }

    /// Applies the addressing mode. Without one, reads still stay inside the image.
    fn tap(&self, b: &mut Builder, index: Value, size: Value) -> Tap {
        let (inside, negative) = (b.cmp(CmpOp::ULt, index, size), b.cmp_imm(CmpOp::SLt, index, 0));
        let (zero, last) = (b.u32(0), b.bin_imm(BinOp::Sub, size, 1));
        let opposite_edge = b.select(negative, last, zero);
        let wrapped = b.select(inside, index, opposite_edge);
        let clamped = b.glsl(Glsl::SClamp, Ty::I32, &[index, zero, last]);
        let outside = b.not(inside);
        Tap {
            index: b.select(self.repeats, wrapped, clamped),
            outside: b.bin(BinOp::And, self.has_border, outside),
        }
    }

    fn texel(&self, b: &mut Builder, taps: &[Tap], layer: Option<Value>) -> Values {
        let position: Values = taps.iter().map(|tap| tap.index).chain(layer).collect();
        let outside = taps.iter().fold(b.bool(false), |so_far, tap| b.bin(BinOp::Or, so_far, tap.outside));
        let color = self.view.fetch(b, &position);

        let ty = self.view.ty;
        let (zero, one) =
            (b.constant(ty, 0), if ty.is_float() { b.float(ty, 1.0) } else { b.constant(ty, 1) });
        let (order, opaque_orders) =
            (self.view.image.query(b, ImageProperty::ChannelOrder), b.u32(OPAQUE_ORDERS as u32));
        let order = b.bin_imm(BinOp::Sub, order, FIRST_ORDER);
        let shifted = b.bin(BinOp::LShr, opaque_orders, order);
        let bit = b.bin_imm(BinOp::And, shifted, 1);
        let opaque = b.cmp_imm(CmpOp::Ne, bit, 0);
        let border = [zero, zero, zero, b.select(opaque, one, zero)];
        color.into_iter().zip(border).map(|(lane, border)| b.select(outside, border, lane)).collect()
    }

    /// Blends the two, four or eight texels around a point.
    fn filter(&self, b: &mut Builder, axes: &[(Value, Value)], layer: Option<Value>) -> Values {
        let (half, one) = (b.float(Ty::F32, 0.5), b.float(Ty::F32, 1.0));
        let neighbours = |&(coordinate, size): &(Value, Value)| {
            let centred = b.bin(BinOp::FSub, coordinate, half);
            let (low, whole) = (floor_to_int(b, centred), b.glsl(Glsl::Floor, Ty::F32, &[centred]));
            let (high, fraction) = (b.bin_imm(BinOp::Add, low, 1), b.bin(BinOp::FSub, centred, whole));
            [(self.tap(b, low, size), b.bin(BinOp::FSub, one, fraction)), (self.tap(b, high, size), fraction)]
        };
        let sides: SmallVec<[_; 3]> = axes.iter().map(neighbours).collect();
        let mut sum: Values = smallvec![b.constant(Ty::F32, 0); 4];
        for corner in 0..1 << axes.len() {
            let picks = sides.iter().enumerate().map(|(axis, sides)| sides[corner >> axis & 1]);
            let taps: SmallVec<[Tap; 3]> = picks.clone().map(|(tap, _)| tap).collect();
            let weight =
                picks.map(|(_, weight)| weight).reduce(|x, y| b.bin(BinOp::FMul, x, y)).unwrap_or(one);
            for (sum, lane) in sum.iter_mut().zip(self.texel(b, &taps, layer)) {
                *sum = b.float_mad(self.fuses, [weight, lane, *sum]);
            }
        }
        sum
    }
}

/// Rounds a float down, to a range that is wider than any image and safe to convert.
fn floor_to_int(b: &mut Builder, coordinate: Value) -> Value {
    if !b.ty(coordinate).is_float() {
        return coordinate;
    }
    let whole = b.glsl(Glsl::Floor, Ty::F32, &[coordinate]);
    let (low, high) = (b.float(Ty::F32, -2.0), b.float(Ty::F32, f64::from(1 << 30)));
    let bounded = b.glsl(Glsl::NClamp, Ty::F32, &[whole, low, high]);
    b.cast(CastOp::FToS, bounded, Ty::I32)
}

fn nearest_layer(b: &mut Builder, coordinate: Value, layers: Value) -> Value {
    let rounded = if b.ty(coordinate).is_float() {
        b.glsl(Glsl::RoundEven, Ty::F32, &[coordinate])
    } else {
        coordinate
    };
    let args = [floor_to_int(b, rounded), b.u32(0), b.bin_imm(BinOp::Sub, layers, 1)];
    b.glsl(Glsl::SClamp, Ty::I32, &args)
}
