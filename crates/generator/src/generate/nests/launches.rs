//! Launches that differ in the facts that a kernel may be specialised on.

use super::{Aliasing, Generator, Guard, LARGEST_GROUP, loops::MOST_TRIPS};
use crate::{
    generate::Chooser,
    launch::{Allocation, Argument, Launch},
    number::{INT, UINT},
};

/// What OpenCL's full profile lets a device ask of a sub-buffer's start, at the least.
const SUB_BUFFER_ALIGNMENT: usize = 128;
/// With this many work-items, loops are kept short.
const LARGE_RANGE: usize = 1024;

#[derive(Clone, Default)]
struct Facts {
    offset: Vec<usize>,
    groups: Vec<usize>,
    local: Vec<usize>,
    library_chooses_groups: bool,
    /// `width` and `height`, for a kernel with a guard.
    problem: [usize; 2],
    /// `n` and `m`.
    bounds: [usize; 2],
    stride: usize,
    shift: i64,
    alpha: f64,
    /// Each buffer's allocation, and its offset in bytes.
    buffers: Vec<(usize, usize)>,
    svm: bool,
}

impl Facts {
    fn global(&self) -> Vec<usize> {
        self.groups.iter().zip(&self.local).map(|(groups, size)| groups * size).collect()
    }

    /// One past the largest id.
    fn end(&self, dimension: usize) -> usize {
        self.global().get(dimension).map_or(1, |size| self.offset[dimension] + size)
    }
}

impl Generator {
    /// The first launch suits every optimisation. The second changes one fact, and the third several.
    pub fn launches(&mut self, has_svm: bool) -> Vec<Vec<Launch>> {
        let buffers = (0..self.buffers.len()).map(|index| (index, 0)).collect();
        let mut first = Facts { offset: vec![0; self.dimensions], buffers, ..Facts::default() };
        self.choose_range(&mut first);
        self.choose_bounds(&mut first);
        self.choose_scalars(&mut first);
        let mut all = [first.clone(), first.clone(), first];
        for (facts, changes) in all.iter_mut().zip([0, 1, 3]) {
            (0..changes).for_each(|_| self.change(facts, has_svm));
        }
        let forms = |facts: &Facts| {
            let ones = vec![1; self.dimensions];
            let alone = Facts { groups: ones.clone(), local: ones, ..facts.clone() };
            let brief = Facts { bounds: facts.bounds.map(|bound| bound % 3), ..facts.clone() };
            let overlaps =
                facts.buffers.iter().enumerate().any(|(index, &(allocation, _))| allocation != index);
            [facts, if overlaps { &alone } else { &brief }].map(|facts| self.launch(facts)).into()
        };
        all.iter().map(forms).collect()
    }

    fn change(&mut self, facts: &mut Facts, has_svm: bool) {
        match self.random.u32(..14) {
            0..=4 if self.aliasing != Aliasing::Never => self.overlap(facts, has_svm),
            5 | 6 if has_svm => {
                let index = self.random.usize(..self.buffers.len());
                facts.buffers[index].1 += self.buffers[index].element.size() * self.random.usize(1..4);
                facts.svm = true;
            }
            7 | 8 => {
                let dimension = self.random.usize(..self.dimensions);
                facts.offset[dimension] = self.random.usize(1..if self.dimensions == 1 { 40 } else { 4 });
                facts.problem = [facts.end(0), facts.end(1)];
            }
            9 => self.choose_range(facts),
            // The same range in other groups, or more groups of the same size.
            10 if self.chance(50) => {
                (facts.groups[0], facts.local[0]) = (facts.groups[0] * facts.local[0], 1)
            }
            10 => facts.groups[0] += 1,
            11 => self.choose_scalars(facts),
            _ => self.choose_bounds(facts),
        }
    }

    /// Puts some buffer in the allocation of an output: at the same place, a little way off, or far off.
    fn overlap(&mut self, facts: &mut Facts, has_svm: bool) {
        let other = self.random.usize(1..self.buffers.len());
        let unit = self.buffers[0].element.size().max(self.buffers[other].element.size());
        let distance = match self.random.u32(..10) {
            0..=2 if has_svm => unit * self.random.usize(1..6),
            0..=3 => SUB_BUFFER_ALIGNMENT * self.pick(&[1, 1, 1, 2, 3, 64]),
            _ => 0,
        };
        facts.svm |= !distance.is_multiple_of(SUB_BUFFER_ALIGNMENT);
        let mut offsets = [0, distance];
        self.random.shuffle(&mut offsets);
        (facts.buffers[0], facts.buffers[other]) = ((0, offsets[0]), (0, offsets[1]));
    }

