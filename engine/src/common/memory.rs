//! The memory limit.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fmt, fs};

use datafusion::common::resources_err;
use datafusion::error::Result;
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

/// Four fifths of the machine's or the container's memory. Only Linux tells, so elsewhere there is no limit.
pub fn default_memory_limit() -> usize {
    let read = |path: &Path| fs::read_to_string(path).unwrap_or_default();
    let machine = read(Path::new("/proc/meminfo")).lines().find_map(|line| {
        line.strip_prefix("MemTotal:")?.strip_suffix("kB")?.trim().parse::<usize>().ok()?.checked_mul(1024)
    });
    let groups = limit_files(&read(Path::new("/proc/self/cgroup")));
    let containers = groups.iter().filter_map(|file| read(file).trim().parse().ok());
    machine.into_iter().chain(containers).min().map_or(usize::MAX, |bytes| bytes / 5 * 4)
}

/// Those of the control groups that a process is in, and of all around them, in either version of the interface.
fn limit_files(membership: &str) -> Vec<PathBuf> {
    let files = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, file) = match controllers {
            "" => ("/sys/fs/cgroup", "memory.max"),
            _ if controllers.split(',').any(|it| it == "memory") => {
                ("/sys/fs/cgroup/memory", "memory.limit_in_bytes")
            }
            _ => return None,
        };
        let around = Path::new(group.trim_start_matches('/')).ancestors();
        Some(around.map(|group| Path::new(root).join(group).join(file)).collect::<Vec<_>>())
    };
    membership.lines().filter_map(files).flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_service_has_the_limits_of_its_group_and_of_those_around_it() {
        let files = limit_files("3:cpu,cpuacct:/job\n2:memory:/job\n0::/system.slice/etl.service\n");
        let expected = [
            "memory/job/memory.limit_in_bytes",
            "memory/memory.limit_in_bytes",
            "system.slice/etl.service/memory.max",
            "system.slice/memory.max",
            "memory.max",
        ];
        assert_eq!(files, expected.map(|file| Path::new("/sys/fs/cgroup").join(file)));
    }
}
