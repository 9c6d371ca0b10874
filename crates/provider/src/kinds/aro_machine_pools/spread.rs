//! Spreads machines over zones.

/// Brings the sum of `counts` to `total`, by growing the smallest or shrinking the largest. So no
/// machine is replaced only to even the zones out, and a run that was cut short ends as a whole one.
pub(super) fn towards(total: u32, mut counts: Vec<u32>) -> Vec<u32> {
    counts.iter_mut().for_each(|it| *it = total.min(*it));
    let sum: u32 = counts.iter().sum();
    for _ in sum..total {
        if let Some(smallest) = counts.iter_mut().min() {
            *smallest += 1;
        }
    }
    for _ in total..sum {
        if let Some(largest) = counts.iter_mut().max() {
            *largest -= 1;
        }
    }
    counts
}

/// Equal shares, with the remainder in the first zones.
pub(super) fn evenly(total: u32, zones: usize) -> Vec<u32> {
    towards(total, vec![0; zones])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_as_many_machines_change_as_the_total_asks_for() {
        assert_eq!(evenly(4, 3), [2, 1, 1]);
        assert_eq!(towards(4, vec![2, 0, 0]), [2, 1, 1]);
        assert_eq!(towards(5, vec![0, 4, 1]), [0, 4, 1]);
        assert_eq!(towards(3, vec![2, 2, 2]), [1, 1, 1]);
        assert_eq!(towards(0, vec![9, 0, 1]), [0, 0, 0]);
        assert!(towards(3, Vec::new()).is_empty());
    }
}
