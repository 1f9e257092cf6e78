//! Allocates through the server, which puts the module's memory under `maxmemory` and in `INFO`.

use redis_module::raw;
use std::alloc::{GlobalAlloc, Layout};
use std::ptr::null_mut;

#[global_allocator]
static ALLOCATOR: ServerAllocator = ServerAllocator;

/// All that the server's blocks can be relied on to have. Built on libc's allocator, it may put
/// their size in a word before them.
const SERVER_ALIGNMENT: usize = align_of::<usize>();

struct ServerAllocator;

// SAFETY: the server's functions give blocks of the asked size and of `SERVER_ALIGNMENT`. A layout
// that needs more gets a place inside a larger block, whose address is kept in the word before it.
// The API table is filled before anything allocates, and nothing here unwinds.
unsafe impl GlobalAlloc for ServerAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let spare = if layout.align() > SERVER_ALIGNMENT { layout.align() } else { 0 };
        // SAFETY: a layout's size and alignment can't overflow when added. The aligned place is one
        // word to `spare` bytes into the block, so it and the word before it lie inside.
        unsafe {
            let Some(alloc) = raw::RedisModule_Alloc else { return null_mut() };
            let block = alloc(layout.size() + spare).cast::<u8>();
            if spare == 0 || block.is_null() {
                return block;
            }
            let aligned = block.add(spare - block.addr() % spare);
            aligned.cast::<*mut u8>().sub(1).write(block);
            aligned
        }
    }

    unsafe fn dealloc(&self, place: *mut u8, layout: Layout) {
        // SAFETY: `place` came from `alloc` with this layout.
        unsafe {
            let inside = layout.align() > SERVER_ALIGNMENT;
            let block = if inside { place.cast::<*mut u8>().sub(1).read() } else { place };
            if let Some(free) = raw::RedisModule_Free {
                free(block.cast());
            }
        }
    }
}
