//! Lends each statement a session of its own. Copying one, with its lists of functions, takes as long as a small
//! statement runs, so the copies serve again.

use std::sync::Arc;

use datafusion::execution::SessionState;

use crate::common::Tuning;
use crate::spread::Spreader;

const MOST_COPIES: usize = 16;

pub(super) struct SessionPool {
    template: SessionState,
    /// One that nothing else holds is free.
    copies: Vec<Arc<SessionState>>,
}

impl SessionPool {
    pub fn new(template: SessionState) -> Self {
        Self { template, copies: Vec::new() }
    }

    /// A change holds for the statements that start afterwards.
    pub fn template_mut(&mut self) -> &mut SessionState {
        self.copies.clear();
        &mut self.template
    }

    /// In it, `now()` is the present.
    pub fn lend(&mut self) -> Arc<SessionState> {
        let free = self.copies.iter().position(|copy| Arc::strong_count(copy) == 1);
        let mut lent = free.map_or_else(|| Arc::new(self.template.clone()), |at| self.copies.swap_remove(at));
        let session = Arc::make_mut(&mut lent);
        session.mark_start_execution();
        // Executors come and go.
        if let Some(spreader) = Spreader::of(session) {
            let tuning =
                Tuning { threads: spreader.cluster.capacity().tasks.max(2), ..Tuning::of(session.config()) };
            session.config_mut().set_extension(Arc::new(tuning));
            session.config_mut().options_mut().execution.target_partitions = tuning.threads;
        }
        if self.copies.len() < MOST_COPIES {
            self.copies.push(lent.clone());
        }
        lent
    }
}
