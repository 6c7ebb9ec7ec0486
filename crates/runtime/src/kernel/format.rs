//! Turns the records that a kernel's `printf` calls leave into text.
//!
//! Formats come from the kernel and are never trusted. Each conversion is parsed here, and libc sees
//! only a format that we built for a value of the right type. One that is malformed, or does not suit
//! its argument, is printed as it stands.

use std::{ffi::CString, ptr, sync::LazyLock};

use clinker_translator::{PrintfArg, PrintfCall};

/// The largest width or precision.
const MAX_FIELD: usize = 4096;

/// The program's data, in which formats and `%s` arguments lie.
#[derive(Clone, Copy)]
pub(super) struct Strings<'a> {
    pub address: u64,
    pub bytes: &'a [u8],
}

impl<'a> Strings<'a> {
    fn at(self, address: u64) -> Option<&'a [u8]> {
        let tail = self.bytes.get(usize::try_from(address.checked_sub(self.address)?).ok()?..)?;
        tail.split(|&byte| byte == 0).next()
    }
}

/// Calls `write` with the text of each record, up to the first that is empty or impossible.
pub(super) fn decode(
    mut records: &[u64],
    calls: &[PrintfCall],
    strings: Strings<'_>,
    mut write: impl FnMut(&[u8]),
) {
    let mut text = Vec::new();
    while let Some(call) =
        records.split_off_first().and_then(|index| calls.get(index.checked_sub(1)? as usize))
    {
        let values = call.args.iter().map(|&arg| Some((arg, records.split_off(..usize::from(arg.lanes))?)));
        let Some(values) = values.collect::<Option<Vec<_>>>() else { return };
        if let [(_, &[format]), ref values @ ..] = values[..] {
            text.clear();
            render(strings.at(format).unwrap_or_default(), values, strings, &mut text);
            write(&text);
        }
    }
}

fn render(mut format: &[u8], values: &[(PrintfArg, &[u64])], strings: Strings<'_>, text: &mut Vec<u8>) {
    let mut values = values.iter();
    while let Some(start) = format.iter().position(|&byte| byte == b'%') {
        text.extend_from_slice(&format[..start]);
        let whole = &format[start..];
        format = &whole[1..];
        if let Some(rest) = format.strip_prefix(b"%") {
            text.push(b'%');
            format = rest;
            continue;
        }
        let conversion = Conversion::parse(&mut format);
        let Some((conversion, &(arg, lanes))) =
            conversion.zip(values.next()).filter(|(c, (arg, _))| c.suits(*arg))
        else {
            text.extend_from_slice(&whole[..whole.len() - format.len()]);
            continue;
        };
        for (index, &bits) in lanes.iter().enumerate() {
            if index > 0 {
                text.push(b',');
            }
            conversion.write(arg, bits, strings, text);
        }
    }
    text.extend_from_slice(format);
}

/// `%[flags][width][.precision][vN][length]letter`.
#[derive(Clone, Copy)]
struct Conversion<'a> {
    flags: &'a [u8],
    width: usize,
    precision: Option<usize>,
    lanes: usize,
    /// The size that the length modifier names.
    bytes: Option<u8>,
    letter: u8,
}

impl<'a> Conversion<'a> {
    /// Consumes what follows a `%`, as far as it makes sense.
    fn parse(format: &mut &'a [u8]) -> Option<Conversion<'a>> {
        let flags = take_while(format, b"-+ #0");
        let width = take_number(format)?;
        let precision = if take_while(format, b".").is_empty() { None } else { Some(take_number(format)?) };
        let lanes = if take_while(format, b"v").is_empty() { 1 } else { take_number(format)? };
        let bytes = match take_while(format, b"hlztj") {
            b"" => None,
            b"hh" => Some(1),
            b"h" => Some(2),
            b"hl" => Some(4),
            b"l" | b"ll" | b"z" | b"t" | b"j" => Some(8),
            _ => return None,
        };
        Some(Conversion { flags, width, precision, lanes, bytes, letter: *format.split_off_first()? })
    }

    fn suits(self, arg: PrintfArg) -> bool {
        let letters: &[u8] = if arg.float { b"fFeEgGaA" } else { b"diouxXcsp" };
        letters.contains(&self.letter) && self.lanes == usize::from(arg.lanes)
    }

    fn write(self, arg: PrintfArg, bits: u64, strings: Strings<'_>, text: &mut Vec<u8>) {
        match self.letter {
            b'c' => self.pad(&[bits as u8], text),
            b'p' => self.pad(format!("{bits:#x}").as_bytes(), text),
            b's' => {
                let string =
                    strings.at(bits).unwrap_or(if bits == 0 { b"(null)" } else { b"(not a literal)" });
                self.pad(&string[..string.len().min(self.precision.unwrap_or(usize::MAX))], text);
            }
            _ if arg.float => self.number(
                Number::Float(match arg.bytes {
                    2 => half::f16::from_bits(bits as u16).into(),
                    4 => f32::from_bits(bits as u32).into(),
                    _ => f64::from_bits(bits),
                }),
                text,
            ),
            _ => {
                let named = self.bytes.unwrap_or(if self.lanes == 1 { 4 } else { 8 });
                let unused = 64 - 8 * u32::from(named.min(arg.bytes).max(1));
                let signed = matches!(self.letter, b'd' | b'i');
                let top = bits << unused;
                let value = if signed { top.cast_signed() >> unused } else { (top >> unused).cast_signed() };
                self.number(Number::Integer(value), text);
            }
        }
    }

    fn pad(self, content: &[u8], text: &mut Vec<u8>) {
        let spaces = vec![b' '; self.width.saturating_sub(content.len())];
        let parts = if self.flags.contains(&b'-') { [content, &spaces] } else { [&spaces, content] };
        text.extend(parts.concat());
    }

    fn number(self, number: Number, text: &mut Vec<u8>) {
        /// The application's locale may use the comma that separates lanes as its decimal point.
        static C_LOCALE: LazyLock<usize> = LazyLock::new(|| {
            // SAFETY: the name is a C string. A null result makes `uselocale` change nothing.
            unsafe { libc::newlocale(libc::LC_ALL_MASK, c"C".as_ptr(), ptr::null_mut()) as usize }
        });
        let length: &[u8] = if matches!(number, Number::Integer(_)) { b"ll" } else { b"" };
        let format = CString::new([b"%", self.flags, b"*.*", length, &[self.letter]].concat());
        let format = format.expect("flags and letters come from fixed sets");
        let (width, precision) = (self.width as i32, self.precision.map_or(-1, |precision| precision as i32));
        // The longest whole part of a double has 309 digits.
        let mut buffer = vec![0u8; self.width + self.precision.unwrap_or(0) + 330];
        let (to, room) = (buffer.as_mut_ptr().cast(), buffer.len());
        // SAFETY: `suits` has matched the letter to the number's type, so the format takes exactly two
        // `int`s and that number. `to` has `room` bytes, and the locale is never freed.
        let written = unsafe {
            let locale = libc::uselocale(*C_LOCALE as libc::locale_t);
            let written = match number {
                Number::Integer(value) => libc::snprintf(to, room, format.as_ptr(), width, precision, value),
                Number::Float(value) => libc::snprintf(to, room, format.as_ptr(), width, precision, value),
            };
            libc::uselocale(locale);
            written
        };
        text.extend_from_slice(&buffer[..usize::try_from(written).unwrap_or(0).min(room - 1)]);
    }
}

#[derive(Clone, Copy)]
enum Number {
    Integer(i64),
    Float(f64),
}

fn take_while<'a>(format: &mut &'a [u8], allowed: &[u8]) -> &'a [u8] {
    let taken;
    (taken, *format) = format.split_at(format.iter().take_while(|byte| allowed.contains(byte)).count());
    taken
}

