//! Jemalloc's settings, and the return of its free memory.

use std::ffi::CStr;
use std::hint::black_box;
use std::ptr::{self, null_mut};
use std::thread;
use std::time::Duration;

pub use tikv_jemallocator::Jemalloc as Allocator;

const PAGE_BYTES: usize = 4096;
/// Small work takes its pages from so much, which is faster than asking the system again.
const RESERVE_BYTES: usize = 64 << 20;
/// Free memory lies in many such stretches, and in few longer ones.
const PIECE_BYTES: usize = 256 << 10;
/// About as fast as a process can grow.
const BYTES_PER_MILLISECOND: usize = 4 << 20;

/// Huge pages spare most page faults. Threads share an arena for every four cores, so that one reuses what another has
/// freed, and keep a batch's buffers at hand, also past a few large requests. A buffer gets no extra page, and may be cut
/// from a far larger free stretch. A thread of jemalloc's gives free pages back within ten seconds.
// SAFETY: jemalloc reads a pointer to a C string under this name, and nothing else has the name.
#[allow(unsafe_code)]
#[unsafe(export_name = "_rjem_malloc_conf")]
static SETTINGS: &u8 =
    &b"thp:always,metadata_thp:auto,narenas_ratio:0.25,oversize_threshold:0,tcache_max:262144,\
    tcache_gc_incr_bytes:4194304,cache_oblivious:false,lg_extent_max_active_fit:12,background_thread:true\0"
        [0];

/// If much memory is free, returns all but a reserve to the system now. The number 4096 stands for all arenas.
pub fn give_back() {
    if free_bytes() > 2 * RESERVE_BYTES {
        // What is in use during the purge stays.
        let piece = |_| Vec::<u8>::with_capacity(PIECE_BYTES);
        let _reserve: Vec<_> = black_box((0..RESERVE_BYTES / PIECE_BYTES).map(piece).collect());
        purge();
    }
}

/// From now on, free memory goes back at once while the process is near the limit. Ten seconds' worth would add a third.
pub fn keep_within(limit: usize) {
    let watch = move || {
        loop {
            let room = make_room(limit);
            thread::sleep(Duration::from_millis((room / BYTES_PER_MILLISECOND).clamp(10, 1000) as u64));
        }
    };
    drop(thread::Builder::new().spawn(watch));
}

/// Tells how far the process was from being near the limit.
fn make_room(limit: usize) -> usize {
    let free = free_bytes();
    let room = (limit / 4 * 3).saturating_sub(free + bytes_in(c"stats.arenas.4096.pactive"));
    if room == 0 && free > (limit / 32).max(RESERVE_BYTES / 2) {
        purge();
    }
    room
}

fn purge() {
    control(c"arena.4096.purge", None, None);
}

fn free_bytes() -> usize {
    // A new epoch brings the figures up to date.
    control(c"epoch", None, Some(1));
    bytes_in(c"stats.arenas.4096.pdirty")
}

fn bytes_in(count_of_pages: &CStr) -> usize {
    let mut pages = 0;
    control(count_of_pages, Some(&mut pages), None);
    pages * PAGE_BYTES
}

/// Reads or writes one of jemalloc's numbers, or runs a command. If that fails, nothing changes.
#[allow(unsafe_code)]
fn control(name: &CStr, read: Option<&mut usize>, mut written: Option<usize>) {
    let (mut read_bytes, written_bytes) = (size_of::<usize>(), written.map_or(0, |_| size_of::<usize>()));
    let read_bytes = if read.is_some() { &raw mut read_bytes } else { null_mut() };
    let [read, written] = [read, written.as_mut()].map(|it| it.map_or(null_mut(), ptr::from_mut).cast());
    // SAFETY: each pointer is null, or to a number of the given size that outlives the call. The names above take plain numbers.
    unsafe { tikv_jemalloc_sys::mallctl(name.as_ptr(), read, read_bytes, written, written_bytes) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[global_allocator]
    static ALLOCATOR: Allocator = Allocator;

    #[test]
    fn free_memory_goes_back_but_for_the_reserve_and_that_too_near_the_limit() {
        drop(black_box(vec![vec![1_u8; RESERVE_BYTES / 8]; 64]));
        assert!(free_bytes() > 2 * RESERVE_BYTES);
        give_back();
        assert!((RESERVE_BYTES / 2..2 * RESERVE_BYTES).contains(&free_bytes()));
        assert!(make_room(100 * RESERVE_BYTES) > 0 && free_bytes() > RESERVE_BYTES / 2);
        let _used = black_box(vec![1_u8; 4 * RESERVE_BYTES]);
        drop(black_box(vec![1_u8; RESERVE_BYTES]));
        assert!(make_room(5 * RESERVE_BYTES) == 0 && free_bytes() < RESERVE_BYTES / 2);
    }
}
