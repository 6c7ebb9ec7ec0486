//! Records what a kernel may do to each buffer, from its accesses and not from `const`.

use rustc_hash::FxHashMap;

use super::{Class, Context, Kernel, Provenance, Storage, accesses_to};
use crate::Access;
use crate::ir::{Op, Space, Value};

impl Access {
    pub(crate) fn include(&mut self, other: Access) {
        self.read |= other.read;
        self.write |= other.write;
    }
}

pub(super) fn record(cx: Context, kernel: &mut Kernel, provenance: &Provenance) {
    let (func, layout) = (&kernel.func, &mut kernel.layout);
    let mut by_object = FxHashMap::<Value, Access>::default();
    let mut by_class = FxHashMap::<Class, Access>::default();
    for value in accesses_to(func, Space::Global) {
        let access = match func[value].op {
            Op::Load(_) | Op::MatrixLoad(..) | Op::Atomic(rspirv::spirv::Op::AtomicLoad, _) => {
                Access { read: true, write: false }
            }
            Op::Store(_) | Op::MatrixStore(..) => Access { read: false, write: true },
            _ => Access { read: true, write: true },
        };
        let pointer = func[value].args[0];
        let class = provenance.class(pointer);
        match provenance.object(pointer) {
            // `p + (q - p)` reaches `q` by way of `p`, so wild objects answer for each other.
            Some(object) if class != provenance.wild() => {
                by_object.entry(object).or_default().include(access)
            }
            Some(_) => by_class.entry(class).or_default().include(access),
            None => {
                by_class.entry(class).or_default().include(access);
                if class == provenance.wild() {
                    layout.other_memory.include(access);
                }
            }
        }
    }
    for &(object, _) in provenance.objects.iter().filter(|(_, space)| *space == Space::Global) {
        let user = match func[object].op {
            Op::Argument { index, .. } => &mut layout.args[index as usize].access,
            Op::Variable(id) if cx.linked.variable(id).storage == Storage::Global => &mut layout.other_memory,
            _ => continue,
        };
        let accesses = by_object.get(&object).into_iter().chain(by_class.get(&provenance.class(object)));
        accesses.for_each(|&access| user.include(access));
    }
}
