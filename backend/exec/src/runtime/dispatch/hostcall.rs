//! The hostcall buffer, through which `printf` and a failed `assert` reach the host.
//!
//! A wave pops a packet off a stack, fills it, pushes it onto another, rings a doorbell, and waits for the host to clear a
//! flag. Here the buffer never changes, and what is stored to it is dropped. So each wave finds the one packet free, wins each
//! compare and swap, and has its answer of zeros at once, as if the host were infinitely fast. No wave can see another in it.
//!
//! The layout is that of `hostcall_impl.cl` in ROCm's device libraries.

use super::memory_map::HOSTCALL;
use crate::runtime::launch::Buffer;

/// The offset of the hidden argument that points to it, from code object version 5 on.
pub const HIDDEN_ARGUMENT: u64 = 80;

// Where its parts lie. All but the first hold zeros. For the doorbell, that means that no interrupt is sent.
const DOORBELL: u64 = 0x80;
const HEADERS: u64 = 0x100;
const PAYLOADS: u64 = 0x1000;
const BYTES: i64 = 0x2000;

/// The top of the stack of free packets. With a mask of 0 it is all tag, and names packet 0.
const FREE_STACK: u64 = 1;

pub fn buffer() -> Buffer {
    let fields = [HOSTCALL + HEADERS, HOSTCALL + PAYLOADS, HOSTCALL + DOORBELL, FREE_STACK];
    Buffer { end: BYTES, ..Buffer::of(fields.into_iter().flat_map(u64::to_le_bytes).collect::<Vec<_>>()) }
}
