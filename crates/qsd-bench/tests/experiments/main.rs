//! Experiments through the public API.

mod in_code;
mod paper;
