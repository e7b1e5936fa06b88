//! What the machine tells of itself. Only Linux tells all of it.

use std::env::consts::{ARCH, OS};

use serde::Serialize;

#[derive(Serialize)]
pub struct Hardware {
    processor: Option<String>,
    cores: Option<usize>,
    memory_bytes: Option<u64>,
    system: String,
}

impl Hardware {
    pub fn find() -> Self {
        Self {
            processor: fact("/proc/cpuinfo", "model name"),
            cores: std::thread::available_parallelism().ok().map(Into::into),
            memory_bytes: bytes("/proc/meminfo", "MemTotal"),
            system: format!("{OS} {ARCH}"),
        }
    }
}

/// The most resident memory that the process has had so far.
pub fn peak_memory_bytes() -> Option<u64> {
    bytes("/proc/self/status", "VmHWM")
}

fn bytes(file: &str, label: &str) -> Option<u64> {
    Some(fact(file, label)?.strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}

fn fact(file: &str, label: &str) -> Option<String> {
    let text = std::fs::read_to_string(file).ok()?;
    text.lines()
        .filter_map(|line| line.split_once(':'))
        .find(|(name, _)| name.trim() == label)
        .map(|(_, value)| value.trim().into())
}
