//! What a platform team decides: limits, defaults, tags and labels.

mod defaults;
mod limits;
mod tags;
mod tightening;
