//! Avro's binary encoding of our own types, field by field.
//!
//! A library walks the schema for every value, which took over half of a replay's time. The tests hold
//! these bytes to apache-avro's, and that library reads every schema but our own.

use std::collections::BTreeMap;

use smol_str::SmolStr;

/// A value in Avro's binary encoding.
pub trait Datum: Sized {
    /// Appends it to `out`.
    fn write(&self, out: &mut Vec<u8>);

    /// Takes one from the start of `bytes`.
    fn read(bytes: &mut &[u8]) -> Option<Self>;
}

impl Datum for i64 {
    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        let mut rest = (self << 1 ^ self >> 63).cast_unsigned();
        while rest >= 0x80 {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.push(rest as u8);
    }

    #[inline]
    fn read(bytes: &mut &[u8]) -> Option<Self> {
        let mut zigzag = 0;
        for shift in (0..64).step_by(7) {
            let &byte = bytes.split_off_first()?;
            zigzag |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                let fits = shift < 63 || byte < 2;
                return fits.then_some((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed());
            }
        }
        None
    }
}

/// Implements [`Datum`] from the bodies of its two functions.
macro_rules! datum {
    ($type:ty, |$value:pat_param, $out:ident| $write:expr, |$bytes:ident| $read:expr) => {
        impl $crate::Datum for $type {
            #[inline]
            fn write(&self, $out: &mut Vec<u8>) {
                let $value = self;
                $write
            }

            #[inline]
            fn read($bytes: &mut &[u8]) -> Option<Self> {
                $read
            }
        }
    };
}
pub(crate) use datum;

datum!(i32, |&number, out| i64::from(number).write(out), |bytes| i64::read(bytes)?.try_into().ok());
datum!(u8, |&number, out| i64::from(number).write(out), |bytes| i64::read(bytes)?.try_into().ok());
datum!(f32, |number, out| out.extend(number.to_le_bytes()), |bytes| fixed(bytes).map(Self::from_le_bytes));
datum!(f64, |number, out| out.extend(number.to_le_bytes()), |bytes| fixed(bytes).map(Self::from_le_bytes));
datum!(bool, |&flag, out| out.push(flag.into()), |bytes| fixed(bytes)
    .and_then(|[byte]| (byte < 2).then_some(byte == 1)));
datum!(Vec<u8>, |run, out| write_run(run, out), |bytes| read_run(bytes).map(Self::from));
datum!(String, |text, out| write_run(text.as_bytes(), out), |bytes| read_text(bytes).map(Self::from));
datum!(SmolStr, |text, out| write_run(text.as_bytes(), out), |bytes| read_text(bytes).map(small));

// Samples travel as one run of bytes, which is copied whole where an array is coded item by item.
datum!(
    Vec<f32>,
    |samples, out| {
        (4 * samples.len() as i64).write(out);
        out.extend(samples.iter().flat_map(|sample| sample.to_le_bytes()));
    },
    |bytes| {
        let (words, rest) = read_run(bytes)?.as_chunks();
        rest.is_empty().then(|| words.iter().copied().map(f32::from_le_bytes).collect())
    }
);

#[inline]
fn fixed<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

#[inline]
fn write_run(run: &[u8], out: &mut Vec<u8>) {
    (run.len() as i64).write(out);
    out.extend_from_slice(run);
}

#[inline]
fn read_run<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length: usize = i64::read(bytes)?.try_into().ok()?;
    bytes.split_off(..length)
}

#[inline]
fn read_text<'a>(bytes: &mut &'a [u8]) -> Option<&'a str> {
    str::from_utf8(read_run(bytes)?).ok()
}

/// `SmolStr::new` is never inlined, and a copy through its stack slot stalls the processor.
#[inline]
fn small(text: &str) -> SmolStr {
    if text.len() < size_of::<SmolStr>() { SmolStr::new_inline(text) } else { SmolStr::new(text) }
}

/// The union of null and one other type.
impl<T: Datum> Datum for Option<T> {
    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        i64::from(self.is_some()).write(out);
        self.iter().for_each(|value| value.write(out));
    }

    #[inline]
    fn read(bytes: &mut &[u8]) -> Option<Self> {
        match i64::read(bytes)? {
            0 => Some(None),
            1 => T::read(bytes).map(Some),
            _ => None,
        }
    }
}

impl<T: Datum> Datum for Box<T> {
    fn write(&self, out: &mut Vec<u8>) {
        T::write(self, out);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        T::read(bytes).map(Self::new)
    }
}

/// What an array may hold. Each takes at least a byte, so no count can claim more memory than its record brings.
pub trait Item: Datum {}
impl Item for i32 {}
impl Item for SmolStr {}
impl Item for (SmolStr, SmolStr) {}
impl Item for crate::EegWindow {}

impl<T: Item> Datum for Vec<T> {
    fn write(&self, out: &mut Vec<u8>) {
        if !self.is_empty() {
            (self.len() as i64).write(out);
            self.iter().for_each(|item| item.write(out));
        }
        out.push(0);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        let mut items = Self::new();
        loop {
            let count = i64::read(bytes)?;
            match count {
                0 => return Some(items),
                // Such a block also gives its size in bytes.
                ..0 => drop(i64::read(bytes)?),
                _ => {}
            }
            for _ in 0..count.unsigned_abs() {
                items.push(T::read(bytes)?);
            }
        }
    }
}

datum!(
    (SmolStr, SmolStr),
    |(key, value), out| [key, value].into_iter().for_each(|text| text.write(out)),
    |bytes| Some((SmolStr::read(bytes)?, SmolStr::read(bytes)?))
);

// A map is coded as an array of its entries.
datum!(BTreeMap<SmolStr, SmolStr>, |map, out| Vec::from_iter(map.clone()).write(out), |bytes| {
    Vec::<(SmolStr, SmolStr)>::read(bytes).map(Self::from_iter)
});

/// A struct as a record, with its fields in the schema's order.
macro_rules! record {
    ($type:ty { $($field:ident),* }) => {
        $crate::datum::datum!(
            $type,
            |Self { $($field),* }, out| { $($crate::Datum::write($field, out);)* },
            |bytes| Some(Self { $($field: $crate::Datum::read(bytes)?),* })
        );
    };
}
pub(crate) use record;

/// An enum as a union, or as an Avro enum if no variant holds anything. Each variant follows its index.
macro_rules! choice {
    ($type:ty { $($index:literal: $variant:ident $(($inner:ident))? $({ $($field:ident),* })?),* $(,)? }) => {
        $crate::datum::datum!(
            $type,
            |value, out| match value {
                $(Self::$variant $(($inner))? $({ $($field),* })? => {
                    <i64 as $crate::Datum>::write(&$index, out);
                    $($crate::Datum::write($inner, out);)?
                    $($($crate::Datum::write($field, out);)*)?
                })*
            },
            |bytes| match <i64 as $crate::Datum>::read(bytes)? {
                $($index => {
                    $(let $inner = $crate::Datum::read(bytes)?;)?
                    $($(let $field = $crate::Datum::read(bytes)?;)*)?
                    Some(Self::$variant $(($inner))? $({ $($field),* })?)
                })*
                _ => None,
            }
        );
    };
}
pub(crate) use choice;
