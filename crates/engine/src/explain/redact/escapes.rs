//! Undoes the ways in which programs escape text, also one within another, and remembers where each
//! byte came from.

use std::ops::Range;

/// JSON inside a quoted string inside a URL is three.
const MAX_ROUNDS: usize = 4;
const NAMED_ENTITIES: [(&str, char); 5] = [
    ("amp", '&'),
    ("lt", '<'),
    ("gt", '>'),
    ("quot", '"'),
    ("apos", '\''),
];

pub struct Unescaped {
    pub bytes: Vec<u8>,
    /// For each byte, the part of the original that stands for it.
    origins: Vec<Range<usize>>,
}

impl Unescaped {
    pub fn of(text: &str) -> Self {
        let mut plain = Self {
            bytes: text.into(),
            origins: (0..text.len()).map(|at| at..at + 1).collect(),
        };
        for _ in 0..MAX_ROUNDS {
            let next = plain.once_more();
            if next.bytes == plain.bytes {
                break;
            }
            plain = next;
        }
        plain
    }

    /// The parts of the original that stand for `wanted`, which must not be empty.
    pub fn find<'a>(&'a self, wanted: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        let starts = self
            .bytes
            .windows(wanted.len())
            .enumerate()
            .filter(move |(_, window)| *window == wanted);
        starts.map(|(start, window)| {
            self.origins[start].start..self.origins[start + window.len() - 1].end
        })
    }

    fn once_more(&self) -> Self {
        let (mut next, mut at) = (
            Self {
                bytes: Vec::new(),
                origins: Vec::new(),
            },
            0,
        );
        while at < self.bytes.len() {
            let (length, meaning) =
                escape_at(&self.bytes[at..]).unwrap_or_else(|| (1, vec![self.bytes[at]]));
            let origin = self.origins[at].start..self.origins[at + length - 1].end;
            next.origins.extend(meaning.iter().map(|_| origin.clone()));
            next.bytes.extend(meaning);
            at += length;
        }
        next
    }
}

/// The length of the escape that `text` starts with, and the bytes that it stands for.
fn escape_at(text: &[u8]) -> Option<(usize, Vec<u8>)> {
    let number =
        |digits: &[u8], radix| u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok();
    let character = |code: u32| Some(char::from_u32(code)?.to_string().into_bytes());
    match text {
        // HCL doubles the sign of an interpolation or a directive.
        [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => Some((2, vec![text[0]])),
        [b'%', high, low, ..] => Some((3, vec![number(&[*high, *low], 16)?.try_into().ok()?])),
        [b'\\', b'u', rest @ ..]
            if let Some(code) = rest.get(..4).and_then(|digits| number(digits, 16)) =>
        {
            Some((6, character(code)?))
        }
        [b'\\', b'n' | b'r' | b't', ..] => Some((2, vec![b' '])),
        [b'\\', escaped, ..] => Some((2, vec![*escaped])),
        [b'&', rest @ ..] => {
            let name = &rest[..rest.iter().take(10).position(|byte| *byte == b';')?];
            let code = match name {
                [b'#', b'x' | b'X', digits @ ..] => number(digits, 16)?,
                [b'#', digits @ ..] => number(digits, 10)?,
                _ => NAMED_ENTITIES
                    .iter()
                    .find(|(known, _)| known.as_bytes() == name)?
                    .1
                    .into(),
            };
            Some((name.len() + 2, character(code)?))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_found_however_it_was_escaped() {
        let secret = Unescaped::of(r#"a"b\c<&'${d}/é f"#).bytes;
        for escaped in [
            r#"a\\\"b\\\\c\\u003c\\u0026'${d}/é f"#,
            r#"a\"b\\c<&'$${d}/é f"#,
            "a%22b%5Cc%3C&%27$%7Bd%7D%2F%C3%A9%20f",
            r"a&#34;b\c&lt;&amp;&#x27;${d}/é f",
        ] {
            let text = format!("refused ({escaped}) at 100%");
            let found: Vec<_> = Unescaped::of(&text)
                .find(&secret)
                .map(|place| &text[place])
                .collect();
            assert_eq!(found, [escaped]);
        }
    }
}
