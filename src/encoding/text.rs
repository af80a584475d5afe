//! Strings and bytes, in any of Arrow's layouts. UTF-8 bytes sort as their code points do.

use arrow_array::cast::AsArray;
use arrow_array::{Array, BinaryArray, BinaryViewArray, FixedSizeBinaryArray, LargeBinaryArray};
use arrow_schema::DataType;
use num_traits::AsPrimitive;

use super::Labels;
use super::distinct;
use super::packed::PackedString;
use crate::Result;
use crate::runtime::{memory, threads, vectorized};

/// A column of byte strings, with no missing value.
#[derive(Default)]
pub struct Text {
    /// The first row of each chunk, and the chunk.
    chunks: Vec<(usize, TextChunk)>,
    n_rows: usize,
}

enum TextChunk {
    Owned(TextBuilder),
    Offsets(BinaryArray),
    LargeOffsets(LargeBinaryArray),
    Views(BinaryViewArray),
    Fixed(FixedSizeBinaryArray),
}

/// Evaluates an expression with a chunk bound as its concrete type, which has `value(row)`.
macro_rules! with_chunk {
    ($chunk:expr, $array:ident => $body:expr) => {
        match $chunk {
            TextChunk::Owned($array) => $body,
            TextChunk::Offsets($array) => $body,
            TextChunk::LargeOffsets($array) => $body,
            TextChunk::Views($array) => $body,
            TextChunk::Fixed($array) => $body,
        }
    };
}

impl TextChunk {
    #[inline(always)]
    fn pack_strings<const N: usize>(&self, first_row: usize, out: &mut [PackedString<N>]) {
        match self {
            Self::Owned(text) => {
                PackedString::pack_contiguous(&text.offsets[first_row..], &text.bytes, out);
            }
            Self::Offsets(array) => {
                PackedString::pack_contiguous(&array.offsets()[first_row..], array.values(), out);
            }
            Self::LargeOffsets(array) => {
                PackedString::pack_contiguous(&array.offsets()[first_row..], array.values(), out);
            }
            _ => with_chunk!(self, array => for (out, row) in out.iter_mut().zip(first_row..) {
                *out = PackedString::new(array.value(row));
            }),
        }
    }

    fn find_max_len(&self) -> Result<usize> {
        fn find_max_difference<O: AsPrimitive<usize> + Sync>(offsets: &[O]) -> Result<usize> {
            let n_rows = offsets.len() - 1;
            let chunks = threads::split_range(n_rows, threads::compute_chunk_len(n_rows));
            let maxima = threads::map_tasks(n_rows / 2, chunks, |rows| {
                let bounds = offsets[rows.clone()].iter().zip(&offsets[rows.start + 1..]);
                let lengths = bounds.map(|(start, end)| end.as_() - start.as_());
                Ok(vectorized!(_ => lengths.fold(0, usize::max)))
            })?;
            Ok(maxima.into_iter().max().unwrap_or(0))
        }
        match self {
            Self::Owned(text) => find_max_difference(&text.offsets),
            Self::Offsets(array) => find_max_difference(array.offsets()),
            Self::LargeOffsets(array) => find_max_difference(array.offsets()),
            Self::Views(array) => Ok(array.lengths().max().unwrap_or(0) as usize),
            Self::Fixed(array) => Ok(array.value_length() as usize),
        }
    }
}

impl Text {
    /// Appends `array` without copying it. Returns false if its type is neither string nor binary.
    pub fn append_arrow(&mut self, array: &dyn Array) -> bool {
        let chunk = match array.data_type() {
            DataType::Utf8 => TextChunk::Offsets(array.as_string().clone().into()),
            DataType::Binary => TextChunk::Offsets(array.as_binary().clone()),
            DataType::LargeUtf8 => TextChunk::LargeOffsets(array.as_string().clone().into()),
            DataType::LargeBinary => TextChunk::LargeOffsets(array.as_binary().clone()),
            DataType::Utf8View => TextChunk::Views(array.as_string_view().clone().to_binary_view()),
            DataType::BinaryView => TextChunk::Views(array.as_binary_view().clone()),
            DataType::FixedSizeBinary(_) => TextChunk::Fixed(array.as_fixed_size_binary().clone()),
            _ => return false,
        };
        self.chunks.push((self.n_rows, chunk));
        self.n_rows += array.len();
        true
    }

    /// Returns the number of rows.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// Returns the bytes of `row`. Panics if `row` is out of range.
    pub fn get(&self, row: usize) -> &[u8] {
        let (start, chunk) = &self.chunks[self.find_chunk(row)];
        with_chunk!(chunk, array => array.value(row - start))
    }

    /// Calls `apply` with the value of row `first_row + i` and `out[i]`, for each item of `out`.
    #[inline(always)]
    pub fn for_each_value<'a, T>(
        &'a self,
        first_row: usize,
        out: &mut [T],
        apply: impl Fn(&'a [u8], &mut T),
    ) {
        for (chunk, first_row, out) in self.split_by_chunk(first_row, out) {
            with_chunk!(chunk, array => for (out, row) in out.iter_mut().zip(first_row..) {
                apply(array.value(row), out);
            });
        }
    }

