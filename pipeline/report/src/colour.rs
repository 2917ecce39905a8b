//! The pages' colours, chosen to stay apart for colour-blind readers too.

/// Red, green and blue. It displays as `#rrggbb`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Colour(pub u8, pub u8, pub u8);

impl std::fmt::Display for Colour {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "#{:02x}{:02x}{:02x}", self.0, self.1, self.2)
    }
}

/// An attacker, or a leak.
pub const RED: Colour = Colour(0xc4, 0x3d, 0x2f);
/// A measure.
pub const BLUE: Colour = Colour(0x2f, 0x6f, 0xb0);
/// A limit.
pub const AMBER: Colour = Colour(0xe6, 0x9f, 0x1e);
/// Comfort.
pub const GREEN: Colour = Colour(0x2a, 0x93, 0x78);
/// A baseline.
pub const GREY: Colour = Colour(0x8d, 0x95, 0xa0);

const NAVY: Colour = Colour(0x27, 0x37, 0x66);
const SKY: Colour = Colour(0x8f, 0xc7, 0xe8);

/// Colours for things that are merely different.
pub const PALETTE: [Colour; 8] =
    [NAVY, AMBER, SKY, RED, GREEN, Colour(0xb9, 0x7c, 0xb4), BLUE, Colour(0x8a, 0x62, 0x3c)];
