//! Edits LLVM's assembly language, for the rare module that llvm-spirv cannot take as clang wrote it.
//!
//! clang writes one variable or instruction on each line, and escapes every quotation mark within a string.

use std::{
    collections::{HashMap, HashSet},
    fmt::Write,
    ops::Range,
};

/// The translator takes a variable of this name for the module's variable that the rest of the name gives.
const FORWARD_PREFIX: &str = "__clinker_forward.";

/// The list of the functions that run before any kernel.
pub(crate) const CONSTRUCTORS: &str = "llvm.global_ctors";

/// llvm-spirv knows `printf` only by its name in C.
const CXX_PRINTF: &str = "@_Z6printfPU3AS2Kcz(";

/// The most members in an `OpConstantComposite`.
const LONGEST_COMPOSITE: u64 = 65_532;

/// A module without the constructs that llvm-spirv is known to fail on.
pub(crate) struct Repaired {
    pub text: String,
    /// The number that stands for zero in the lengths of arrays, and appears nowhere else.
    pub zero_length: u32,
    /// It has an array whose initializer needs an extension of SPIR-V.
    pub has_long_array: bool,
}

pub(crate) fn repair(module: &str) -> Repaired {
    let zero_length = (0x7654_3210..).find(|number: &u32| !module.contains(&number.to_string()));
    let zero_length = zero_length.expect("a text is too short to hold every number");
    let mut has_long_array = false;
    let mut text = String::with_capacity(module.len());
    // These lists only keep the optimiser from removing what is marked `used`.
    let is_used_list =
        |line: &str| line.starts_with("@llvm.used ") || line.starts_with("@llvm.compiler.used ");
    // Without this line, C++ passes for the OpenCL C whose built-in functions it calls.
    let is_cxx_version = |line: &str| line.starts_with("!opencl.cxx.version ");
    for line in module.split_inclusive('\n').filter(|line| !is_used_list(line) && !is_cxx_version(line)) {
        let mut copied = 0;
        for (at, _) in blank_strings(line).match_indices('[') {
            let rest = &line[at + 1..];
            let (digits, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
            match digits.parse::<u64>() {
                Ok(0) if rest.starts_with(" x ") => {
                    write!(text, "{}{zero_length}", &line[copied..=at]).expect("strings grow");
                    copied = at + 2;
                }
                Ok(length) => has_long_array |= length > LONGEST_COMPOSITE,
                Err(_) => {}
            }
        }
        text.push_str(&line[copied..]);
    }
    let text = text.replace(CXX_PRINTF, "@printf(");
    Repaired {
        text: narrow_switches(&break_cycles(&copy_cast_constants(&join_constructors(text)))),
        zero_length,
        has_long_array,
    }
}

/// The line with letters in place of the bytes of its strings and quoted names.
fn blank_strings(line: &str) -> String {
    let blank =
        |(index, part): (usize, &str)| if index % 2 == 0 { part.into() } else { "x".repeat(part.len()) };
    line.split('"').enumerate().map(blank).collect::<Vec<String>>().join("\"")
}

/// Where the names of variables and functions are in a line, without their `@`.
fn symbols(line: &str) -> Vec<Range<usize>> {
    let code = blank_strings(line);
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"\"-$._".contains(byte);
    let name = |(at, _)| at + 1..at + 1 + code[at + 1..].bytes().take_while(is_in_name).count();
    code.match_indices('@').map(name).collect()
}

/// The name of the variable that a line defines, and its address space, constancy and type.
fn definition(line: &str) -> Option<(&str, &str)> {
    let code = line.starts_with('@').then(|| blank_strings(line))?;
    let start = code.find(" addrspace(").filter(|&start| !code[..start].contains(" extern"))? + 1;
    let (mut depth, mut words) = (0, 0);
    let ends_type = |&(at, byte): &(usize, u8)| {
        depth += i32::from(b"([{<".contains(&byte)) - i32::from(b")]}>".contains(&byte));
        words += i32::from(byte == b' ' && depth == 0 && !code[at..].starts_with(" addrspace("));
        words == 3
    };
    let (end, _) = code.bytes().enumerate().skip(start).find(ends_type)?;
    Some((&line[1..code.find(' ')?], &line[start..end]))
}

/// llvm-spirv makes an initializer only of a constructor that is a kernel, which one with a priority or an attribute is
/// not. So one new kernel calls them all, in order.
fn join_constructors(module: String) -> String {
    let head = format!("@{CONSTRUCTORS} = appending global [");
    let Some(list) = module.lines().find(|line| line.starts_with(&head)) else { return module };
    let entry = |name: Range<usize>| {
        let (_, rest) = list[..name.start].rsplit_once("{ i32 ")?;
        Some((rest.split(',').next()?.parse::<u32>().ok()?, &list[name]))
    };
    let mut entries: Vec<_> = symbols(list).into_iter().filter_map(entry).collect();
    entries.sort_by_key(|&(priority, _)| priority);
    let (function, data) = if list.contains("void ()*") { ("void ()*", "i8*") } else { ("ptr", "ptr") };
    let ty = format!("{{ i32, {function}, {data} }}");
    let only = format!("{head}1 x {ty}] [{ty} {{ i32 65535, {function} @.constructors, {data} null }}]");
    let mut text = module.replacen(list, &only, 1);
    let mut kernel = String::from("define internal spir_kernel void @.constructors() {\n");
    for (_, name) in entries {
        text = text.replacen(&format!("spir_kernel void @{name}("), &format!("spir_func void @{name}("), 1);
        writeln!(kernel, "  call spir_func void @{name}()").expect("strings grow");
    }
    text + &kernel + "  ret void\n}\n"
}

/// clang reads a C++ `constexpr` array from a copy in constant memory, whose address it casts to a global one. SPIR-V has
/// no such cast, so the copy gets a twin in global memory.
fn copy_cast_constants(module: &str) -> String {
    let (mut text, mut cast) = (String::with_capacity(module.len()), HashSet::new());
    for line in module.split_inclusive('\n') {
        let (code, mut copied) = (blank_strings(line), 0);
        for name in symbols(line) {
            let before = code[copied..name.start].trim_end_matches(['@', ' ', '*']);
            let target = code[name.end..].strip_prefix(" to ").and_then(|rest| rest.split_once("addrspace("));
            let (Some(before), Some((_, target))) = (before.strip_suffix("addrspace(2)"), target) else {
                continue;
            };
            let Some(start) = before.rfind("addrspacecast (").filter(|_| target.starts_with("1)")) else {
                continue;
            };
            let (start, space) = (copied + start, copied + before.len());
            let ty = &line[start + "addrspacecast".len()..space];
            let pointer = &line[space + "addrspace(2)".len()..name.start];
            write!(
                text,
                "{}bitcast{ty}addrspace(1){pointer}{}",
                &line[copied..start],
                twin(&line[name.clone()])
            )
            .expect("strings grow");
            copied = name.end;
            cast.insert(&line[name]);
        }
        text.push_str(&line[copied..]);
    }
    for line in module.lines() {
        if let Some((name, _)) = definition(line).filter(|(name, _)| cast.contains(name)) {
            let rest = line[1 + name.len()..].replacen(" addrspace(2) ", " addrspace(1) ", 1);
            writeln!(text, "@{}{rest}", twin(name)).expect("strings grow");
        }
    }
    text
}

fn twin(name: &str) -> String {
    format!("\"{}.global\"", name.trim_matches('"'))
}

/// llvm-spirv follows initializers from one variable to the next without end. So each one that points to
/// its own variable, or to a later one, points to a declaration instead.
fn break_cycles(module: &str) -> String {
    let mut later: HashMap<&str, (&str, bool)> =
        module.lines().filter_map(definition).map(|(name, kind)| (name, (kind, false))).collect();
    let (mut text, mut declarations) = (String::with_capacity(module.len()), String::new());
    for line in module.split_inclusive('\n') {
        let mut copied = 0;
        if let Some((own_name, _)) = definition(line) {
            for name in symbols(line).into_iter().skip(1) {
                let Some((kind, is_declared)) = later.get_mut(&line[name.clone()]) else { continue };
                let forward = format!("\"{FORWARD_PREFIX}{}\"", line[name.clone()].trim_matches('"'));
                if !std::mem::replace(is_declared, true) {
                    writeln!(declarations, "@{forward} = external {kind}").expect("strings grow");
                }
                text.extend([&line[copied..name.start], &forward]);
                copied = name.end;
            }
            later.remove(own_name);
        }
        text.push_str(&line[copied..]);
    }
    text + &declarations
}

/// llvm-spirv garbles the cases of a `switch` on an integer of unusual width. So they are compared one by
/// one, and the `switch` is on the number of the one that matched.
fn narrow_switches(module: &str) -> String {
    let mut text = String::with_capacity(module.len());
    let mut lines = module.lines().enumerate();
    while let Some((id, line)) = lines.next() {
        let head = line.strip_prefix("  switch ").and_then(|rest| rest.split_once(", label "));
        let is_usual =
            |selector: &str| ["i8 ", "i16 ", "i32 ", "i64 "].iter().any(|ty| selector.starts_with(ty));
        let Some((selector, default)) = head.filter(|(selector, _)| !is_usual(selector)) else {
            text.extend([line, "\n"]);
            continue;
        };
        let (mut number, mut cases) = (String::from("0"), String::new());
        for (index, (_, line)) in (1..).zip(&mut lines) {
            let case = line.trim_start().split_once(' ').and_then(|(_, rest)| rest.split_once(", label "));
            let Some((value, label)) = case else {
                writeln!(text, "  switch i32 {number}, label {default}\n{cases}{line}")
                    .expect("strings grow");
                break;
            };
            let name = format!("%.case.{id}.{index}");
            writeln!(text, "  {name}.is = icmp eq {selector}, {value}").expect("strings grow");
            writeln!(text, "  {name} = select i1 {name}.is, i32 {index}, i32 {number}")
                .expect("strings grow");
            writeln!(cases, "    i32 {index}, label {label}").expect("strings grow");
            number = name;
        }
    }
    text
}

fn is_located(line: &str) -> bool {
    line.starts_with("  ") && line.contains(", !dbg !")
}

/// The name of the variable that a line defines, in any address space or none.
fn variable(line: &str) -> Option<&str> {
    let name = symbols(line.starts_with('@').then_some(line)?).into_iter().next()?;
    (!line[name.end..].starts_with(" = extern")).then(|| &line[name])
}

/// The variables and instructions of a module with line tables, one of which may be what llvm-spirv fails on.
pub(crate) struct Suspects<'a> {
    lines: Vec<&'a str>,
    /// The fields of each node of metadata, by its name.
    metadata: HashMap<&'a str, &'a str>,
    /// The indices of the variables, and of the instructions that know their place in the source.
    suspects: Vec<usize>,
}

