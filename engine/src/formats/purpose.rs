//! What a statement reads files for.

use std::fmt;
use std::sync::Arc;

use crate::catalog::LoadRecord;
use crate::common::Result;

#[derive(Clone, Default)]
pub(crate) enum Purpose {
    #[default]
    Query,
    /// Only the columns matter, as for a new view.
    Describe,
    Load {
        /// The target's, oldest first. They are read only if they are needed.
        earlier: Arc<dyn Fn() -> Result<Vec<Arc<LoadRecord>>> + Send + Sync>,
        is_stored: bool,
        /// A file that has changed is loaded again.
        replaces: bool,
    },
}

impl fmt::Debug for Purpose {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Purpose").finish_non_exhaustive()
    }
}
