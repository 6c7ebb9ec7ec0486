//! Finds the objects in local and global memory, and what the source does to each.

use rspirv::spirv::Op as Spv;
use rustc_hash::{FxHashMap, FxHashSet};

use super::bounds::Shadow;
use super::{Checker, input, is_checked, volatile};
use crate::analysis::{Class, Provenance};
use crate::ir::{Builder, CmpOp, Function, Inst, Op, Preds, Space, Ty, Value};
use crate::{Access, CheckInput, Region, SharedObject};

/// An access whose object can be followed.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub region: Region,
    pub class: Class,
    /// The granule of every object that it may be to.
    pub granule: u32,
    /// An exchange only writes, since programs store with it.
    pub access: Access,
    /// It is neither atomic nor used as if it were.
    pub is_plain: bool,
    /// The index of its object, if that is always the same.
    pub object: Option<u32>,
}

#[derive(Default)]
pub(super) struct Survey {
    pub objects: Vec<SharedObject>,
    pub uses: FxHashMap<Value, Use>,
    /// The indices of the objects that each class of pointers may reach.
    members: FxHashMap<(Class, Region), Vec<u32>>,
    /// For each region, whether an object may be written by an access that is not among the `uses`.
    pub has_hidden_writes: [bool; 2],
    /// For each region, whether it is written, and the source has an access to it that cells cannot note.
    pub has_hidden_races: [bool; 2],
    /// The classes that are written atomically, or as if so.
    flags: FxHashSet<Class>,
}

fn region_of(space: Space) -> Option<Region> {
    match space {
        Space::Local => Some(Region::Local),
        Space::Global => Some(Region::Global),
        _ => None,
    }
}

/// What an access does to memory.
pub(super) fn access_of(func: &Function, access: Value) -> Access {
    let inst = &func[access];
    let only_reads = matches!(inst.op, Op::Load(_) | Op::MatrixLoad(..) | Op::Atomic(Spv::AtomicLoad, _));
    Access { read: inst.ty != Ty::VOID, write: !only_reads }
}

/// Every access to shared memory, with its pointer's class. Loads whose results are unused are left out: clang makes one
/// of a whole `volatile` vector in order to assign to a component.
pub(super) fn accesses(func: &Function, provenance: &Provenance) -> Vec<(Value, Class, Region)> {
    let used: FxHashSet<Value> = func.uses().collect();
    let shared = |(value, inst): (Value, &Inst)| {
        (!matches!(inst.op, Op::Load(_)) || used.contains(&value)).then_some(())?;
        let region = region_of(inst.op.mem()?.space)?;
        Some((value, provenance.class(inst.args[0]), region))
    };
    func.insts().filter_map(shared).collect()
}

