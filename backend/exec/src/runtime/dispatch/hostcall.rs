//! The hostcall buffer, through which `printf` and a failed `assert` reach the host.
//!
//! A wave pops a packet off a stack, fills it, pushes it onto another, rings a doorbell, and waits for the host to clear a
//! flag. Here the buffer never changes, and what is stored to it is dropped. So each wave finds the one packet free, wins each
//! compare and swap, and has its answer of zeros at once, as if the host were infinitely fast. No wave can see another in it.
//!
//! The layout is that of `hostcall_impl.cl` in ROCm's device libraries.

use super::memory_map::HOSTCALL;
use crate::runtime::launch::{Buffer, Piece};

/// The offsets of `hidden_printf_buffer` and `hidden_hostcall_buffer`, from code object version 5 on.
pub const HIDDEN_ARGUMENTS: [u64; 2] = [72, 80];
/// OpenCL's `printf` appends to this part. It begins with how much of it is used, which stays 0, and its size.
pub const PRINTF_BUFFER: u64 = HOSTCALL + 0x2000;
const PRINTF_BYTES: u32 = 1 << 20;

// Where its parts lie. All but the first hold zeros. For the doorbell, that means that no interrupt is sent.
const DOORBELL: u64 = 0x80;
const HEADERS: u64 = 0x100;
const PAYLOADS: u64 = 0x1000;

/// The top of the stack of free packets. With a mask of 0 it is all tag, and names packet 0.
const FREE_STACK: u64 = 1;

pub fn buffer() -> Buffer {
    let fields = [HOSTCALL + HEADERS, HOSTCALL + PAYLOADS, HOSTCALL + DOORBELL, FREE_STACK];
    let printf_buffer = (PRINTF_BUFFER - HOSTCALL) as i64;
    let pieces =
        [(0, fields.map(u64::to_le_bytes).concat()), (printf_buffer, [0, PRINTF_BYTES].map(u32::to_le_bytes).concat())];
    let pieces = pieces.map(|(offset, bytes)| Piece { offset, bytes: bytes.into() });
    Buffer { end: printf_buffer + i64::from(PRINTF_BYTES), pieces: pieces.into(), ..Buffer::default() }
}
