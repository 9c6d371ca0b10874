//! What a platform team decides: limits, defaults, tags and labels.

mod defaults;
mod limits;
mod pools;
mod tags;
mod tightening;
