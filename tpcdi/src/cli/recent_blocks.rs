//! The allocator: mimalloc, behind a short stack of each thread's last freed small blocks.
//!
//! Mimalloc goes through all free blocks of a page before it takes one again, and by then that has left the processor's
//! cache. Planning a statement frees and allocates all the time. `docs/benchmark/performance.md` gives the gain.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ptr;

use mimalloc::MiMalloc;

/// The step between the sizes that are kept, and the alignment of each block.
const STEP: usize = 16;
const SIZES: usize = 64;
/// What a thread keeps of each size.
const MOST_BYTES: usize = 32 * 1024;

/// The global allocator of the command, the Python module and the benchmarks.
#[derive(Debug)]
pub struct Allocator;

/// Free blocks of one size. Each starts with the address of the next.
struct Stack {
    top: Cell<*mut u8>,
    bytes: Cell<usize>,
}

struct Stacks([Stack; SIZES]);

thread_local! {
    static STACKS: Stacks =
        const { Stacks([const { Stack { top: Cell::new(ptr::null_mut()), bytes: Cell::new(0) } }; SIZES]) };
}

/// Which stack keeps such blocks, if any does.
#[inline]
fn stack_for(layout: Layout) -> Option<usize> {
    Some(layout.size().wrapping_sub(1) / STEP).filter(|&stack| stack < SIZES && layout.align() <= STEP)
}

#[inline]
fn layout_of(stack: usize) -> Layout {
    // SAFETY: the alignment is a power of two, and the size is small.
    unsafe { Layout::from_size_align_unchecked((stack + 1) * STEP, STEP) }
}

impl Stacks {
    #[inline]
    fn pop(&self, stack: usize) -> Option<*mut u8> {
        let Stack { top, bytes } = &self.0[stack];
        let block = Some(top.get()).filter(|block| !block.is_null())?;
        // SAFETY: `push` has written an address there, and nobody else has the block.
        top.set(unsafe { block.cast::<*mut u8>().read() });
        bytes.set(bytes.get() - layout_of(stack).size());
        Some(block)
    }

    /// False if the stack is full.
    ///
    /// # Safety
    /// The block has that stack's layout, and its owner gives it up.
    #[inline]
    unsafe fn push(&self, stack: usize, block: *mut u8) -> bool {
        let Stack { top, bytes } = &self.0[stack];
        let has_room = bytes.get() < MOST_BYTES;
        if has_room {
            // SAFETY: the layout has the room and the alignment for an address.
            unsafe { block.cast::<*mut u8>().write(top.replace(block)) }
            bytes.set(bytes.get() + layout_of(stack).size());
        }
        has_room
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        for stack in 0..SIZES {
            while let Some(block) = self.pop(stack) {
                // SAFETY: it came from mimalloc with this layout.
                unsafe { MiMalloc.dealloc(block, layout_of(stack)) }
            }
        }
    }
}

// SAFETY: every block comes from mimalloc, which lets any thread free it. One that a stack could keep always has that
// stack's layout, which is at least what was asked for. A block on a stack has no other owner.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let stack = stack_for(layout);
        let kept = stack.and_then(|stack| STACKS.try_with(|stacks| stacks.pop(stack)).ok()?);
        kept.unwrap_or_else(|| unsafe { MiMalloc.alloc(stack.map_or(layout, layout_of)) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { MiMalloc.alloc_zeroed(stack_for(layout).map_or(layout, layout_of)) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let stack = stack_for(layout);
        if !stack
            .is_some_and(|stack| STACKS.try_with(|stacks| unsafe { stacks.push(stack, block) }) == Ok(true))
        {
            unsafe { MiMalloc.dealloc(block, stack.map_or(layout, layout_of)) }
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let wanted = unsafe { Layout::from_size_align_unchecked(size, layout.align()) };
        match (stack_for(layout), stack_for(wanted)) {
            (None, None) => unsafe { MiMalloc.realloc(block, layout, size) },
            (before, after) if before == after => block,
            _ => unsafe {
                let moved = self.alloc(wanted);
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_keep_their_bytes_and_alignment_through_every_size() {
        let sizes = (1..1100).step_by(7);
        let layouts =
            sizes.flat_map(|size| [1, 16, 64].map(|align| Layout::from_size_align(size, align).unwrap()));
        let layouts: Vec<_> = layouts.collect();
        // SAFETY: each block is used within its size, and freed once with its layout.
        unsafe {
            for _ in 0..3 {
                let blocks: Vec<_> = layouts.iter().map(|&layout| Allocator.alloc(layout)).collect();
                for (position, (block, layout)) in blocks.iter().zip(&layouts).enumerate() {
                    block.write_bytes(position as u8, layout.size());
                }
                for (position, (&block, &layout)) in blocks.iter().zip(&layouts).enumerate() {
                    let other = Layout::from_size_align(1 + position * 37 % 1200, layout.align()).unwrap();
                    let moved = Allocator.realloc(block, layout, other.size());
                    assert!(
                        block.addr().is_multiple_of(layout.align())
                            && moved.addr().is_multiple_of(layout.align())
                    );
                    let kept = std::slice::from_raw_parts(moved, layout.size().min(other.size()));
                    assert!(kept.iter().all(|&byte| byte == position as u8));
                    moved.write_bytes(0xFF, other.size());
                    Allocator.dealloc(moved, other);
                }
            }
            let layout = Layout::new::<[u8; 40]>();
            std::thread::spawn(move || {
                let block = Allocator.alloc(layout);
                Allocator.dealloc(block, layout);
                assert_eq!(Allocator.alloc(layout), block);
                Allocator.dealloc(block, layout);
            })
            .join()
            .unwrap();
        }
    }
}
