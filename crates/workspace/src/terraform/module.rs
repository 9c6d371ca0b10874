//! The outline of a module: what it takes, what it gives, and at which addresses it keeps
//! resources.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use hcl::edit::expr::{Expression, Traversal, TraversalOperator};
use hcl::edit::structure::{Block, Body};
use hcl::edit::visit::{self, Visit};

use super::{Error, with_body};

/// A hub has a few revisions of each cloud's module.
const CACHED: usize = 16;

type Outline = Result<Arc<Module>, Error>;

#[derive(Default)]
pub struct Module {
    variables: BTreeSet<String>,
    /// The variables that something other than their own validation refers to.
    read: BTreeSet<String>,
    /// The variables in the local value `fixed`, whose change the built-in modules' guard rejects.
    fixed: BTreeSet<String>,
    /// Each with whether it is sensitive.
    outputs: BTreeMap<String, bool>,
    /// Resources and called modules, by address.
    objects: BTreeMap<String, Instances>,
    moves: Vec<Move>,
}

/// How many there are of a resource or a called module.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Instances {
    /// Such as `count = 0`.
    None,
    /// Neither `count` nor `for_each`.
    One,
    /// A `count` that chooses between 0 and 1.
    Optional,
    Counted,
    Keyed,
}

struct Move {
    from: Address,
    to: Address,
}

/// An address in a `moved` block.
struct Address {
    /// The resource or the called module, in this module.
    object: String,
    part: Part,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Whole,
    /// `[0]`
    First,
    /// Any other instance, or something inside a called module.
    Other,
}

impl Module {
    /// The outlines of the last few texts are kept, since every claim of a kind has the same.
    pub fn read(text: &str) -> Outline {
        static KNOWN: Mutex<Vec<(String, Outline)>> = Mutex::new(Vec::new());
        let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, outline)) = known().iter().find(|(its, _)| its == text) {
            return outline.clone();
        }
        let outline = with_body(text, |body| Arc::new(Self::of(&body)));
        if !matches!(outline, Err(Error::TooLarge | Error::NoThread)) {
            let mut known = known();
            known.truncate(CACHED - 1);
            known.insert(0, (text.to_owned(), outline.clone()));
        }
        outline
    }

    fn of(body: &Body) -> Self {
        let mut module = Self::default();
        for block in body.blocks() {
            let labels: Vec<&str> = block.labels.iter().map(|label| label.as_str()).collect();
            match (block.ident.as_str(), labels.as_slice()) {
                ("variable", [name]) => {
                    module.variables.insert((*name).to_owned());
                    continue;
                }
                ("output", [name]) => {
                    let is_sensitive =
                        argument(block, "sensitive").and_then(Expression::as_bool) == Some(true);
                    module.outputs.insert((*name).to_owned(), is_sensitive);
                }
                ("resource", [kind, name]) => drop(
                    module
                        .objects
                        .insert(format!("{kind}.{name}"), instances(block)),
                ),
                ("module", [name]) => drop(
                    module
                        .objects
                        .insert(format!("module.{name}"), instances(block)),
                ),
                ("moved", []) => {
                    let [from, to] = ["from", "to"].map(|end| Address::of(argument(block, end)?));
                    module
                        .moves
                        .extend(from.zip(to).map(|(from, to)| Move { from, to }));
                }
                ("locals", []) => argument(block, "fixed")
                    .into_iter()
                    .for_each(|it| Variables(&mut module.fixed).visit_expr(it)),
                _ => {}
            }
            Variables(&mut module.read).visit_block(block);
        }
        module
    }

    pub(crate) fn declares(&self, variable: &str) -> bool {
        self.variables.contains(variable)
    }

    /// Whether a value for this variable has any effect.
    pub fn takes(&self, variable: &str) -> bool {
        self.declares(variable) && self.read.contains(variable)
    }

    pub(crate) fn holds_fixed(&self, variable: &str) -> bool {
        self.fixed.contains(variable)
    }

    pub(crate) fn has_output(&self, name: &str) -> bool {
        self.outputs.contains_key(name)
    }

    /// The outputs that a Workspace shows in its status: those that are not sensitive.
    pub(crate) fn public_outputs(&self) -> impl Iterator<Item = &str> {
        self.outputs
            .iter()
            .filter(|(_, is_sensitive)| !**is_sensitive)
            .map(|(name, _)| name.as_str())
    }

    /// The addresses that Terraform would destroy, or forget, if `new` took the place of this
    /// module.
    pub(crate) fn lost_in(&self, new: &Self) -> Vec<&str> {
        let objects = self
            .objects
            .iter()
            .filter(|(_, instances)| **instances != Instances::None);
        objects
            .filter(|(address, was)| !new.keeps(self, address, **was))
            .map(|(address, _)| address.as_str())
            .collect()
    }

    fn keeps(&self, old: &Self, address: &str, was: Instances) -> bool {
        // Terraform moves nothing onto an address that is in use, and destroys what was to move
        // there.
        let is_taken = |to: &Address| {
            to.part == Part::Whole
                && to.object != address
                && old.objects.contains_key(&to.object)
                && self.moves.iter().all(|it| it.from.object != to.object)
        };
        let is_single = matches!(was, Instances::One | Instances::Optional);
        let (mut address, mut is_rekeyed) = (address, false);
        // Moves can form a chain. Each is followed at most once, so that a circle ends.
        for _ in &self.moves {
            let covers = |from: &Address| {
                from.part == Part::Whole || (is_single && from.part == Part::First)
            };
            let found = self
                .moves
                .iter()
                .find(|it| it.from.object == address && covers(&it.from));
            let Some(Move { to, .. }) = found.filter(|it| !is_taken(&it.to)) else {
                break;
            };
            (address, is_rekeyed) = (&to.object, is_rekeyed || to.part != Part::Whole);
        }
        match self.objects.get(address) {
            None | Some(Instances::None) => false,
            Some(_) if is_rekeyed => true,
            // Terraform itself moves a resource between no index and the index 0, but not a called
            // module.
            Some(Instances::One) => {
                was == Instances::One || (is_single && !address.starts_with("module."))
            }
            Some(Instances::Optional | Instances::Counted) if was == Instances::One => {
                !address.starts_with("module.")
            }
            Some(Instances::Optional) => is_single,
            Some(Instances::Counted) => was != Instances::Keyed,
            Some(Instances::Keyed) => was == Instances::Keyed,
        }
    }
}

