//! What a load or an audit tells its caller while it runs.

/// How far one stage has come.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// Such as `Batch1` or `Audit`.
    pub stage: &'a str,
    /// The steps or checks that have finished.
    pub done: usize,
    /// How many the stage has.
    pub total: usize,
    /// The name of the one that finished last, if any has.
    pub latest: &'a str,
}

/// It is called from several threads.
pub(crate) type Observer<'a> = &'a (dyn Fn(Progress) + Sync);
