//! Alias analysis: which accesses may touch the same bytes, and which surely do.
//!
//! Accesses are told apart by address space, then by the objects that their pointers can reach, then by the
//! [polynomials](super::Polynomial) of their addresses. Two addresses are compared for equal values of whatever they
//! are computed from, so a caller that looks across trips of a loop must have one of them invariant there.
//!
//! Needs: generic pointers resolved.

use rustc_hash::FxHashMap;

use super::polynomial::{Polynomial, Polynomials};
use super::{Class, Environment, Provenance};
use crate::ir::{Function, Op, Space, Value};

/// What else can reach a class's global memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Sharing {
    /// Only wild pointers.
    Exclusive,
    /// Also the other arguments that are not exclusive.
    Shared,
    /// Anything, as its own pointers are wild.
    Wild,
}

/// The objects that an access may be to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Region {
    pub space: Space,
    /// `None` for images, which may share a buffer's memory.
    class: Option<Class>,
    sharing: Sharing,
}

impl Region {
    /// Of some regions of global memory, the one that may overlap the most. Any region that may overlap one of the
    /// others is that other, or may overlap this.
    pub fn most_shared(regions: impl Iterator<Item = Region>) -> Option<Region> {
        regions.max_by_key(|region| region.sharing)
    }

    pub fn may_overlap(self, other: Region) -> bool {
        let is_shared = self.sharing.max(other.sharing) == Sharing::Wild
            || self.sharing.min(other.sharing) == Sharing::Shared;
        self.space == other.space && (self.class == other.class || self.space == Space::Global && is_shared)
    }
}

/// The bytes that an access touches.
#[derive(Clone, Copy)]
pub(crate) struct Location {
    pub region: Region,
    pub size: u32,
    /// `None` if it may be anywhere in the region.
    pub address: Option<Address>,
}

#[derive(Clone, Copy)]
pub(crate) struct Address {
    /// Where the pointer's chain of offsets starts.
    pub origin: Value,
    /// Names the terms of its polynomial: addresses with one stem differ by a constant in their low 32 bits.
    pub stem: Stem,
    low_offset: u32,
    /// A power of two that divides every term but the origin.
    granule: u32,
    /// The pointer, as [`Function::base_and_offset`] splits it.
    split: (Value, i64),
    /// Its object is so small that the low 32 bits of two addresses in it tell their distance.
    pub small: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Stem(u32);

impl Location {
    /// How many bytes further on `other` starts, if that is known.
    pub fn distance_to(&self, other: &Location) -> Option<i64> {
        let (a, b) = self.address.zip(other.address).filter(|_| self.region == other.region)?;
        if a.split.0 == b.split.0 {
            return Some(b.split.1.wrapping_sub(a.split.1));
        }
        (a.small && a.stem == b.stem).then(|| (b.low_offset.wrapping_sub(a.low_offset) as i32).into())
    }

    /// The offset of `inner`, if it surely lies within this.
    pub fn offset_of(&self, inner: &Location) -> Option<u32> {
        let room = self.size.checked_sub(inner.size)?;
        u32::try_from(self.distance_to(inner)?).ok().filter(|&offset| offset <= room)
    }

    pub fn must_alias(&self, other: &Location) -> bool {
        self.size == other.size && self.distance_to(other) == Some(0)
    }

    pub fn may_alias(&self, other: &Location) -> bool {
        let (a, b) = match (self.address, other.address) {
            _ if !self.region.may_overlap(other.region) => return false,
            (Some(a), Some(b)) if a.origin == b.origin => (a, b),
            _ => return true,
        };
        // The distance is known modulo a power of two.
        let mask = if a.stem == b.stem { u32::MAX } else { a.granule.min(b.granule) - 1 };
        let ahead = b.low_offset.wrapping_sub(a.low_offset);
        ahead & mask < self.size || ahead.wrapping_neg() & mask < other.size
    }
}

/// What an instruction does to memory.
#[derive(Clone, Copy)]
pub(crate) enum Effect<'a> {
    None,
    Read(&'a Location),
    Write(&'a Location),
    /// A barrier, fence, atomic or volatile access, or the like. No access may move across it.
    Fence,
}

pub(crate) struct Aliases {
    locations: FxHashMap<Value, Location>,
    stems: Vec<Polynomial>,
}

impl Aliases {
    pub fn new(env: Environment, func: &Function) -> Aliases {
        let provenance = Provenance::new(env, func);
        let mut classes = FxHashMap::from_iter([(provenance.wild(), (Sharing::Wild, false))]);
        for &(object, space) in &provenance.objects {
            let (sharing, small) =
                classes.entry(provenance.class(object)).or_insert((Sharing::Exclusive, true));
            if let (Op::Argument { index, .. }, Space::Global) = (func[object].op, space) {
                let facts = env.facts.arg(index);
                let is_trusted = env.facts.args.is_empty() && env.info.args[index as usize].is_restrict;
                *small &= facts.small;
                if !facts.exclusive && !is_trusted {
                    *sharing = Sharing::Shared.max(*sharing);
                }
            }
        }

        let (mut polynomials, mut stem_ids) = (Polynomials::default(), FxHashMap::default());
        let mut this = Aliases { locations: FxHashMap::default(), stems: Vec::new() };
        for (value, inst) in func.insts() {
            let Some(mem) = inst.op.mem() else {
                if inst.op.is_image_access() {
                    let region = Region { space: Space::Global, class: None, sharing: Sharing::Shared };
                    this.locations.insert(value, Location { region, size: 0, address: None });
                }
                continue;
            };
            let pointer = inst.args[0];
            let (class, origin) = (provenance.class(pointer), provenance.origin(pointer));
            let (sharing, small) = classes.get(&class).copied().unwrap_or((Sharing::Wild, false));
            let Polynomial { terms, constant } = polynomials.of(func, pointer);
            let stem = stem_ids.get(terms).copied().unwrap_or_else(|| {
                this.stems.push(Polynomial { terms: terms.clone(), constant: 0 });
                *stem_ids.entry(terms.clone()).or_insert(Stem(this.stems.len() as u32 - 1))
            });
            // A pointer whose polynomial grew too large is a term itself, and makes the granule one.
            let steps = terms.iter().filter(|(factors, _)| factors[..] != [origin]);
            let granule =
                1 << steps.fold(1 << 31, |bits, (_, coefficient)| bits | coefficient).trailing_zeros();
            let (split, small) = (func.base_and_offset(pointer), small || mem.space != Space::Global);
            let address = Address { origin, stem, low_offset: *constant, granule, split, small };
            let region = Region { space: mem.space, class: Some(class), sharing };
            let address = Some(address).filter(|_| !inst.op.is_matrix());
            this.locations.insert(value, Location { region, size: func.accessed(value).size(), address });
        }
        this
    }

    /// Where an access is. It must have been in the function that was analysed.
    pub fn location(&self, access: Value) -> &Location {
        &self.locations[&access]
    }

    pub fn effect(&self, func: &Function, value: Value) -> Effect<'_> {
        match func[value].op {
            Op::Load(mem) | Op::Store(mem) if mem.volatile => Effect::Fence,
            Op::Load(_) | Op::ImageRead(_) => Effect::Read(self.location(value)),
            Op::Store(_) | Op::ImageWrite(_) => Effect::Write(self.location(value)),
            op if op.has_effect() => Effect::Fence,
            _ => Effect::None,
        }
    }

    /// The low 32 bits of an address.
    pub fn polynomial(&self, address: Address) -> Polynomial {
        Polynomial { constant: address.low_offset, ..self.stems[address.stem.0 as usize].clone() }
    }
}