impl<'a> Suspects<'a> {
    pub(crate) fn new(module: &'a str) -> Suspects<'a> {
        let lines: Vec<_> = module.lines().collect();
        let nodes = lines.iter().filter(|line| line.starts_with('!'));
        let metadata = nodes.filter_map(|line| line.split_once(" = ")).collect();
        let is_suspect = |line| is_located(line) || variable(line).is_some();
        let suspects = (0..lines.len()).filter(|&index| is_suspect(lines[index])).collect();
        Suspects { lines, metadata, suspects }
    }

    pub(crate) fn count(&self) -> usize {
        self.suspects.len()
    }

    /// How many are variables. They come first.
    pub(crate) fn variables(&self) -> usize {
        self.suspects.partition_point(|&index| !is_located(self.lines[index]))
    }

    /// The first use of a label's address, or `asm goto`. Bisection cannot find these, as it keeps every branch.
    pub(crate) fn indirect_branch(&self) -> Option<usize> {
        let is_one =
            |code: String| code.contains("blockaddress(") || code.trim_start().starts_with("to label ");
        self.suspects.iter().position(|&index| is_one(blank_strings(self.lines[index])))
    }

    /// The module with its first `count` suspects. Later variables are left out, values undefined and branches kept.
    pub(crate) fn first(&self, count: usize) -> String {
        let end = self.suspects[..count].last().map_or(0, |last| last + 1);
        let (mut text, mut dropped) = (String::new(), HashSet::new());
        for (index, &line) in self.lines.iter().enumerate() {
            let (result, operation) = line.trim_start().split_once(" = ").unwrap_or(("", line.trim_start()));
            let opcode = operation.split(' ').next().unwrap_or_default();
            if line == "}" {
                dropped.clear();
            }
            if index >= end && variable(line).is_some() {
                continue;
            }
            let is_dropped = index >= end && line.starts_with("  ") && !line.starts_with("   ");
            match opcode {
                _ if !is_dropped => text.push_str(line),
                "]" | "]," => text.push_str(line),
                "br" | "switch" | "ret" | "unreachable" | "indirectbr" => {
                    text.extend(line.split_inclusive([' ', ',']).map(|word| {
                        let name = word.trim_end_matches([' ', ',']);
                        if dropped.contains(name) { word.replace(name, "undef") } else { word.into() }
                    }));
                }
                // Unnamed values must be numbered without gaps.
                _ if result.starts_with('%') => {
                    dropped.insert(result);
                    write!(text, "  {result} = add i32 0, 0").expect("strings grow");
                }
                _ => {}
            }
            text.push('\n');
        }
        text
    }

    /// "file:line:column" for an instruction, or for the first use of a variable.
    pub(crate) fn place(&self, suspect: usize) -> Option<String> {
        let field = |node: &str, key: &str| {
            let (_, rest) = self.metadata.get(node)?.split_once(&format!("{key}: "))?;
            rest.strip_prefix('"').map_or(rest.split([',', ')']).next(), |text| text.split('"').next())
        };
        let mut line = self.lines[self.suspects[suspect]];
        if let Some(name) = variable(line) {
            let is_use =
                |line: &&&str| is_located(line) && symbols(line).into_iter().any(|at| line[at] == *name);
            line = self.lines.iter().find(is_use)?;
        }
        let location = line.split(", !dbg ").last()?.split(',').next()?;
        let file = field(field(field(location, "scope")?, "file")?, "filename")?.trim_start_matches("./");
        Some(format!("{file}:{}:{}", field(location, "line")?, field(location, "column").unwrap_or("1")))
    }
}
