//! Fixed-capacity bit strings, the state codes of the autoregressive network.

const WORD_COUNT: usize = 4;
const BITS_PER_WORD: usize = u64::BITS as usize;
const BYTES_PER_WORD: usize = size_of::<u64>();

/// A string of up to [`BitString::MAX_LENGTH`] bits. The default has every bit zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct BitString([u64; WORD_COUNT]);

impl BitString {
    /// The maximum number of bits.
    pub const MAX_LENGTH: usize = WORD_COUNT * BITS_PER_WORD;

    /// Returns the bit at `bit_index`.
    #[inline(always)]
    pub fn get_bit(&self, bit_index: usize) -> bool {
        self.0[bit_index / BITS_PER_WORD] >> (bit_index % BITS_PER_WORD) & 1 == 1
    }

    /// Returns the string with the bit at `bit_index` inverted.
    #[inline(always)]
    pub fn with_flipped_bit(mut self, bit_index: usize) -> BitString {
        self.0[bit_index / BITS_PER_WORD] ^= 1 << (bit_index % BITS_PER_WORD);
        self
    }

    /// Returns the eight bits from `8 · byte_index`, with the first as the least significant.
    #[inline(always)]
    pub fn get_byte(&self, byte_index: usize) -> u8 {
        (self.0[byte_index / BYTES_PER_WORD] >> (byte_index % BYTES_PER_WORD * 8)) as u8
    }

    /// Returns the number of set bits.
    #[inline(always)]
    pub fn count_ones(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    /// Returns the indices at which `self` and `other` differ, in increasing order.
    #[inline(always)]
    pub fn iter_differing_indices(&self, other: &BitString) -> impl Iterator<Item = usize> + use<> {
        let mut words: [u64; WORD_COUNT] =
            std::array::from_fn(|index| self.0[index] ^ other.0[index]);
        let mut word_index = 0;
        std::iter::from_fn(move || {
            while *words.get(word_index)? == 0 {
                word_index += 1;
            }
            let word = &mut words[word_index];
            let bit_index = BITS_PER_WORD * word_index + word.trailing_zeros() as usize;
            // Clears the lowest set bit.
            *word &= *word - 1;
            Some(bit_index)
        })
    }
}

impl From<u64> for BitString {
    /// Returns the bits of `value`, with the least significant at index 0.
    fn from(value: u64) -> BitString {
        BitString([value, 0, 0, 0])
    }
}

impl FromIterator<bool> for BitString {
    /// # Panics
    /// Panics if a bit at index [`BitString::MAX_LENGTH`] or above is set.
    fn from_iter<I: IntoIterator<Item = bool>>(bits: I) -> BitString {
        let mut string = BitString::default();
        for (bit_index, is_set) in bits.into_iter().enumerate() {
            if is_set {
                string = string.with_flipped_bit(bit_index);
            }
        }
        string
    }
}
