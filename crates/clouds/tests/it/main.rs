//! What each cloud accepts, computes and says of its errors, on a simulated hub.

mod aro;
mod aro_day_two;
mod cloud_rules;
mod diagnoses;
mod native;
mod rosa;
mod safe_defaults;
