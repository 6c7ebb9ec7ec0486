//! Runs the files in `tests/passes`, which show what passes do, so that a lost optimisation fails a test.
//!
//! A file holds cases, each starting at a `case:` comment. An `.ir` case is given to the one pass that it names. A
//! `.cl` case is a kernel in OpenCL C, which is taken through every pass up to that one. The manual's page on testing
//! lists the keys.

use std::path::Path;
use std::sync::Arc;

use clinker_frontend::{Compiler, Dialect, Request, Stage};

use super::{Context, Kernel, PASSES};
use crate::analysis::{Environment, Forest};
use crate::ir::{Block, Function, Preds};
use crate::{ArgFacts, Facts, Module, Object, Options, Program, Target};

/// The parameters that an `.ir` case finds.
const IR_KERNEL: &str =
    "kernel void ir(global int *a, global int *b, global int *c, local int *d, int m, int n) {}";

#[test]
fn files() {
    let mut failures = Vec::new();
    let mut count = 0;
    for entry in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes")).unwrap() {
        let path = entry.unwrap().path();
        let (text, is_ir) = (std::fs::read_to_string(&path).unwrap(), path.extension().unwrap() == "ir");
        let program = link(if is_ir { IR_KERNEL } else { &text });
        for (index, case) in text.split(if is_ir { "\n; case: " } else { "\n// case: " }).skip(1).enumerate()
        {
            let (name, case) = case.split_once('\n').unwrap();
            let outcome = run(&program, if is_ir { None } else { Some(index) }, case);
            failures.extend(outcome.err().map(|why| format!("{}: {name}: {why}", path.display())));
            count += 1;
        }
    }
    assert!(count > 0 && failures.is_empty(), "{}", failures.join("\n"));
}

fn link(source: &str) -> Program {
    let dialect =
        Dialect { opencl_version: 120, extensions: vec!["cl_khr_fp64".into()], ..Dialect::default() };
    let options = clinker_frontend::Options::parse(b"", Stage::Compile).unwrap();
    let check =
        source.contains("\n// with local-races\n").then_some(crate::Check::LocalRaces).into_iter().collect();
    let source = [source.into()];
    let request = Request::new(&source, &options, &dialect);
    let spirv = Compiler::system().unwrap().compile(&request).unwrap_or_else(|log| panic!("{log}")).spirv;
    let object = Object { module: Arc::new(Module::parse(&spirv).unwrap()), spec_values: Default::default() };
    let target = Target {
        push_constant_bytes: 256,
        int8: true,
        int16: true,
        int64: true,
        float64: true,
        int64_atomics: true,
        explicit_local_layout: true,
        fused_fma: [true; 3],
        busy_invocations: 1 << 15,
        subgroup_size: 32,
        needs_disguise: true,
        ..Target::default()
    };
    Program::link(&[object], &target, Options { check, ..Options::default() }).unwrap()
}

fn values<'t>(case: &'t str, key: &'t str) -> impl Iterator<Item = &'t str> {
    case.lines().filter_map(move |line| {
        line.trim_start_matches([';', '/', ' ']).strip_prefix(key)?.strip_prefix(": ")
    })
}

/// `kernel` is the index of the case's kernel, unless it is IR.
fn run(program: &Program, kernel: Option<usize>, case: &str) -> Result<(), String> {
    let (info, source) = (&program.kernels[kernel.unwrap_or(0)], program.sources[kernel.unwrap_or(0)]);
    let facts = facts(values(case, "facts").next().unwrap_or_default(), info.args.len());
    let Program { linked, target, options, inliner, .. } = program;
    let cx = Context { linked, target, options: *options, inliner };
    let mut subject = Kernel::new(cx, Environment { linked, info, facts: &facts }, source);
    let wanted = values(case, "pass").next().ok_or("no pass is named")?;
    let last = PASSES.iter().position(|&(name, _)| name == wanted).ok_or("there is no such pass")?;
    if kernel.is_none() {
        subject.func = Function::parse(case)?;
    }
    for &(name, pass) in &PASSES[if kernel.is_none() { last } else { 0 }..=last] {
        subject.apply(cx, name, pass).map_err(|error| error.to_string())?;
    }
    let func = &mut subject.func;
    super::dead_code::remove(func);
    let wrong: Vec<String> = values(case, "check").filter_map(|check| failure(func, check)).collect();
    match values(case, "check").count() {
        0 => Err("it checks nothing".into()),
        _ if wrong.is_empty() => Ok(()),
        _ => Err(format!("{}\n{func}", wrong.join("; "))),
    }
}

fn facts(words: &str, arg_count: usize) -> Facts {
    let mut facts = Facts::default();
    for word in words.split_whitespace() {
        facts.args.resize(arg_count, ArgFacts::default());
        let (key, numbers) = word.split_once('=').unwrap_or((word, "0"));
        let numbers: Vec<u32> = numbers.split(',').map(|number| number.parse().unwrap()).collect();
        let size = Some([0, 1, 2].map(|dimension| numbers.get(dimension).copied().unwrap_or(1)));
        match key {
            "group" => facts.group_size = size,
            "range" => facts.global_size = size,
            _ if let Some(index) = key.strip_prefix("arg") => {
                facts.args[index.parse::<usize>().unwrap()].value = Some(numbers[0].into());
            }
            _ => {
                let has = |fact: &str| key == fact || key == "likely";
                assert!(
                    ["plain", "exclusive", "aligned", "small"].into_iter().any(has),
                    "unknown fact {key}"
                );
                facts.plain_range |= has("plain");
                for arg in &mut facts.args {
                    arg.exclusive |= has("exclusive");
                    arg.aligned |= has("aligned");
                    arg.small |= has("small");
                }
            }
        }
    }
    facts
}

/// What is wrong, if a check does not hold.
fn failure(func: &mut Function, check: &str) -> Option<String> {
    let (expected, text) = check.split_once(' ').unwrap();
    let preds = Preds::new(func);
    let forest = Forest::new(func, &preds).unwrap();
    let (text, place) = text.split_once(" in ").unwrap_or((text, "all"));
    let is_counted = |block| match place {
        "all" => true,
        "loops" => forest.home(block) != Forest::ROOT,
        "no loop" => forest.home(block) == Forest::ROOT,
        "one block" => true,
        _ => panic!("unknown place {place}"),
    };
    let matches = |block: Block| {
        func[block].insts.iter().filter(|&&value| func[value].to_string().contains(text)).count()
    };
    let counts = preds.order.iter().copied().filter(|&block| is_counted(block)).map(matches);
    let found = if place == "one block" { counts.max().unwrap_or(0) } else { counts.sum() };
    let holds = match expected.strip_prefix('<') {
        Some(bound) => found < bound.parse().unwrap(),
        None => found == expected.parse().unwrap(),
    };
    (!holds).then(|| format!("expected {check}, found {found}"))
}
