//! Splits source text into tokens.

/// A failure to understand the text.
pub type Parsed<T = ()> = Result<T, String>;

const LONG_OPERATORS: [&str; 21] = [
    "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++", "--", "+=", "-=", "*=", "/=", "%=",
    "&=", "|=", "^=", "->",
];

/// A directive is one token, and comments are dropped.
pub struct Tokens<'a> {
    /// The next one is last.
    rest: Vec<&'a str>,
}

impl<'a> Tokens<'a> {
    pub fn new(mut text: &'a str) -> Tokens<'a> {
        let mut rest = Vec::new();
        loop {
            text = text.trim_start();
            let Some(first) = text.chars().next() else { break };
            if let Some(comment) = text.strip_prefix("/*") {
                text = comment.split_once("*/").map_or("", |(_, after)| after);
                continue;
            }
            let length = match first {
                '#' => text.find('\n'),
                '0'..='9' => number_length(text),
                'a'..='z' | 'A'..='Z' | '_' => text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_'),
                '(' | ')' | ',' | ';' | '[' | ']' => Some(1),
                _ => Some(
                    LONG_OPERATORS
                        .iter()
                        .find(|long| text.starts_with(*long))
                        .map_or(first.len_utf8(), |o| o.len()),
                ),
            };
            let (token, after) = text.split_at(length.unwrap_or(text.len()));
            rest.push(token);
            text = after;
        }
        rest.reverse();
        Tokens { rest }
    }

    /// A token to come, or nothing past the end.
    pub fn peek(&self, ahead: usize) -> &'a str {
        self.rest.iter().rev().nth(ahead).copied().unwrap_or_default()
    }

    pub fn take(&mut self) -> Parsed<&'a str> {
        self.rest.pop().ok_or_else(|| "the text ends early".into())
    }

    pub fn accept(&mut self, token: &str) -> bool {
        self.rest.pop_if(|next| *next == token).is_some()
    }

    pub fn expect(&mut self, token: &str) -> Parsed {
        if self.accept(token) { Ok(()) } else { Err(format!("expected {token} before {}", self.peek(0))) }
    }

    /// A decimal constant.
    pub fn count(&mut self) -> Parsed<usize> {
        self.take()?.parse().map_err(|_| "expected a decimal number".into())
    }
}

fn number_length(text: &str) -> Option<usize> {
    let continues = |(at, c): (usize, char)| {
        c.is_ascii_alphanumeric() || c == '.' || "+-".contains(c) && text[..at].ends_with('p')
    };
    text.char_indices().find(|&next| !continues(next)).map(|(at, _)| at)
}
