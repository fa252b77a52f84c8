//! Numbers of one to nine bytes. The trailing zeros of the first byte give the length, so that neither direction loops.

use crate::{MAX_PAYLOAD, Malformed};

pub struct Writer<'a> {
    pub buffer: &'a mut [u8],
    pub used: usize,
}

impl Writer<'_> {
    #[inline(always)]
    pub fn number(&mut self, value: impl Into<u64>) -> &mut Self {
        let value = value.into();
        // Most numbers are small. A branch that is predicted lets the next field begin before this one is done.
        if value < 0x80 {
            self.buffer[self.used] = (value << 1 | 1) as u8;
            self.used += 1;
            return self;
        }
        let length = (64 - (value | 1).leading_zeros() as usize).div_ceil(7);
        if length <= 8 {
            let word = (value << 1 | 1) << (length - 1);
            self.buffer[self.used..self.used + 8].copy_from_slice(&word.to_le_bytes());
            self.used += length;
        } else {
            self.buffer[self.used] = 0;
            self.buffer[self.used + 1..self.used + 9].copy_from_slice(&value.to_le_bytes());
            self.used += 9;
        }
        self
    }

    /// Zigzag, so that small negative values such as errors and `AT_FDCWD` stay short.
    #[inline(always)]
    pub fn signed(&mut self, value: i64) -> &mut Self {
        self.number((value << 1 ^ value >> 63) as u64)
    }

    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.number(bytes.len() as u64);
        self.buffer[self.used..self.used + bytes.len()].copy_from_slice(bytes);
        self.used += bytes.len();
        self
    }
}

pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline(always)]
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T, Malformed> {
        if let [small, rest @ ..] = self.0
            && small & 1 != 0
        {
            self.0 = rest;
            return u64::from(small >> 1).try_into().map_err(|_| Malformed);
        }
        let word = self.0.first_chunk().map_or_else(|| padded(self.0), |word| u64::from_le_bytes(*word));
        let length = (word | 0x100).trailing_zeros() as usize + 1;
        let bytes = self.take(length)?;
        let value = match bytes.last_chunk() {
            Some(last) if length == 9 => u64::from_le_bytes(*last),
            _ => word << (64 - 8 * length) >> (64 - 7 * length),
        };
        value.try_into().map_err(|_| Malformed)
    }

    #[inline(always)]
    pub fn signed(&mut self) -> Result<i64, Malformed> {
        let value: u64 = self.number()?;
        Ok((value >> 1) as i64 ^ -((value & 1) as i64))
    }

    #[inline(always)]
    pub fn bytes(&mut self) -> Result<&'a [u8], Malformed> {
        let length = self.number()?;
        if length > MAX_PAYLOAD { Err(Malformed) } else { self.take(length) }
    }

    #[inline(always)]
    fn take(&mut self, length: usize) -> Result<&'a [u8], Malformed> {
        let (taken, rest) = self.0.split_at_checked(length).ok_or(Malformed)?;
        self.0 = rest;
        Ok(taken)
    }
}

#[cold]
fn padded(tail: &[u8]) -> u64 {
    tail.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}
