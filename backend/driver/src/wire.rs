//! Messages and file descriptors over Unix sockets, for both ends.

use std::io::{self, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Each message comes behind its length, as a little-endian `u32`.
const LENGTH_BYTES: usize = size_of::<u32>();

/// Appends a message to the buffer.
pub fn encode(message: &impl Serialize, buffer: &mut Vec<u8>) {
    let start = buffer.len();
    buffer.extend([0; LENGTH_BYTES]);
    postcard::to_io(message, &mut *buffer).expect("writing to memory cannot fail");
    let length = u32::try_from(buffer.len() - start - LENGTH_BYTES).expect("no message nears 4 GB");
    buffer[start..start + LENGTH_BYTES].copy_from_slice(&length.to_le_bytes());
}

/// Reads one message. `scratch` is only a buffer to reuse.
pub fn decode<T: DeserializeOwned>(reader: &mut impl Read, scratch: &mut Vec<u8>) -> io::Result<T> {
    let mut length = [0; LENGTH_BYTES];
    reader.read_exact(&mut length)?;
    scratch.resize(u32::from_le_bytes(length) as usize, 0);
    reader.read_exact(scratch)?;
    postcard::from_bytes(scratch).map_err(io::Error::other)
}

/// Passes a file descriptor to the process at the other end.
pub fn send_descriptor(socket: impl AsFd, descriptor: impl AsFd) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    let descriptors = [descriptor.as_fd()];
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    rustix::net::sendmsg(socket, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL)?;
    Ok(())
}

pub fn receive_descriptor(socket: impl AsFd) -> io::Result<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    rustix::io::retry_on_intr(|| {
        rustix::net::recvmsg(&socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC)
    })?;
    let descriptor = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    descriptor.ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
}
