//! The only module that runs bincode, so that every decoding has a limit.

use crate::limits::MAX_DECODED_EVENT;
use crate::record::MAX_PAYLOAD;
use crate::{Error, Event};
use bincode::error::DecodeError;
use bincode::{Decode, Encode, config};

pub fn encode(value: &impl Encode) -> Vec<u8> {
    bincode::encode_to_vec(value, config::standard()).expect("plain data always encodes")
}

/// Decodes all of `bytes` into a value that takes at most `LIMIT` bytes of memory.
pub fn decode<T: Decode<()>, const LIMIT: usize>(bytes: &[u8]) -> Result<T, DecodeError> {
    let (value, used) = bincode::decode_from_slice(bytes, config::standard().with_limit::<LIMIT>())?;
    if used == bytes.len() { Ok(value) } else { Err(DecodeError::Other("bytes are left over")) }
}

impl Event {
    /// The payload of a `Record::Event`.
    ///
    /// # Panics
    /// If it is longer than [`MAX_PAYLOAD`]: split long lists and buffers into several events.
    pub fn encode(&self) -> Vec<u8> {
        let bytes = encode(self);
        assert!(bytes.len() <= MAX_PAYLOAD, "an event of {} bytes does not fit in a record", bytes.len());
        bytes
    }

    pub fn decode(bytes: &[u8]) -> Result<Event, Error> {
        decode::<_, MAX_DECODED_EVENT>(bytes).map_err(|error| Error::MalformedEvent { reason: error.to_string() })
    }
}
