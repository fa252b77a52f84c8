//! The parts of a program's memory that a call's records show.

/// Bounds on what is kept of one call, which may move gigabytes.
const MAX_PIECES: usize = 64;
const MAX_PIECE: usize = 4096;

#[derive(Clone, Default)]
pub struct Captured {
    pieces: Vec<Piece>,
}

#[derive(Clone)]
struct Piece {
    address: u64,
    length: u64,
    prefix: Vec<u8>,
}

impl Captured {
    pub fn add(&mut self, address: u64, length: u64, prefix: &[u8]) {
        if self.pieces.len() < MAX_PIECES {
            self.pieces.push(Piece { address, length, prefix: prefix[..prefix.len().min(MAX_PIECE)].to_vec() });
        }
    }

    /// What is known of the `length` bytes at `address`: all of them, or their beginning.
    pub fn bytes(&self, address: u64, length: u64) -> Option<&[u8]> {
        let rest = self.starting_at(address).map(|piece| &piece.prefix[..]).or_else(|| {
            self.pieces.iter().find_map(|piece| {
                piece.prefix.get(address.checked_sub(piece.address)? as usize..).filter(|rest| !rest.is_empty())
            })
        })?;
        Some(&rest[..rest.len().min(length as usize)])
    }

    /// The length of the piece that starts at `address`, also where only its beginning is known.
    pub fn length(&self, address: u64) -> Option<u64> {
        self.starting_at(address).map(|piece| piece.length)
    }

    fn starting_at(&self, address: u64) -> Option<&Piece> {
        self.pieces.iter().find(|piece| piece.address == address)
    }
}
