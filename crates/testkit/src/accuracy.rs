//! The maths functions against double-precision references, within OpenCL's bounds.
//!
//! For half and float the reference is far more precise than the result. For double it has an error of
//! its own, so `tests/kernels/builtins` holds hard cases that were worked out in arbitrary precision.

use std::f64::consts::PI;

use clinker_client::{Fallible, Session, sys::*};
use half::f16;

use crate::Outcome;

const RANDOM_INPUTS: usize = 30_000;

/// An expression of `x`, `y`, `z` and `int n`, its bound in ULP for float and double, and its value.
#[derive(Clone, Copy)]
struct Case(&'static str, f64, fn(Input) -> f64);

#[derive(Clone, Copy, Debug)]
struct Input {
    x: f64,
    y: f64,
    z: f64,
    n: i32,
}

const CASES: &[Case] = &[
    Case("x / y", 2.5, |i| i.x / i.y),
    Case("x / 7", 2.5, |i| i.x / 7.0),
    Case("sqrt(x)", 3.0, |i| i.x.sqrt()),
    Case("rsqrt(x)", 2.0, |i| 1.0 / i.x.sqrt()),
    Case("cbrt(x)", 2.0, |i| libm::cbrt(i.x)),
    Case("hypot(x, y)", 4.0, |i| i.x.hypot(i.y)),
    Case("exp(x)", 3.0, |i| i.x.exp()),
    Case("exp2(x)", 3.0, |i| i.x.exp2()),
    Case("exp10(x)", 3.0, |i| 10f64.powf(i.x)),
    Case("expm1(x)", 3.0, |i| i.x.exp_m1()),
    Case("log(x)", 3.0, |i| i.x.ln()),
    Case("log2(x)", 3.0, |i| i.x.log2()),
    Case("log10(x)", 3.0, |i| libm::log10(i.x)),
    Case("log1p(x)", 2.0, |i| i.x.ln_1p()),
    Case("pow(x, y)", 16.0, |i| i.x.powf(i.y)),
    Case("pown(x, n)", 16.0, |i| i.x.powf(i.n.into())),
    Case("rootn(x, 3)", 16.0, |i| libm::cbrt(i.x)),
    Case("sin(x)", 4.0, |i| libm::sin(i.x)),
    Case("cos(x)", 4.0, |i| libm::cos(i.x)),
    Case("tan(x)", 5.0, |i| libm::tan(i.x)),
    Case("asin(x)", 4.0, |i| i.x.asin()),
    Case("acospi(x)", 5.0, |i| i.x.acos() / PI),
    Case("atan2(x, y)", 6.0, |i| i.x.atan2(i.y)),
    Case("sinh(x)", 4.0, |i| i.x.sinh()),
    Case("cosh(x)", 4.0, |i| i.x.cosh()),
    Case("asinh(x)", 4.0, |i| libm::asinh(i.x)),
    Case("acosh(x)", 4.0, |i| if i.x < 1.0 { f64::NAN } else { libm::acosh(i.x) }),
    Case("atanh(x)", 5.0, |i| libm::atanh(i.x)),
    Case("atan(x)", 5.0, |i| i.x.atan()),
    Case("erfc(x)", 16.0, |i| libm::erfc(i.x)),
    Case("lgamma(fabs(x))", 16.0, |i| libm::lgamma(i.x.abs())),
    Case("tanh(x)", 5.0, |i| i.x.tanh()),
    Case("erf(x)", 16.0, |i| libm::erf(i.x)),
    Case("tgamma(x)", 16.0, |i| libm::tgamma(i.x)),
    Case("fma(x, y, z)", 0.5, |i| i.x.mul_add(i.y, i.z)),
    Case("fmod(x, y)", 0.0, |i| i.x % i.y),
    Case("remainder(x, y)", 0.0, |i| libm::remainder(i.x, i.y)),
    Case("ldexp(x, n)", 0.5, |i| libm::ldexp(i.x, i.n)),
    Case("round(x)", 0.0, |i| i.x.round()),
    Case("floor(x)", 0.0, |i| i.x.floor()),
    Case("ceil(x)", 0.0, |i| i.x.ceil()),
];

/// Operands are scaled so that results, and sums of products, are often subnormal.
const UNDERFLOWING: &[Case] = &[
    Case("ldexp(x, -1030) + ldexp(y, -1025)", 0.0, |i| libm::ldexp(i.x, -1030) + libm::ldexp(i.y, -1025)),
    Case("ldexp(x, -1030) * y", 0.0, |i| libm::ldexp(i.x, -1030) * i.y),
    Case("ldexp(x, -1030) / y", 0.0, |i| libm::ldexp(i.x, -1030) / i.y),
    Case("ldexp(x, -1020) / -64", 0.0, |i| libm::ldexp(i.x, -1020) / -64.0),
    Case("fma(ldexp(x, -1030), y, ldexp(z, -1030))", 0.0, |i| {
        libm::ldexp(i.x, -1030).mul_add(i.y, libm::ldexp(i.z, -1030))
    }),
    Case("fma(ldexp(x, -500), ldexp(y, -472), ldexp(z, -972))", 0.0, |i| {
        libm::ldexp(i.x, -500).mul_add(libm::ldexp(i.y, -472), libm::ldexp(i.z, -972))
    }),
];

const CORRECTLY_ROUNDED: &[Case] = &[Case("x / y", 0.5, |i| i.x / i.y), Case("sqrt(x)", 0.5, |i| i.x.sqrt())];

/// Functions of one type that are built together.
pub struct Set {
    /// Its name among the sets.
    pub name: &'static str,
    format: &'static Format,
    cases: &'static [Case],
    options: &'static str,
    /// In ULP. It tightens the cases' own bounds.
    largest_bound: f64,
}

/// Every set.
pub static SETS: [Set; 6] = [
    Set { largest_bound: 1.0, ..Set::new("half-functions", &HALF, CASES) },
    Set::new("float-functions", &FLOAT, CASES),
    Set::new("double-functions", &DOUBLE, CASES),
    Set {
        options: "-cl-fp32-correctly-rounded-divide-sqrt",
        ..Set::new("float-rounding", &FLOAT, CORRECTLY_ROUNDED)
    },
    Set::new("double-rounding", &DOUBLE, CORRECTLY_ROUNDED),
    Set::new("double-underflow", &DOUBLE, UNDERFLOWING),
];

impl Set {
    const fn new(name: &'static str, format: &'static Format, cases: &'static [Case]) -> Set {
        Set { name, format, cases, options: "", largest_bound: f64::INFINITY }
    }

    /// Checks the expressions that are wanted. A pass gives the largest error of each.
    pub fn run(&self, cl: &Session, is_wanted: impl Fn(&str) -> bool) -> Fallible<Outcome> {
        let cases: Vec<_> = self.cases.iter().copied().filter(|case| is_wanted(case.0)).collect();
        self.format.check(cl, &cases, self.options, self.largest_bound)
    }
}

/// A float type of OpenCL C.
struct Format {
    name: &'static str,
    bytes: usize,
    digits: i32,
    /// The exponent of the smallest normal number.
    least_exponent: i32,
    /// The query for the device's abilities with it.
    config: cl_device_info,
    from_bits: fn(u64) -> f64,
    to_bits: fn(f64) -> u64,
}

const HALF: Format = Format {
    name: "half",
    bytes: 2,
    digits: 11,
    least_exponent: -14,
    config: CL_DEVICE_HALF_FP_CONFIG,
    from_bits: |bits| f16::from_bits(bits as u16).to_f64(),
    to_bits: |value| f16::from_f64(value).to_bits().into(),
};

const FLOAT: Format = Format {
    name: "float",
    bytes: 4,
    digits: 24,
    least_exponent: -126,
    config: CL_DEVICE_SINGLE_FP_CONFIG,
    from_bits: |bits| f32::from_bits(bits as u32).into(),
    to_bits: |value| (value as f32).to_bits().into(),
};

const DOUBLE: Format = Format {
    name: "double",
    bytes: 8,
    digits: 53,
    least_exponent: -1022,
    config: CL_DEVICE_DOUBLE_FP_CONFIG,
    from_bits: f64::from_bits,
    to_bits: f64::to_bits,
};

impl Format {
    /// NaNs come out quiet, as OpenCL has no others.
    fn round(&self, value: f64) -> f64 {
        if value.is_nan() { f64::NAN } else { (self.from_bits)((self.to_bits)(value)) }
    }

    fn is_subnormal(&self, value: f64) -> bool {
        value != 0.0 && libm::ilogb(value) < self.least_exponent && !value.is_nan()
    }

    /// Pairs of special values, then random ones: any bits, moderate sizes, near one, and near
    /// multiples of pi / 2. `z` often cancels most of `x * y`.
    fn inputs(&self) -> Vec<Input> {
        let smallest = libm::ldexp(1.0, self.least_exponent);
        let special =
            [0.0, smallest / 8.0, smallest, 0.5, 1.0, 2.0, 3.0, 3.0 / smallest, f64::INFINITY, f64::NAN];
        let special: Vec<_> = special.into_iter().flat_map(|size| [size, -size]).collect();
        let mut inputs = Vec::new();
        for &x in &special {
            inputs.extend(special.iter().map(|&y| Input { x, y, z: -x, n: y as i32 }));
        }
        let mut random = fastrand::Rng::with_seed(self.bytes as u64);
        let mut number = || match random.u8(0..5) {
            0 | 1 => (self.from_bits)(random.u64(..)),
            2 => libm::ldexp(random.f64() - 0.5, random.i32(-2..12)),
            3 => 1.0 + libm::ldexp(random.f64() - 0.5, random.i32(-self.digits..1)),
            _ => f64::from(random.i32(..) >> random.u32(0..32)) * PI / 2.0,
        };
        for index in 0..RANDOM_INPUTS {
            let [x, y, z] = [(); 3].map(|()| self.round(number()));
            inputs.push(Input { x, y, z: if index % 2 == 0 { z } else { self.round(-x * y) }, n: z as i32 });
        }
        inputs
    }

    /// The distance between a result and the right one, in units of the last place.
    fn error(&self, result: f64, exact: f64) -> f64 {
        let rounded = self.round(exact);
        if result.is_nan() && exact.is_nan() {
            return 0.0;
        }
        if result.is_nan() || exact.is_nan() || result.is_sign_negative() != exact.is_sign_negative() {
            return f64::INFINITY;
        }
        if result.is_infinite() && result == rounded {
            return 0.0;
        }
        let exponent = libm::ilogb(exact).clamp(self.least_exponent, 1 - self.least_exponent);
        libm::ldexp((result - exact).abs(), self.digits - 1 - exponent)
    }

    fn check(&self, cl: &Session, cases: &[Case], options: &str, largest_bound: f64) -> Fallible<Outcome> {
        let config: cl_device_fp_config = cl.device.info(self.config)?.value();
        if config == 0 {
            return Ok(Outcome::Skipped(format!("the device has no {}", self.name)));
        }
        let flushes = config & CL_FP_DENORM == 0;
        let may_flush = |value| flushes && self.is_subnormal(value);
        let mut inputs = self.inputs();
        inputs.retain(|input| ![input.x, input.y, input.z].into_iter().any(may_flush));
        let pack = |input: &Input| {
            [(self.to_bits)(input.x), (self.to_bits)(input.y), (self.to_bits)(input.z), input.n as u64]
        };
        let arguments = cl.context.buffer_from(&inputs.iter().map(pack).collect::<Vec<_>>())?;
        let results = cl.context.buffer_from(&vec![0u64; inputs.len()])?;
        let program = cl.context.build(self.source(cases), options)?;

        let (mut all, mut failures) = (String::new(), String::new());
        for (index, Case(expression, bound, reference)) in cases.iter().enumerate() {
            let kernel = program.kernel(&format!("case{index}"))?;
            kernel.set_args(&[&results, &arguments])?;
            cl.queue.launch(&kernel, &[inputs.len()], &[])?;
            let results = cl.queue.read::<u64>(&results)?.into_iter().map(self.from_bits);
            let checked = inputs.iter().zip(results).filter(|&(&at, _)| !may_flush(reference(at)));
            let errors = checked.map(|(&at, got)| (self.error(got, reference(at)), at, got));
            let (error, at, got) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).ok_or("no input is checked")?;
            let line = format!("{} {expression}: {error:.2} ULP at {at:?}, giving {got:?}\n", self.name);
            all += &line;
            let bound = bound.min(largest_bound);
            if error > bound {
                failures += &format!("{}; the bound is {bound}\n", line.trim_end());
            }
        }
        Ok(if failures.is_empty() { Outcome::Passed(all) } else { Outcome::failed(failures) })
    }

    fn source(&self, cases: &[Case]) -> String {
        let real = self.name;
        let kernel = |(index, Case(expression, ..)): (usize, &Case)| {
            format!(
                "kernel void case{index}(global ulong *results, global const ulong *arguments) {{
                    global const ulong *in = arguments + 4 * get_global_id(0);
                    {real} x = *(global {real} *)&in[0], y = *(global {real} *)&in[1], z = *(global {real} *)&in[2];
                    int n = in[3];
                    *(global {real} *)&results[get_global_id(0)] = {expression};
                }}\n"
            )
        };
        let kernels: String = cases.iter().enumerate().map(kernel).collect();
        format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{kernels}")
    }
}