    /// Yields each chunk from `row` on, with the first row to read in it and its subslice of `out`.
    #[inline(always)]
    fn split_by_chunk<'o, T>(
        &self,
        mut row: usize,
        mut out: &'o mut [T],
    ) -> impl Iterator<Item = (&TextChunk, usize, &'o mut [T])> {
        (self.find_chunk(row)..).map_while(move |index| {
            let (start, chunk) = self.chunks.get(index).filter(|_| !out.is_empty())?;
            let end = self.chunks.get(index + 1).map_or(self.n_rows, |next| next.0);
            let subslice = out.split_off_mut(..out.len().min(end - row))?;
            Some((chunk, std::mem::replace(&mut row, end) - start, subslice))
        })
    }

    /// Labels each row with the rank of its value in lexicographic byte order.
    pub fn encode(&self) -> Result<Labels> {
        let mut max_len = 0;
        for (_, chunk) in &self.chunks {
            max_len = max_len.max(chunk.find_max_len()?);
        }
        match max_len {
            ..8 => self.encode_packed::<1>(),
            8..16 => self.encode_packed::<2>(),
            16..24 => self.encode_packed::<3>(),
            24..40 => self.encode_packed::<5>(),
            _ => distinct::encode_keys(self.n_rows, &|start, keys: &mut [&[u8]]| {
                self.for_each_value(start, keys, |value, key| *key = value);
            }),
        }
    }

    fn encode_packed<const N: usize>(&self) -> Result<Labels> {
        distinct::encode_keys(self.n_rows, &|start, keys| {
            for (chunk, first_row, keys) in self.split_by_chunk(start, keys) {
                vectorized!(_ => chunk.pack_strings::<N>(first_row, keys));
            }
        })
    }

    fn find_chunk(&self, row: usize) -> usize {
        self.chunks.partition_point(|(start, _)| *start <= row) - 1
    }
}

/// Collects copies of strings into a [`Text`].
pub struct TextBuilder {
    bytes: Vec<u8>,
    offsets: Vec<usize>,
}

impl TextBuilder {
    /// Creates an empty builder with capacity for `n_rows` values.
    pub fn with_capacity(n_rows: usize) -> Result<Self> {
        let mut offsets = memory::with_capacity(n_rows + 1)?;
        offsets.push(0);
        Ok(Self { bytes: memory::with_capacity(8 * n_rows)?, offsets })
    }

    /// Appends a copy of `value`.
    #[inline]
    pub fn push(&mut self, value: &[u8]) -> Result<()> {
        memory::reserve(&mut self.bytes, value.len())?;
        self.bytes.extend_from_slice(value);
        memory::push(&mut self.offsets, self.bytes.len())
    }

    /// Appends `points` as UTF-8. Lone surrogates, which Python allows, are encoded like other code
    /// points.
    #[inline]
    pub fn push_code_points(&mut self, points: &[u32]) -> Result<()> {
        memory::reserve(&mut self.bytes, 4 * points.len())?;
        if points.iter().fold(0, |any, point| any | point) < 0x80 {
            self.bytes.extend(points.iter().map(|&point| point as u8));
        } else {
            for &point in points {
                let tail = |shift: u32| 0x80 | (point >> shift) as u8 & 0x3f;
                match char::from_u32(point) {
                    Some(point) => self.bytes.extend(point.encode_utf8(&mut [0; 4]).bytes()),
                    None => self.bytes.extend([0xed, tail(6), tail(0)]),
                }
            }
        }
        memory::push(&mut self.offsets, self.bytes.len())
    }

    #[inline]
    fn value(&self, row: usize) -> &[u8] {
        &self.bytes[self.offsets[row]..self.offsets[row + 1]]
    }

    /// Returns the appended values as a column.
    pub fn finish(self) -> Text {
        Text { n_rows: self.offsets.len() - 1, chunks: vec![(0, TextChunk::Owned(self))] }
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::{StringArray, StringViewArray};

    use super::*;
    use crate::testing::collect_codes;

    #[test]
    fn sliced_and_empty_chunks_read_as_one_column() {
        let mut text = Text::default();
        text.append_arrow(&StringArray::from(vec!["skip", "b", "é"]).slice(1, 2));
        text.append_arrow(&StringArray::from(Vec::<&str>::new()));
        text.append_arrow(&StringViewArray::from(vec!["", "b", "longer than twelve bytes"]));
        assert_eq!(collect_codes(&text.encode().unwrap()), [1, 3, 0, 1, 2]);
    }

    #[test]
    fn ranks_match_byte_order_at_every_length() {
        for max_len in 0..45 {
            // Values that differ only in one byte, or in their trailing zeros.
            let mut values: Vec<Vec<u8>> = (0..=max_len).map(|len| vec![0; len]).collect();
            for (len, position) in
                (0..=max_len).flat_map(|len| (0..len).map(move |position| (len, position)))
            {
                values
                    .push((0..len).map(|index| if index == position { 200 } else { 0 }).collect());
            }
            let mut text = Text::default();
            text.append_arrow(&BinaryArray::from_iter_values(&values));
            let mut sorted = values.clone();
            sorted.sort();
            let ranks = values.iter().map(|value| sorted.binary_search(value).unwrap() as u32);
            assert_eq!(collect_codes(&text.encode().unwrap()), ranks.collect::<Vec<_>>());
        }
    }

    #[test]
    fn encoding_preserves_code_point_order() {
        let mut text = TextBuilder::with_capacity(5).unwrap();
        for point in [0x1_0000, 0xe000, 0xd800, 0xd7ff, 0x7f] {
            text.push_code_points(&[point]).unwrap();
        }
        assert_eq!(collect_codes(&text.finish().encode().unwrap()), [4, 3, 2, 1, 0]);
    }
}
