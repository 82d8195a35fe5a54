//! Tests of the public readers and writers, in one binary.

mod common;
mod edge_lists;
mod graphs;
mod matrices;
mod options;
mod records;
mod round_trips;