fn take_number(format: &mut &[u8]) -> Option<usize> {
    take_while(format, b"0123456789").iter().try_fold(0, |number, digit| {
        Some(number * 10 + usize::from(digit - b'0')).filter(|&number| number <= MAX_FIELD)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const BASE: u64 = 0x1000;
    const POINTER: PrintfArg = PrintfArg { float: false, bytes: 8, lanes: 1 };
    const INT: PrintfArg = PrintfArg { float: false, bytes: 4, lanes: 1 };
    const DOUBLE: PrintfArg = PrintfArg { float: true, bytes: 8, lanes: 1 };

    fn print(format: &[u8], args: &[PrintfArg], lanes: &[u64]) -> String {
        let bytes = [b"word\0", format].concat();
        let calls = [PrintfCall { args: [&[POINTER], args].concat() }];
        let records = [&[1, BASE + 5], lanes, &[0, 1, BASE]].concat();
        let mut text = Vec::new();
        decode(&records, &calls, Strings { address: BASE, bytes: &bytes }, |piece| text.extend(piece));
        String::from_utf8_lossy(&text).into()
    }

    #[test]
    fn scalars_and_vectors_follow_c() {
        let minus_two = u64::from(-2i32 as u32);
        assert_eq!(print(b"%+05d|%hhx|%ld|%u", &[INT; 4], &[minus_two; 4]), "-0002|fe|-2|4294967294");
        assert_eq!(print(b"%-8.2f|%%", &[DOUBLE], &[2.5f64.to_bits()]), "2.50    |%");
        assert_eq!(print(b"%4.2s|%-2c|%p", &[POINTER, INT, POINTER], &[BASE, 65, 255]), "  wo|A |0xff");
        let half2 = PrintfArg { float: true, bytes: 2, lanes: 2 };
        let char3 = PrintfArg { float: false, bytes: 1, lanes: 3 };
        assert_eq!(
            print(b"%.1v2hf %v3hhd", &[half2, char3], &[0x3c00, 0xc000, 1, 255, 3]),
            "1.0,-2.0 1,-1,3"
        );
    }

    #[test]
    fn bad_conversions_print_as_written() {
        for format in ["%n", "%f", "%v4d", "%*d", "%99999999999999999999d", "%.5000d", "%1$d", "%lllld", "%"]
        {
            assert_eq!(print(format.as_bytes(), &[INT], &[1]), format);
        }
        assert_eq!(print(b"%s %s %d", &[DOUBLE, POINTER], &[1, 7]), "%s (not a literal) %d");
        assert_eq!(print(b"%.4096f", &[DOUBLE], &[f64::MIN.to_bits()]).len(), 1 + 309 + 1 + 4096);
    }

    #[test]
    fn every_short_format_is_survived() {
        let alphabet = b"%-0.9v2hlsdfnpc*\xff";
        for number in 0..alphabet.len().pow(4) {
            let letter = |place| alphabet[number / alphabet.len().pow(place) % alphabet.len()];
            let format = [b'[', b'%', letter(0), letter(1), letter(2), letter(3)];
            assert!(print(&format, &[INT, DOUBLE], &[u64::MAX, u64::MAX]).starts_with('['));
        }
    }
}
