//! The partition of a grid's points between independent runs.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::SweepError;
use crate::grid::Grid;

/// One of several disjoint subsets of a grid. Points are assigned round-robin, which spreads the
/// slow ones over the shards. The default is the whole grid.
///
/// It deserializes from `index` and `count`, from that pair, or from the text `I/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "ShardInput")]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// Returns the shard `index` of `count`, counted from 0.
    ///
    /// # Errors
    /// [`SweepError::InvalidShard`] unless `index` is less than `count`.
    pub fn new(index: usize, count: usize) -> Result<Shard, SweepError> {
        if index >= count {
            return Err(SweepError::InvalidShard { text: format!("{index}/{count}") });
        }
        Ok(Shard { index, count })
    }

    /// Returns the indices of this shard's points in `grid`, in increasing order.
    pub fn iter_indices(self, grid: &Grid) -> impl Iterator<Item = usize> + use<> {
        (self.index..grid.get_point_count()).step_by(self.count)
    }
}

impl Default for Shard {
    fn default() -> Shard {
        Shard { index: 0, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = SweepError;

    /// Parses `I/N`, with `I` counted from 0.
    fn from_str(text: &str) -> Result<Shard, SweepError> {
        if let Some((index, count)) = text.split_once('/')
            && let Ok(index) = index.trim().parse()
            && let Ok(count) = count.trim().parse()
        {
            return Shard::new(index, count);
        }
        Err(SweepError::InvalidShard { text: text.to_owned() })
    }
}

/// The serialized forms of a [`Shard`].
#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "a shard must be text such as 0/4, or a non-negative `index` and `count`")]
enum ShardInput {
    Text(String),
    Pair(usize, usize),
    Fields { index: usize, count: usize },
}

impl TryFrom<ShardInput> for Shard {
    type Error = SweepError;

    fn try_from(input: ShardInput) -> Result<Shard, SweepError> {
        match input {
            ShardInput::Text(text) => text.parse(),
            ShardInput::Pair(index, count) | ShardInput::Fields { index, count } => {
                Shard::new(index, count)
            }
        }
    }
}
