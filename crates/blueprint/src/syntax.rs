//! Finds the expressions in a string, and has the handlebars crate parse each.
//!
//! Its parser recurses without a limit, so it is only ever given one short expression at a time.

use handlebars::template::{HelperTemplate, Template, TemplateElement};

const MAX_EXPRESSION_BYTES: usize = 1024;
const MAX_BRACKETS: usize = 32;

pub enum Piece {
    Text(String),
    Expression(Box<HelperTemplate>),
}

/// What is wrong, and the remedy.
pub type Mistake = (String, String);

/// `\{{` stands for a literal `{{`.
pub fn split(text: &str) -> Result<Vec<Piece>, Mistake> {
    let (mut pieces, mut plain, mut rest) = (Vec::new(), String::new(), text);
    while let Some(start) = rest.find("{{") {
        let (before, from_braces) = rest.split_at(start);
        if let Some(before) = before.strip_suffix('\\') {
            plain.extend([before, "{{"]);
            rest = &from_braces[2..];
            continue;
        }
        plain.push_str(before);
        if !plain.is_empty() {
            pieces.push(Piece::Text(std::mem::take(&mut plain)));
        }
        let (expression, length) = leading_expression(from_braces)?;
        pieces.push(Piece::Expression(expression));
        rest = &from_braces[length..];
    }
    plain.push_str(rest);
    if !plain.is_empty() {
        pieces.push(Piece::Text(plain));
    }
    Ok(pieces)
}

/// A `}}` may also stand inside a literal, so each is tried in turn as the end.
fn leading_expression(text: &str) -> Result<(Box<HelperTemplate>, usize), Mistake> {
    let shown = slipway_api::quoted(text.find("}}").map_or(text, |end| &text[..end + 2]));
    if text[2..]
        .trim_start()
        .starts_with(['#', '>', '*', '!', '{', '&', '^', '/', '~'])
    {
        let remedy = r"use a path or a helper; `when` and `forEach` replace blocks, and \{{ writes literal braces";
        return Err((
            format!("{shown} is a kind of Handlebars tag that blueprints do not have"),
            remedy.to_owned(),
        ));
    }
    let mut brackets = 0;
    for (index, pair) in text.as_bytes().windows(2).enumerate().skip(2) {
        brackets += usize::from(b"([{".contains(&pair[0]));
        if index + 2 > MAX_EXPRESSION_BYTES || brackets > MAX_BRACKETS {
            let message = format!(
                "{shown} does not end within {MAX_EXPRESSION_BYTES} bytes and {MAX_BRACKETS} opening brackets"
            );
            return Err((message, "check its syntax, or split it".to_owned()));
        }
        if pair == b"}}"
            && let Ok(template) = Template::compile(&text[..index + 2])
            && let Ok([TemplateElement::Expression(expression)]) =
                <[_; 1]>::try_from(template.elements)
        {
            return Ok((expression, index + 2));
        }
    }
    Err((
        format!("{shown} is not a valid expression"),
        r"write {{path}} or {{helper arguments}}; \{{ writes literal braces".to_owned(),
    ))
}
