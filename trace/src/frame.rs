//! A frame is a length, a checksum and a bincode value.

use crate::encoding;
use crate::limits::{MAX_DECODED_FRAME, MAX_FRAME};
use bincode::{Decode, Encode};
use std::io::{self, Read};

const LENGTH_BYTES: usize = 4;
const CHECKSUM_BYTES: usize = 8;

#[derive(Debug, thiserror::Error)]
pub enum FrameError {
    #[error("it ends too soon")]
    CutShort,
    #[error("a frame is longer than the format allows")]
    TooLong,
    #[error("a checksum does not match")]
    Checksum,
    #[error("a frame does not decode ({0})")]
    Malformed(#[from] bincode::error::DecodeError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// A sequence of frames. Each checksum covers the one before it, so that no frame can go missing or move.
pub struct Chain {
    last: [u8; CHECKSUM_BYTES],
}

impl Chain {
    /// A chain whose frames are valid only for readers that give the same `purpose`.
    pub fn new(purpose: &[u8]) -> Self {
        Self { last: checksum(&[], purpose) }
    }

    pub fn append(&mut self, value: &impl Encode, to: &mut Vec<u8>) -> Result<(), FrameError> {
        let payload = encoding::encode(value);
        if payload.len() > MAX_FRAME {
            return Err(FrameError::TooLong);
        }
        self.last = checksum(&self.last, &payload);
        to.extend((payload.len() as u32).to_le_bytes());
        to.extend(self.last);
        to.extend(payload);
        Ok(())
    }

    pub fn read<T: Decode<()>>(&mut self, from: &mut impl Read) -> Result<T, FrameError> {
        let (mut length, mut expected) = ([0; LENGTH_BYTES], [0; CHECKSUM_BYTES]);
        fill(&mut length, from)?;
        fill(&mut expected, from)?;
        let length = u32::from_le_bytes(length) as usize;
        if length > MAX_FRAME {
            return Err(FrameError::TooLong);
        }
        let mut payload = vec![0; length];
        fill(&mut payload, from)?;
        if checksum(&self.last, &payload) != expected {
            return Err(FrameError::Checksum);
        }
        self.last = expected;
        Ok(encoding::decode::<_, MAX_DECODED_FRAME>(&payload)?)
    }
}

impl FrameError {
    pub fn in_file(self, path: &std::path::Path) -> crate::Error {
        match self {
            Self::Io(cause) => crate::Error::Io { action: "read", path: path.into(), cause },
            damage => crate::Error::damaged(path, damage),
        }
    }
}

pub fn fill(buffer: &mut [u8], from: &mut impl Read) -> Result<(), FrameError> {
    from.read_exact(buffer).map_err(|cause| match cause.kind() {
        io::ErrorKind::UnexpectedEof => FrameError::CutShort,
        _ => cause.into(),
    })
}

fn checksum(previous: &[u8], payload: &[u8]) -> [u8; CHECKSUM_BYTES] {
    let hash = blake3::Hasher::new().update(previous).update(payload).finalize();
    std::array::from_fn(|index| hash.as_bytes()[index])
}
