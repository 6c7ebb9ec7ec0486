//! The option strings of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.

use std::{ffi::OsString, fmt, os::unix::ffi::OsStringExt, path::PathBuf};

/// The call that an option string was given to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// `clBuildProgram` or `clCompileProgram`.
    Compile,
    /// `clLinkProgram`.
    Link,
}

/// A version of OpenCL C.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Standard {
    /// OpenCL C 1.0.
    V1_0,
    /// OpenCL C 1.1.
    V1_1,
    /// OpenCL C 1.2, the default that the specification prescribes.
    #[default]
    V1_2,
    /// OpenCL C 2.0, less the features that the device lacks.
    V2_0,
    /// OpenCL C 3.0.
    V3_0,
    /// OpenCL C 3.1: 3.0 on a device that has certain extensions.
    V3_1,
}

impl Standard {
    const ALL: [Standard; 6] = [Self::V1_0, Self::V1_1, Self::V1_2, Self::V2_0, Self::V3_0, Self::V3_1];

    /// Its name in `-cl-std`.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::V1_0 => "CL1.0",
            Self::V1_1 => "CL1.1",
            Self::V1_2 => "CL1.2",
            Self::V2_0 => "CL2.0",
            Self::V3_0 => "CL3.0",
            Self::V3_1 => "CL3.1",
        }
    }
}

/// The names of C++ for OpenCL in `-cl-std`, each with the version of OpenCL C that it extends.
const CXX_STANDARDS: [(&str, Standard); 3] =
    [("CLC++", Standard::V2_0), ("CLC++1.0", Standard::V2_0), ("CLC++2021", Standard::V3_0)];

/// Checked options.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// `-cl-std`.
    pub standard: Standard,
    /// The language is the C++ for OpenCL that extends that version.
    pub cxx: bool,
    /// `-cl-fast-relaxed-math` or `-cl-unsafe-math-optimizations`.
    pub fast_math: bool,
    /// `-cl-fp32-correctly-rounded-divide-sqrt`.
    pub exact_divide_sqrt: bool,
    /// `-cl-uniform-work-group-size`.
    pub uniform_groups: bool,
    /// `-cl-kernel-arg-info`.
    pub arg_info: bool,
    /// `-create-library`.
    pub create_library: bool,
    /// `-enable-link-options`.
    pub enable_link_options: bool,
    /// The `-I` directories, in order.
    pub(crate) include_dirs: Vec<PathBuf>,
    /// What clang is told. Each starts with a dash, so none can name a response file.
    pub(crate) clang: Vec<Vec<u8>>,
}

/// Why an option string was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InvalidOptions(String);

impl fmt::Display for InvalidOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for InvalidOptions {}

/// Options that only `clLinkProgram` takes.
const LINK_ONLY: [&str; 2] = ["-create-library", "-enable-link-options"];

/// Compiler options that `clLinkProgram` takes too.
const ALSO_FOR_LINK: [&str; 7] = [
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-no-signed-zeroes",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
    "-cl-no-subgroup-ifp",
];

impl Options {
    /// Splits a string by the shell's quoting rules, without expanding anything, and checks each word.
    /// A character constant in a macro's value keeps its quotes.
    pub fn parse(text: &[u8], stage: Stage) -> Result<Options, InvalidOptions> {
        // A string read from a file may have a byte order mark, and carriage returns between its words.
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let text: Vec<u8> = text.iter().map(|&byte| if byte == b'\r' { b' ' } else { byte }).collect();
        let words = shlex::bytes::split(&escape_character_constants(&text)).ok_or_else(|| {
            InvalidOptions("the options end inside a quotation or after a backslash".into())
        })?;
        let mut options = Options::default();
        let mut words = words.into_iter();
        while let Some(word) = words.find(|word| !word.is_empty()) {
            let name = String::from_utf8_lossy(&word);
            match stage {
                Stage::Compile if LINK_ONLY.contains(&&*name) => {
                    return Err(InvalidOptions(format!("{name} is an option of clLinkProgram")));
                }
                Stage::Link if !LINK_ONLY.contains(&&*name) && !ALSO_FOR_LINK.contains(&&*name) => {
                    return Err(InvalidOptions(format!("{name:?} is not a linker option")));
                }
                _ => {}
            }
            match word[..] {
                [b'-', letter @ (b'D' | b'U' | b'I')] => {
                    let value =
                        words.next().ok_or_else(|| InvalidOptions(format!("{name} needs a value")))?;
                    options.preprocessor(letter, &value);
                }
                [b'-', letter @ (b'D' | b'U' | b'I'), ref value @ ..] => options.preprocessor(letter, value),
                _ => options.flag(&name)?,
            }
        }
        if options.enable_link_options && !options.create_library {
            return Err(InvalidOptions("-enable-link-options needs -create-library".into()));
        }
        Ok(options)
    }

