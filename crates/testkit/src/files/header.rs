//! Reads the `/*! ... !*/` comment of a file test into sections of keys and values.

use clinker_client::Fallible;

const CONFIG_KEYS: [&str; 9] = [
    "name",
    "clc_version_min",
    "require_device_extensions",
    "build_options",
    "expect_build_fail",
    "build_log_contains",
    "shader_contains",
    "spec_constant",
    "spirv_version",
];

/// The keys of a test. `[config]` may give them too, for all tests.
const TEST_KEYS: [&str; 10] = [
    "name",
    "cause",
    "kernel_name",
    "dimensions",
    "global_size",
    "local_size",
    "global_offset",
    "arg_in",
    "arg_out",
    "arg_within",
];

pub struct Header {
    pub config: Section,
    pub tests: Vec<Section>,
}

#[derive(Clone, Default)]
pub struct Section(Vec<(String, String)>);

impl Section {
    pub fn all<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    pub fn get<'a>(&'a self, key: &'a str) -> Option<&'a str> {
        self.all(key).last()
    }
}

/// An unknown key is an error: a misspelt expectation must not pass unnoticed.
pub fn parse(file: &str) -> Fallible<Header> {
    let comment =
        file.split_once("/*!").and_then(|(_, rest)| rest.split_once("!*/")).ok_or("no /*! ... !*/ header")?.0;
    // In SPIR-V assembly each line is behind a semicolon.
    let lines =
        comment.lines().map(|line| line.split('#').next().unwrap_or(line).trim_start_matches(';').trim());
    let joined = lines.collect::<Vec<_>>().join("\n").replace("\\\n", " ");

    let mut header = Header { config: Section::default(), tests: Vec::new() };
    for line in joined.lines().filter(|line| !line.is_empty()) {
        match (line, line.split_once(':')) {
            ("[config]", _) if header.tests.is_empty() => {}
            ("[test]", _) => header.tests.push(header.config.clone()),
            (_, Some((key, value)))
                if TEST_KEYS.contains(&key) || header.tests.is_empty() && CONFIG_KEYS.contains(&key) =>
            {
                let section = header.tests.last_mut().unwrap_or(&mut header.config);
                section.0.push((key.to_owned(), value.trim().to_owned()));
            }
            _ => return Err(format!("cannot read {line:?} here").into()),
        }
    }
    Ok(header)
}

#[test]
fn tests_inherit_from_the_config_and_lines_continue() {
    let text = "; /*!\r\n; [config]\r\n; kernel_name: k # remark\r\n; [test]\r\n; arg_in: 0 int2 1 \\\r\n;  2\r\n; !*/";
    let header = parse(text).unwrap();
    assert_eq!(header.tests[0].get("kernel_name"), Some("k"));
    assert_eq!(header.tests[0].get("arg_in"), Some("0 int2 1  2"));
    assert!(parse("/*!\n[test]\narg_otu: 0 buffer int[1] 1\n!*/").is_err());
}
