//! The order of creation and of deletion, between entries.
//!
//! Questions take `active`, which says of each entry whether it has any objects. An entry that has
//! none is skipped, and the entries before and after it keep their order.

/// By entry, the entries that it points to.
type Edges = Vec<Vec<usize>>;
/// By entry, whether each entry can be reached from it.
type Reach = Vec<Vec<bool>>;

pub struct Order {
    needs: Edges,
    needs_in_the_end: Reach,
    holds: Vec<bool>,
    /// By entry, the entries that outlive it.
    outlived_by: Edges,
    deleted_before: Reach,
}

/// The entries of a cycle, in order.
pub enum Cycle {
    Creation(Vec<usize>),
    Deletion(Vec<usize>),
}

impl Order {
    pub(super) fn new(needs: Edges, holds: Vec<bool>, outlived_by: Edges) -> Result<Self, Cycle> {
        let needs_in_the_end = reach(&needs).map_err(Cycle::Creation)?;
        let mut guards = outlived_by.clone();
        for holder in (0..needs.len()).filter(|entry| holds[*entry]) {
            guards[holder].extend(members(&needs_in_the_end[holder]));
        }
        let deleted_before = reach(&guards).map_err(Cycle::Deletion)?;
        Ok(Self {
            needs,
            needs_in_the_end,
            holds,
            outlived_by,
            deleted_before,
        })
    }

    /// The entries that must be ready before `entry` is created.
    pub fn gates(&self, entry: usize, active: &[bool]) -> Vec<usize> {
        let (mut gates, mut seen, mut queue) = (
            Vec::new(),
            vec![false; active.len()],
            self.needs[entry].clone(),
        );
        while let Some(next) = queue.pop() {
            if !std::mem::replace(&mut seen[next], true) {
                if active[next] {
                    gates.push(next)
                } else {
                    queue.extend(&self.needs[next])
                }
            }
        }
        gates.sort_unstable();
        gates
    }

    /// What `entry` holds: each dependency, direct or not, that no entry between the two holds
    /// already. Every level of Usages adds up to 30 seconds to a teardown, so they are kept flat.
    pub fn held_by(&self, entry: usize, active: &[bool]) -> Vec<usize> {
        if !self.holds[entry] {
            return Vec::new();
        }
        let all: Vec<usize> = members(&self.needs_in_the_end[entry])
            .filter(|other| active[*other])
            .collect();
        let guards = |nearer: usize, other: usize| {
            (self.holds[nearer] && self.needs_in_the_end[nearer][other])
                || self.outlived_by[nearer].contains(&other)
        };
        all.iter()
            .copied()
            .filter(|other| !all.iter().any(|nearer| guards(*nearer, *other)))
            .collect()
    }

    pub fn outlived_by(&self, entry: usize) -> &[usize] {
        &self.outlived_by[entry]
    }

    /// Whether nothing is meant to be deleted after `entry`: it needs nothing, or it outlives
    /// another.
    pub fn is_last(&self, entry: usize, active: &[bool]) -> bool {
        !members(&self.needs_in_the_end[entry]).any(|other| active[other])
            || self
                .outlived_by
                .iter()
                .any(|outliving| outliving.contains(&entry))
    }

    pub fn is_deleted_before(&self, first: usize, second: usize) -> bool {
        self.deleted_before[first][second]
    }
}

fn members(set: &[bool]) -> impl Iterator<Item = usize> {
    (0..set.len()).filter(|index| set[*index])
}

/// What each entry reaches, or the first cycle.
fn reach(edges: &Edges) -> Result<Reach, Vec<usize>> {
    fn visit(
        entry: usize,
        edges: &Edges,
        trail: &mut Vec<usize>,
        done: &mut [Option<Vec<bool>>],
    ) -> Result<(), Vec<usize>> {
        if let Some(start) = trail.iter().position(|earlier| *earlier == entry) {
            return Err(trail[start..].to_vec());
        }
        if done[entry].is_some() {
            return Ok(());
        }
        trail.push(entry);
        let mut reached = vec![false; edges.len()];
        for next in &edges[entry] {
            visit(*next, edges, trail, done)?;
            reached[*next] = true;
            reached
                .iter_mut()
                .zip(done[*next].iter().flatten())
                .for_each(|(reached, further)| *reached |= further);
        }
        trail.pop();
        done[entry] = Some(reached);
        Ok(())
    }
    let mut done = vec![None; edges.len()];
    (0..edges.len()).try_for_each(|entry| visit(entry, edges, &mut Vec::new(), &mut done))?;
    Ok(done.into_iter().flatten().collect())
}
