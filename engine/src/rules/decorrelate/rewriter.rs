//! What the steps of decorrelation share. They are its methods, since each may meet a further subquery.

use datafusion::common::alias::AliasGenerator;

#[derive(Default)]
pub(super) struct Rewriter {
    /// Every column that the rule adds has a name of its own, so that joins never meet a name twice.
    pub names: AliasGenerator,
}
