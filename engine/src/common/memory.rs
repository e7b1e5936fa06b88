//! The memory limit, and how much of it rows take up.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fmt, fs};

use datafusion::arrow::array::{Array, ArrayRef, AsArray, StringViewArray};
use datafusion::common::resources_err;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryLimit, MemoryPool, MemoryReservation};

/// Work that can spill to disk gets half of the limit, which leaves the rest for work that cannot.
#[derive(Debug)]
pub(crate) struct Pool {
    limit: usize,
    used: AtomicUsize,
}

impl Pool {
    pub fn new(limit: usize) -> Self {
        Self { limit, used: AtomicUsize::new(0) }
    }
}

impl fmt::Display for Pool {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.limit {
            0..10_000_000_000 => write!(f, "the memory limit of {} MB", self.limit as f64 / 1e6),
            _ => write!(f, "the memory limit of {} GB", self.limit / 1_000_000_000),
        }
    }
}

impl MemoryPool for Pool {
    fn name(&self) -> &str {
        "half for spilling"
    }

    fn grow(&self, _reservation: &MemoryReservation, bytes: usize) {
        self.used.fetch_add(bytes, Ordering::Relaxed);
    }

    fn shrink(&self, _reservation: &MemoryReservation, bytes: usize) {
        self.used.fetch_sub(bytes, Ordering::Relaxed);
    }

    fn try_grow(&self, reservation: &MemoryReservation, bytes: usize) -> Result<()> {
        // Spilling a little would free little, and make many small pieces.
        let should_spill = reservation.consumer().can_spill() && reservation.size() > self.limit / 32;
        let ceiling = if should_spill { self.limit / 2 } else { self.limit };
        let add = |used: usize| used.checked_add(bytes).filter(|&total| total <= ceiling);
        match self.used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add) {
            Ok(_) => Ok(()),
            Err(used) => resources_err!(
                "{self} is too low: {} needs {} MB, and other work holds {} MB",
                reservation.consumer().name(),
                reservation.size().saturating_add(bytes).div_ceil(1_000_000),
                used.saturating_sub(reservation.size()) / 1_000_000
            ),
        }
    }

    fn reserved(&self) -> usize {
        self.used.load(Ordering::Relaxed)
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.limit)
    }
}

pub(crate) fn limit_of(task: &TaskContext) -> usize {
    match task.memory_pool().memory_limit() {
        MemoryLimit::Finite(limit) => limit,
        _ => usize::MAX,
    }
}

/// Four fifths of the machine's or the container's memory. Only Linux tells, so elsewhere there is no limit.
pub(crate) fn default_limit() -> usize {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let machine = read("/proc/meminfo").lines().find_map(|line| {
        line.strip_prefix("MemTotal:")?.strip_suffix("kB")?.trim().parse::<usize>().ok()?.checked_mul(1024)
    });
    let container = read("/sys/fs/cgroup/memory.max").trim().parse().ok();
    machine.into_iter().chain(container).min().map_or(usize::MAX, |bytes| bytes / 5 * 4)
}

/// Arrow's own figure counts a shared buffer whole, however little of it a slice uses.
pub(crate) fn bytes_of(columns: &[ArrayRef]) -> usize {
    let bytes = |column: &ArrayRef| match column.as_string_view_opt() {
        Some(texts) => 16 * texts.len() + buffer_bytes(texts).min(texts.total_buffer_bytes_used()),
        None => column.to_data().get_slice_memory_size().unwrap_or_else(|_| column.get_array_memory_size()),
    };
    columns.iter().map(bytes).sum()
}

pub(crate) fn buffer_bytes(texts: &StringViewArray) -> usize {
    texts.data_buffers().iter().map(|buffer| buffer.len()).sum()
}
