//! Turns a crash, an exit or a hang inside LLVM into a last event.
//!
//! A handler for each fault signal, and one for `exit`, sends the buffered steps and then the failure with its place. A
//! timer flushes the buffer, enforces the time limit, and ends a worker whose reader has gone.
//!
//! Describing a failure is not safe in a signal handler. Where it is sure to go wrong, the worker only exits with a
//! [`SilentExit`] status, and the driver makes a failure of that.

#![allow(unsafe_code, reason = "signal handlers and timers have no safe interface")]

use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use gcndbg_driver::FAULT_SIGNALS;
use gcndbg_driver::protocol::SilentExit;
use gcndbg_passes::{Failure, FailureKind};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::time::{ClockId, clock_gettime};

use super::outbox;
use crate::{binary, recorder};

/// The timer's period. It counts processor time, so that a busy machine or a slow reader uses up none of the limit. A
/// cancelled worker runs on until the timer next fires, which the kernel puts off until a tick of its own.
const TIMER_MILLISECONDS: u64 = 1;
/// How long past its limit a worker may look for a safe moment to say where it is.
const GRACE_MILLISECONDS: u64 = 2000;
/// A process that cannot map this many more bytes is taken to have reached a cap on its memory.
const SPARE_BYTES: usize = 16 << 20;
const HANDLER_STACK_BYTES: usize = 1 << 20;

static SPENT_MILLISECONDS: AtomicU64 = AtomicU64::new(0);
/// What had been spent when this process was forked, where its own clock began.
static INHERITED_MILLISECONDS: AtomicU64 = AtomicU64::new(0);
static LIMIT_MILLISECONDS: AtomicU64 = AtomicU64::new(u64::MAX);
static DYING: AtomicBool = AtomicBool::new(false);

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

pub fn install() {
    // The handlers have a stack of their own, since LLVM may have overflowed the other.
    let stack = Vec::leak(vec![0u8; HANDLER_STACK_BYTES]);
    let stack = libc::stack_t { ss_sp: stack.as_mut_ptr().cast(), ss_flags: 0, ss_size: stack.len() };
    // SAFETY: The stack is never freed, and each handler has the signature that its flags call for.
    unsafe {
        libc::sigaltstack(&stack, std::ptr::null_mut());
        let handle = |signal, handler: Handler| {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = handler as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        };
        for signal in FAULT_SIGNALS {
            handle(signal.as_raw(), on_crash);
        }
        handle(libc::SIGPROF, on_timer);
        libc::atexit(on_exit);
    }
    await_children(false);
}

/// Says whether child processes are waited for, as an outside llc is. Otherwise the kernel reaps them, as it must the
/// forks.
pub fn await_children(awaits: bool) {
    // SAFETY: Neither is a handler of ours.
    unsafe { libc::signal(libc::SIGCHLD, if awaits { libc::SIG_DFL } else { libc::SIG_IGN }) };
}

pub fn limit_time(limit: Duration) {
    LIMIT_MILLISECONDS.store(limit.as_millis().try_into().unwrap_or(u64::MAX), Relaxed);
    start_timer();
}

/// Starts the timer. A fork must do so again, and then counts on from the time that its parent had spent.
pub fn start_timer() {
    INHERITED_MILLISECONDS.store(SPENT_MILLISECONDS.load(Relaxed).saturating_sub(own_milliseconds()), Relaxed);
    let period = libc::timeval { tv_sec: 0, tv_usec: TIMER_MILLISECONDS as i64 * 1000 };
    let timer = libc::itimerval { it_interval: period, it_value: period };
    // SAFETY: The argument is valid, and the old value may be null.
    unsafe { libc::setitimer(libc::ITIMER_PROF, &timer, std::ptr::null_mut()) };
}

fn own_milliseconds() -> u64 {
    let Timespec { tv_sec, tv_nsec } = clock_gettime(ClockId::ThreadCPUTime);
    tv_sec as u64 * 1000 + tv_nsec as u64 / 1_000_000
}

pub fn time_spent() -> Duration {
    Duration::from_millis(SPENT_MILLISECONDS.load(Relaxed))
}

/// Exits without running LLVM's destructors.
pub fn exit(why: SilentExit) -> ! {
    // SAFETY: It has no preconditions.
    unsafe { libc::_exit(why as c_int) }
}

/// Exits if memory has run out. A failed allocation ends in an abort or a fault, and must not pass for a bug of LLVM's.
pub fn exit_if_out_of_memory() {
    let has_failed = std::io::Error::last_os_error().kind() == std::io::ErrorKind::OutOfMemory;
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: The mapping is new, and nothing uses it.
    let has_room = unsafe {
        let spare = libc::mmap(std::ptr::null_mut(), SPARE_BYTES, access, kind, -1, 0);
        spare != libc::MAP_FAILED && libc::munmap(spare, SPARE_BYTES) == 0
    };
    if has_failed || !has_room {
        exit(SilentExit::OutOfMemory)
    }
}

/// Reports a failure and exits. Describing it allocates, which a broken heap may not survive, so the steps so far go
/// out first.
fn die(kind: FailureKind, message: impl FnOnce() -> String) -> ! {
    if DYING.swap(true, Relaxed) || !outbox::is_idle() {
        exit(if kind == FailureKind::Limit { SilentExit::OutOfTime } else { SilentExit::Crashed })
    }
    outbox::flush();
    recorder::fail(kind, message())
}

extern "C" fn on_crash(signal: c_int, origin: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: With SA_SIGINFO the kernel fills it in, and a signal that a process has sent names that process.
    if unsafe { (*origin).si_code <= libc::SI_USER && (*origin).si_pid() != libc::getpid() } {
        exit(SilentExit::Interrupted)
    }
    exit_if_out_of_memory();
    die(FailureKind::Signal, || {
        // SAFETY: For a real signal, strsignal returns a string that lasts.
        let name = unsafe { CStr::from_ptr(libc::strsignal(signal)) };
        format!("LLVM crashed: {}", name.to_string_lossy())
    })
}

extern "C" fn on_exit() {
    die(FailureKind::Error, || "LLVM exited before it had finished".into())
}

extern "C" fn on_timer(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    let mut socket = [PollFd::from_borrowed_fd(rustix::stdio::stdin(), PollFlags::empty())];
    let hung_up = rustix::event::poll(&mut socket, Some(&Timespec::default())) == Ok(1);
    let spent = INHERITED_MILLISECONDS.load(Relaxed) + own_milliseconds();
    SPENT_MILLISECONDS.store(spent, Relaxed);
    let limit = LIMIT_MILLISECONDS.load(Relaxed);
    outbox::flush();
    if hung_up {
        exit(SilentExit::Interrupted)
    }
    if spent > limit.saturating_add(GRACE_MILLISECONDS) {
        exit(SilentExit::OutOfTime)
    }
    // SAFETY: With SA_SIGINFO, the third argument is the interrupted context.
    let interrupted_at = unsafe { (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs[libc::REG_RIP as usize] };
    // Code outside the binary is libc's, whose allocator cannot be entered twice. The timer will fire again.
    if spent > limit && binary::holds(interrupted_at as usize) && outbox::is_idle() && recorder::is_between_hooks() {
        die(FailureKind::Limit, || Failure::time_limit_message("LLVM", Duration::from_millis(limit)))
    }
}
