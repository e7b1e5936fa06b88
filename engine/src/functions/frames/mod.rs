//! Window functions over frames that DataFusion cannot give them: with rows left out, or with more than memory holds.

mod block_tree;
mod call;
mod excluding;
mod frame_values;
mod place;

pub(crate) use call::Call;
pub(crate) use excluding::Excluding;
pub(crate) use frame_values::{FrameFunction, FrameValues, PICKS_A_ROW, Part, Summary};
pub(crate) use place::Place;
