//! Tests of the public interface of `qsd-sweep`.

mod checkpoint;
mod grid;
mod scheduler;