impl Survey {
    pub fn new(
        func: &mut Function,
        checker: &mut Checker,
        provenance: &Provenance,
        accesses: &[(Value, Class, Region)],
    ) -> Survey {
        let mut this = Survey::default();
        let mut classes = Vec::new();
        for &(object, space) in &provenance.objects {
            let op = func[object].op;
            let Some((region, declared)) = region_of(space).zip(checker.source.declared(op)) else {
                continue;
            };
            let (class, object) = (provenance.class(object), checker.shadows.number(checker.source, op) - 1);
            this.members.entry((class, region)).or_default().push(object);
            this.objects.push(SharedObject {
                object,
                region,
                declared,
                granule: 16,
                is_written: false,
                is_plain: false,
            });
            classes.push(class);
        }

        this.has_hidden_races = [Region::Local, Region::Global].map(|region| {
            let in_source =
                |&&(value, _, its): &&(Value, Class, Region)| its == region && is_checked(func[value].op);
            let mut is_hidden = |&(value, class, _): &(Value, Class, Region)| {
                let origin = checker.shadows.origin(func, checker.source, func[value].args[0]);
                func[value].op.is_matrix()
                    || class == provenance.wild() && origin.is_some_and(|origin| origin.may_be_unknown)
            };
            accesses.iter().filter(in_source).any(|&(value, ..)| access_of(func, value).write)
                && accesses.iter().filter(in_source).any(&mut is_hidden)
        });

        let (guesses, stand_ins) = (first_guesses(func), volatile::stand_ins(func));
        let mut totals = FxHashMap::<(Class, Region), (u32, bool, bool)>::default();
        for &(value, class, region) in accesses {
            let (op, mut access) = (func[value].op, access_of(func, value));
            let Some(mem) = op.mem().filter(|_| this.members.contains_key(&(class, region))) else {
                continue;
            };
            let Some(origin) = checker.shadows.origin(func, checker.source, func[value].args[0]) else {
                continue;
            };
            let is_hidden = mem.site == 0 || op.is_matrix();
            this.has_hidden_writes[region as usize] |= access.write && (is_hidden || origin.may_be_unknown);
            if is_hidden {
                continue;
            }
            access.read &= !matches!(op, Op::Atomic(Spv::AtomicExchange, _));
            let is_plain =
                !(matches!(op, Op::Atomic(..)) || stand_ins.contains(&value) || guesses.contains(&value));
            this.flags.extend((access.write && !is_plain).then_some(class));
            let (granule, is_written, has_plain) =
                totals.entry((class, region)).or_insert((16, false, false));
            *granule = func.accessed(value).size().min(*granule);
            (*is_written, *has_plain) = (*is_written || access.write, *has_plain || is_plain);
            let object = origin.object();
            this.uses.insert(value, Use { region, class, granule: 0, access, is_plain, object });
        }
        this.uses.values_mut().for_each(|used| used.granule = totals[&(used.class, used.region)].0);
        let mut classes = classes.into_iter();
        this.objects.retain_mut(|object| {
            let total = classes.next().and_then(|class| totals.get(&(class, object.region)));
            total.map(|&total| (object.granule, object.is_written, object.is_plain) = total).is_some()
        });
        this
    }

    /// Whether a load may see an atomic store, or one that stands in for it.
    pub fn may_read_flag(&self, load: Value) -> bool {
        self.uses.get(&load).is_none_or(|used| self.flags.contains(&used.class))
    }

    /// What the runtime supplies for the object of an access; `otherwise` if that is unknown.
    pub fn input_for(
        &self,
        b: &mut Builder,
        (used, shadow): (&Use, Shadow),
        which: fn(u32) -> CheckInput,
        otherwise: Value,
    ) -> Value {
        let candidates =
            used.object.as_ref().map_or(&self.members[&(used.class, used.region)][..], std::slice::from_ref);
        candidates.iter().fold(otherwise, |so_far, &object| {
            let is_this = b.cmp_imm(CmpOp::Eq, shadow.object, u64::from(object) + 1);
            let supplied = input(b, which(object), b.ty(otherwise));
            b.select(is_this, supplied, so_far)
        })
    }
}

/// The loads whose values are what a compare-exchange expects. A stale one only costs another attempt.
fn first_guesses(func: &mut Function) -> FxHashSet<Value> {
    let preds = Preds::new(func);
    let mut passed = FxHashMap::<Value, Vec<Value>>::default();
    for edge in preds.order.iter().flat_map(|&block| &func[block].edges) {
        for (arg, param) in func.passed(edge) {
            passed.entry(param).or_default().push(arg);
        }
    }
    let exchanges =
        func.insts().filter(|(_, inst)| matches!(inst.op, Op::Atomic(Spv::AtomicCompareExchange, _)));
    let mut pending: Vec<Value> = exchanges.map(|(_, inst)| inst.args[4]).collect();
    let mut seen = FxHashSet::default();
    while let Some(value) = pending.pop() {
        match func[value].op {
            _ if !seen.insert(value) => {}
            Op::Cast(_) | Op::Select => pending.extend(&func[value].args),
            Op::Param => pending.extend(passed.get(&value).into_iter().flatten()),
            _ => {}
        }
    }
    seen
}