fn argument<'a>(block: &'a Block, name: &str) -> Option<&'a Expression> {
    Some(&block.body.get_attribute(name)?.value)
}

fn whole_number(expression: &Expression) -> Option<u64> {
    expression.as_number()?.as_u64()
}

/// `{}`, `[]` or `toset([])`.
fn is_empty(collection: &Expression) -> bool {
    match collection {
        Expression::Object(entries) => entries.is_empty(),
        Expression::Array(items) => items.is_empty(),
        Expression::FuncCall(call) => call.args.iter().all(is_empty) && call.args.len() == 1,
        _ => false,
    }
}

fn instances(block: &Block) -> Instances {
    let is_disabled = block
        .body
        .get_blocks("lifecycle")
        .any(|it| argument(it, "enabled").and_then(Expression::as_bool) == Some(false));
    if is_disabled || argument(block, "for_each").is_some_and(is_empty) {
        return Instances::None;
    }
    let Some(count) = argument(block, "count") else {
        return if block.body.has_attribute("for_each") {
            Instances::Keyed
        } else {
            Instances::One
        };
    };
    let choices = count
        .as_conditional()
        .map_or([count, count], |it| [&it.true_expr, &it.false_expr]);
    match choices.map(whole_number) {
        [Some(0), Some(0)] => Instances::None,
        [Some(0 | 1), Some(0 | 1)] => Instances::Optional,
        _ => Instances::Counted,
    }
}

impl Address {
    fn of(expression: &Expression) -> Option<Self> {
        let traversal = expression.as_traversal()?;
        let operators: Vec<&TraversalOperator> =
            traversal.operators.iter().map(|it| it.value()).collect();
        let [TraversalOperator::GetAttr(name), rest @ ..] = operators.as_slice() else {
            return None;
        };
        let part = match rest {
            [] => Part::Whole,
            [TraversalOperator::Index(index)] if whole_number(index) == Some(0) => Part::First,
            _ => Part::Other,
        };
        Some(Self {
            object: format!(
                "{}.{}",
                traversal.expr.as_variable()?.as_str(),
                name.as_str()
            ),
            part,
        })
    }
}

/// Collects the names in `var.<name>`.
struct Variables<'a>(&'a mut BTreeSet<String>);