    fn choose_range(&mut self, facts: &mut Facts) {
        let sizes: &[usize] =
            [&[1, 3, 4, 8, 8, 13, 16, 32, 40][..], &[1, 2, 3, 4, 4, 8], &[1, 2, 2, 3]][self.dimensions - 1];
        loop {
            facts.local = (0..self.dimensions).map(|_| self.pick(sizes)).collect();
            facts.groups = (0..self.dimensions).map(|_| self.pick(&[1, 1, 2, 2, 3, 4])).collect();
            if facts.global().iter().product::<usize>() <= LARGEST_GROUP {
                break;
            }
        }
        if self.tiles == 0
            && self.guard != Guard::GridStride
            && self.chance(if self.regular { 75 } else { 8 })
        {
            self.enlarge(facts);
        }
        facts.library_chooses_groups = self.tiles == 0 && self.chance(30);
        let most_cut = if self.dimensions == 1 { 6 } else { self.pick(&[1, 3, 5]) };
        facts.problem = [0, 1].map(|d| facts.end(d).saturating_sub(self.random.usize(..most_cut)).max(1));
        if self.guard == Guard::GridStride {
            facts.problem[0] = self.random.usize(1..LARGEST_GROUP);
        }
    }

    /// Only a large range is regrouped, transposed, or has several work-items' work done in one.
    fn enlarge(&mut self, facts: &mut Facts) {
        let least = match self.dimensions {
            1 => vec![self.pick(&[LARGE_RANGE, 1536, 1536, 2100])],
            2 => self.pick(&[[48, 32], [32, 48], [40, 40], [16, 96], [96, 64], [61, 17]]).into(),
            _ => vec![16, 16, 6],
        };
        let multiple = self.pick(&[4, 4, 4, 4, 1]);
        for (d, size) in least.into_iter().enumerate() {
            facts.groups[d] =
                size.div_ceil(facts.local[d]).next_multiple_of(if d < 2 { multiple } else { 1 });
        }
    }

    fn choose_bounds(&mut self, facts: &mut Facts) {
        facts.bounds = [(); 2].map(|()| match self.chance(50) {
            true => self.pick(&[0, 1, 2, 3, 4, 4, 7, 8, 8, 9, 15, 16, 16, 17, 31, 32, 33, 64, 65]),
            false => self.random.usize(..=MOST_TRIPS),
        });
        if self.deepest > 1 && facts.bounds[0] * facts.bounds[1] > 2 * MOST_TRIPS {
            facts.bounds[self.random.usize(..2)] = self.random.usize(1..5);
        }
    }

    fn choose_scalars(&mut self, facts: &mut Facts) {
        (facts.stride, facts.shift) = (self.pick(&[1, 1, 2, 3, 4]), self.random.i64(-2..2));
        facts.alpha = self.pick(if self.data.is_float() {
            &[0.5, -0.5, 1.0, -1.0, 0.0]
        } else {
            &[1.0, -1.0, 0.0, 2.0, 3.0]
        });
    }

    fn launch(&mut self, facts: &Facts) -> Launch {
        let [width, height] =
            if self.guard == Guard::Absent { [facts.end(0), facts.end(1)] } else { facts.problem };
        let is_large = facts.global().iter().product::<usize>() >= LARGE_RANGE;
        let [n, m] =
            facts.bounds.map(|bound| if is_large { bound % if self.regular { 6 } else { 3 } } else { bound });
        // A quarter of the bounds give rows and columns of any alignment.
        let unit = if n % 4 == 1 { 1 } else { 4 };
        let pitch = (n.max(m).max(self.largest_bound) + 9).next_multiple_of(unit);
        let cells = (width * height * facts.end(2)).next_multiple_of(unit);
        let sizes = [n, m, width, height, cells, pitch, facts.stride];
        let alpha = if self.data.is_float() {
            self.data.float_to_bits(facts.alpha)
        } else {
            facts.alpha as i64 as u64
        };
        let others =
            [(INT, facts.shift as u64), (UINT, -8i64 as u64), (INT, i32::MAX as u64), (self.data, alpha)];
        let scalars = sizes.map(|value| (self.size, value as u64)).into_iter().chain(others);

        let pointers = facts.buffers.iter().copied().chain([(self.buffers.len(), 0)]);
        let tile = Argument::Local { bytes: self.data.bytes * facts.local.iter().product::<usize>() };
        let arguments = (pointers.map(|(allocation, offset)| Argument::Global { allocation, offset }))
            .chain(scalars.map(|(ty, bits)| Argument::Scalar { ty, bits }))
            .chain((self.tiles > 1).then_some(tile));
        let elements = vec![self.data; self.buffers.len()].into_iter().chain([INT]);
        Launch {
            offset: facts.offset.clone(),
            global: facts.global(),
            local: if facts.library_chooses_groups { Vec::new() } else { facts.local.clone() },
            arguments: arguments.collect(),
            allocations: elements
                .map(|element| Allocation { element, seed: Some(self.random.u64(..)), compared: true })
                .collect(),
            svm: facts.svm,
        }
    }
}
