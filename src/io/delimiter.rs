//! Finding a delimiter in bytes that arrive bit by bit, by the Knuth-Morris-Pratt method. The work is
//! linear in the number of bytes, whatever the delimiter is and however they are split.

use crate::{Result, fallible};
use std::iter;

pub(super) struct Search {
    delimiter: Vec<u8>,
    /// For each length of a partial match, the length of the next shorter one that ends at the same byte.
    fallback: Vec<usize>,
    /// How many bytes have been looked at.
    scanned: usize,
    /// How many of those, at their end, are the start of the delimiter.
    matched: usize,
}

impl Search {
    /// `delimiter` is not empty.
    pub(super) fn new(delimiter: &[u8]) -> Result<Search> {
        let mut search = Search {
            delimiter: fallible::copy(delimiter)?,
            fallback: fallible::collect(iter::repeat_n(0, delimiter.len()))?,
            scanned: 0,
            matched: 0,
        };
        for length in 2..delimiter.len() {
            search.fallback[length] =
                search.extend(search.fallback[length - 1], delimiter[length - 1]);
        }
        Ok(search)
    }

    /// Compares the bytes only if they `may_differ`, since doing so for each arrival is not linear.
    pub(super) fn is_for(&self, delimiter: &[u8], may_differ: bool) -> bool {
        self.delimiter.len() == delimiter.len() && (!may_differ || self.delimiter == delimiter)
    }

    /// The length of the match after `byte`, if it was `matched` before.
    #[inline(always)]
    fn extend(&self, mut matched: usize, byte: u8) -> usize {
        while matched > 0 && self.delimiter[matched] != byte {
            matched = self.fallback[matched];
        }
        matched + usize::from(self.delimiter[matched] == byte)
    }

    /// Goes on through `bytes`, which start as they did last time. Returns how many are known to come
    /// before the delimiter, and whether it is all there.
    pub(super) fn scan(&mut self, bytes: &[u8]) -> (usize, bool) {
        let (mut scanned, mut matched) = (self.scanned, self.matched);
        while matched < self.delimiter.len() && scanned < bytes.len() {
            matched = self.extend(matched, bytes[scanned]);
            scanned += 1;
        }
        (self.scanned, self.matched) = (scanned, matched);
        (scanned - matched, matched == self.delimiter.len())
    }

    /// Notes that the first `count` bytes have been taken away.
    pub(super) fn consume(&mut self, count: usize) {
        if count <= self.scanned - self.matched {
            self.scanned -= count;
        } else {
            (self.scanned, self.matched) = (0, 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Search;

    /// Every string of `length` bytes over two letters.
    fn strings(length: u32) -> impl Iterator<Item = Vec<u8>> {
        (0..1u32 << length).map(move |bits| (0..length).map(|i| (bits >> i & 1) as u8).collect())
    }

    #[test]
    fn a_search_byte_by_byte_finds_the_first_occurrence() {
        for delimiter in (1..=5).flat_map(strings) {
            for text in strings(9) {
                let mut search = Search::new(&delimiter).unwrap();
                let mut scans = (0..=text.len()).map(|length| search.scan(&text[..length]));
                let found = scans.find(|scan| scan.1).map(|scan| scan.0);
                let expected = text.windows(delimiter.len()).position(|it| it == delimiter);
                assert_eq!(found, expected, "{delimiter:?} in {text:?}");
            }
        }
    }
}