impl Visit for Variables<'_> {
    fn visit_traversal(&mut self, traversal: &Traversal) {
        if traversal
            .expr
            .as_variable()
            .is_some_and(|root| root.as_str() == "var")
        {
            match traversal.operators.first().map(|it| it.value()) {
                Some(TraversalOperator::GetAttr(name)) => self.0.extend([name.as_str().to_owned()]),
                Some(TraversalOperator::Index(name)) => {
                    self.0.extend(name.as_str().map(str::to_owned))
                }
                _ => {}
            }
        }
        visit::visit_traversal(self, traversal);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lost(old: &str, new: &str) -> String {
        Module::read(old)
            .unwrap()
            .lost_in(&Module::read(new).unwrap())
            .join(" ")
    }

    fn moved(from: &str, to: &str) -> String {
        format!("moved {{\n  from = {from}\n  to = {to}\n}}\n")
    }

    #[test]
    fn only_a_real_moved_block_covers_a_renamed_module() {
        let old = "module \"cluster\" {}\nmodule \"cluster_iam\" {}\n";
        let renamed = format!(
            "module \"a\" {{}}\nmodule \"b\" {{}}\n{}",
            moved("module.cluster_iam", "module.b")
        );
        let real = moved("module.cluster", "module.a");
        for (more, expected) in [
            (String::new(), "module.cluster"),
            (
                "/*\nmodule \"cluster\" {}\n*/\n".to_owned(),
                "module.cluster",
            ),
            (format!("/*\n{real}*/\n"), "module.cluster"),
            (
                real.lines().map(|line| format!("# {line}\n")).collect(),
                "module.cluster",
            ),
            (
                format!("locals {{\n  note = <<-END\n{real}END\n}}\n"),
                "module.cluster",
            ),
            (
                "removed {\n  from = module.cluster\n}\n".to_owned(),
                "module.cluster",
            ),
            (moved("module.cluster", "module.nowhere"), "module.cluster"),
            (
                moved("module.cluster.x.y", "module.a.x.y"),
                "module.cluster",
            ),
            (
                moved("module.cluster", "module.c") + &moved("module.c", "module.cluster"),
                "module.cluster",
            ),
            (real.clone(), ""),
            (
                moved("module.c", "module.a") + &moved("module.cluster", "module.c"),
                "",
            ),
        ] {
            assert_eq!(lost(old, &format!("{renamed}{more}")), expected, "{more}");
        }
    }

    #[test]
    fn a_resource_is_lost_with_its_instances() {
        let with = |repetition: &str| format!("resource x y {{\n  {repetition}\n}}\n");
        for (old, new, more, expected) in [
            ("", "count = var.on ? 1 : 0", String::new(), ""),
            ("count = var.on ? 1 : 0", "", String::new(), ""),
            ("", "count = 0", String::new(), "x.y"),
            ("count = 3", "", String::new(), "x.y"),
            (
                "for_each = var.all",
                "for_each = toset([])",
                String::new(),
                "x.y",
            ),
            ("", "lifecycle { enabled = false }", String::new(), "x.y"),
            ("", "for_each = var.all", String::new(), "x.y"),
            ("", "for_each = var.all", moved("x.y", "x.y[\"a\"]"), ""),
            (
                "count = 3",
                "for_each = var.all",
                moved("x.y[0]", "x.y[\"a\"]"),
                "x.y",
            ),
            (
                "for_each = var.all",
                "for_each = var.more",
                String::new(),
                "",
            ),
        ] {
            assert_eq!(
                lost(&with(old), &(with(new) + &more)),
                expected,
                "{old} to {new}"
            );
        }
        assert_eq!(lost("\u{feff}data x y {}\n", ""), "");
        assert_eq!(
            lost(
                "resource x a {}\nresource x b {}\n",
                &format!("resource x b {{}}\n{}", moved("x.a", "x.b"))
            ),
            "x.a"
        );
    }

    #[test]
    fn a_variable_is_taken_only_if_it_is_declared_and_read() {
        let text = "variable a {}\nvariable b {\n  validation { condition = var.b }\n}\n# variable c {}\n\
                    output o { value = \"${var.a}${var.c}\" }\n";
        let module = Module::read(text).unwrap();
        assert_eq!(
            ["a", "b", "c"].map(|name| module.takes(name)),
            [true, false, false]
        );
    }

    #[test]
    fn text_that_nests_without_end_is_refused() {
        for opening in ["[", "(", "{a=", "!", "-", "1?1:", "\"${", "f(", "1+"] {
            assert!(
                Module::read(&format!("a = {}", opening.repeat(60_000))).is_err(),
                "{opening}"
            );
        }
        assert!(Module::read(&"a {\n".repeat(60_000)).is_err());
        assert_eq!(
            Module::read("a = 1\nb = = 2\n").err(),
            Some(Error::Syntax(2))
        );
    }
}
