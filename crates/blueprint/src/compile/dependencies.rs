//! Finds what each entry depends on, and refuses an order of creation or deletion that cannot work.

use slipway_api::{quoted, suggestion};

use super::Compiler;
use crate::Entry;
use crate::expression::Expr;
use crate::order::{Cycle, Order};
use crate::source::Source;

impl Compiler<'_> {
    /// The entries that each name stands for: itself, or the other members of a stage.
    fn resolve(&mut self, names: &[String], field: &str, own: usize) -> Vec<usize> {
        let Source {
            stages, entries, ..
        } = self.source;
        let mut found = Vec::new();
        for (place, name) in names.iter().enumerate() {
            let name = self.vocabulary.entry_named(name);
            let known = || {
                entries
                    .iter()
                    .map(|(_, entry)| entry.name.as_str())
                    .chain(stages.iter().map(|stage| stage.name.as_str()))
            };
            if !known().any(|known| known == name) {
                self.diagnostic(
                    format!("{field}[{place}]"),
                    format!("there is no entry or stage {}", quoted(name)),
                    suggestion(name, known()),
                );
            }
            let is_meant = |index: &usize| {
                entries[*index].1.name == *name
                    || (entries[*index].1.stage == *name && *index != own)
            };
            found.extend((0..entries.len()).filter(is_meant));
            found.sort_unstable();
            found.dedup();
        }
        found
    }

    pub(super) fn order(&mut self, entries: &[Entry]) -> Option<Order> {
        let (mut needs, mut outlived_by) = (
            vec![Vec::new(); entries.len()],
            vec![Vec::new(); entries.len()],
        );
        for (index, (origin, source)) in self.source.entries.iter().enumerate() {
            entries[index].body.visit(&mut |expr| {
                if let Expr::Resource { entry, .. } = expr {
                    needs[index].push(*entry);
                }
            });
            needs[index].extend(self.resolve(&source.after, &format!("{origin}.after"), index));
            self.resolve(&source.before, &format!("{origin}.before"), index)
                .into_iter()
                .for_each(|later| needs[later].push(index));
            self.resolve(&source.outlives, &format!("{origin}.outlives"), index)
                .into_iter()
                .for_each(|first| outlived_by[first].push(index));
        }
        for list in &mut needs {
            list.sort_unstable();
            list.dedup();
        }
        let holds = self
            .source
            .entries
            .iter()
            .map(|(_, entry)| entry.holds)
            .collect();
        let (cycle, what, remedy) = match Order::new(needs, holds, outlived_by) {
            Ok(order) => {
                self.check_guards(entries, &order);
                return Some(order);
            }
            Err(Cycle::Creation(cycle)) => (
                cycle,
                "each waits for the next to be ready",
                "drop one reference, `after` or `before`",
            ),
            Err(Cycle::Deletion(cycle)) => (
                cycle,
                "each must be deleted before the next",
                "drop one `holds` or `outlives`",
            ),
        };
        let names: Vec<&str> = cycle
            .iter()
            .chain(cycle.first())
            .map(|entry| entries[*entry].name.as_str())
            .collect();
        // The latest entry is the likeliest to be the author's own.
        let origin = cycle
            .iter()
            .max()
            .map_or("input.blueprint", |entry| &entries[*entry].origin);
        self.diagnostic(origin, format!("{what}: {}", names.join(", ")), remedy);
        None
    }

    /// Crossplane has no Usage by which a namespaced object could guard a cluster-scoped one.
    fn check_guards(&mut self, entries: &[Entry], order: &Order) {
        for (index, user) in entries
            .iter()
            .enumerate()
            .filter(|(_, entry)| entry.namespace.is_some())
        {
            let unguarded = (0..entries.len()).find(|other| {
                order.is_deleted_before(index, *other) && entries[*other].namespace.is_none()
            });
            if let Some(used) = unguarded {
                let message = format!(
                    "{} is namespaced, so it cannot keep the cluster-scoped {} from being deleted",
                    user.name, entries[used].name
                );
                self.diagnostic(
                    &user.origin,
                    message,
                    "drop its `holds`, or the `outlives` that names it",
                );
            }
        }
    }
}