    /// The name in `-cl-std` of its C++ for OpenCL, if that is the language.
    pub(crate) fn cxx_name(&self) -> Option<&'static str> {
        CXX_STANDARDS
            .iter()
            .find(|&&(_, standard)| self.cxx && standard == self.standard)
            .map(|&(name, _)| name)
    }

    fn preprocessor(&mut self, letter: u8, value: &[u8]) {
        // `-I ""` names nothing, and clang would take the next argument for its value.
        if value.is_empty() {
            return;
        }
        if letter == b'I' {
            self.include_dirs.push(OsString::from_vec(value.to_vec()).into());
        }
        self.clang.push([&[b'-', letter], value].concat());
    }

    fn flag(&mut self, name: &str) -> Result<(), InvalidOptions> {
        match name {
            "-create-library" => self.create_library = true,
            "-enable-link-options" => self.enable_link_options = true,
            "-cl-kernel-arg-info" => self.arg_info = true,
            "-cl-fp32-correctly-rounded-divide-sqrt" => self.exact_divide_sqrt = true,
            "-cl-uniform-work-group-size" => self.uniform_groups = true,
            "-cl-fast-relaxed-math" | "-cl-unsafe-math-optimizations" => {
                self.fast_math = true;
                self.clang.push(name.into());
            }
            "-cl-single-precision-constant" | "-cl-finite-math-only" | "-w" => self.clang.push(name.into()),
            // These permit or request something that leaves every result the same.
            "-cl-opt-disable"
            | "-cl-denorms-are-zero"
            | "-cl-strict-aliasing"
            | "-cl-mad-enable"
            | "-cl-no-signed-zeros"
            | "-cl-no-signed-zeroes"
            | "-cl-no-subgroup-ifp"
            | "-g"
            | "-O0"
            | "-O1"
            | "-O2"
            | "-O3" => {}
            _ if is_warning(name) => self.clang.push(name.into()),
            _ => {
                let Some(version) = name.strip_prefix("-cl-std=") else {
                    return Err(InvalidOptions(format!("unknown option {name:?}")));
                };
                let all = || {
                    let c = Standard::ALL.map(|standard| (standard.name(), standard, false));
                    c.into_iter().chain(CXX_STANDARDS.map(|(name, standard)| (name, standard, true)))
                };
                let known = all().find(|(name, ..)| name.eq_ignore_ascii_case(version));
                (_, self.standard, self.cxx) = known.ok_or_else(|| {
                    let names: Vec<_> = all().map(|(name, ..)| name).collect();
                    InvalidOptions(format!("-cl-std takes one of {}, not {version:?}", names.join(", ")))
                })?;
            }
        }
        Ok(())
    }
}

/// Puts a backslash before each byte of the character constants in macros' values, as in `-DC='a'`.
fn escape_character_constants(mut text: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(text.len());
    // The option so far, without its quoting and any space after `-D`.
    let (mut option, mut has_value, mut open_quote) = (Vec::new(), false, None);
    while let [byte, ..] = *text {
        let mut length = 1;
        match (byte, open_quote) {
            (b'\'', None) if has_value && let Some(length) = character_constant(text) => {
                escaped.extend(text[..length].iter().flat_map(|&byte| [b'\\', byte]));
                text = &text[length..];
                continue;
            }
            (b'\\', None | Some(b'"')) => length = text.len().min(2),
            (b'\'' | b'"', None) => open_quote = Some(byte),
            _ if open_quote == Some(byte) => open_quote = None,
            (b' ' | b'\t' | b'\n', None) if option == b"-D" => {}
            (b' ' | b'\t' | b'\n', None) => (option, has_value) = (Vec::new(), false),
            (b'#', None) if option.is_empty() => {
                length = text.iter().take_while(|&&byte| byte != b'\n').count()
            }
            _ => {
                option.push(byte);
                has_value |= byte == b'=' && option.starts_with(b"-D");
            }
        }
        escaped.extend_from_slice(&text[..length]);
        text = &text[length..];
    }
    escaped
}

/// The length of the constant of one character that `text` starts with, its quotes included.
fn character_constant(text: &[u8]) -> Option<usize> {
    let count =
        |digits: &[u8], radix| digits.iter().take_while(|&&byte| char::from(byte).is_digit(radix)).count();
    let inside = match text.get(1..)? {
        [b'\\', b'x', digits @ ..] => 2 + count(digits, 16),
        [b'\\', digits @ ..] => 1 + count(digits, 8).clamp(1, 3),
        [b'\'' | b'\n', ..] => return None,
        _ => 1,
    };
    (text.get(1 + inside) == Some(&b'\'')).then_some(inside + 2)
}

/// `-Werror`, `-Wall`, `-Wno-unused` and the like, but not `-Wp,` and the other ways to pass arguments on.
fn is_warning(name: &str) -> bool {
    name.strip_prefix("-W").is_some_and(|warning| {
        !warning.is_empty()
            && warning.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-=+#".contains(&byte))
    })
}
