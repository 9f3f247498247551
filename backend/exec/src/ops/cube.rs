//! The helpers of a cube map, which project a direction onto a face. The rules are those of AMD's rocjitsu emulator.

use super::Format;

const SIGN: u64 = 1 << 31;

ops! {
    ID = |e, x, y, z| {
        let (axis, is_negative) = face([x, y, z]);
        e.round((2 * axis + usize::from(is_negative)) as f64)
    };
    SC = |_, x, y, z| match face([x, y, z]) {
        (0, true) => z,
        (0, false) => z ^ SIGN,
        (2, true) => x ^ SIGN,
        _ => x,
    };
    TC = |_, x, y, z| match face([x, y, z]) {
        (1, true) => z ^ SIGN,
        (1, false) => z,
        _ => y ^ SIGN,
    };
    MA = |e, x, y, z| e.round(2.0 * e.float([x, y, z][face([x, y, z]).0]) + 0.0);
}

/// The axis on which the direction is longest, and whether it is negative there. A denormal counts as 0.
fn face(direction: [u64; 3]) -> (usize, bool) {
    let values = direction.map(|bits| Format::Single.decode(Format::Single.flush(bits)));
    let [x, y, z] = values.map(f64::abs);
    let axis = if z >= x && z >= y { 2 } else { usize::from(y >= x) };
    (axis, values[axis] < 0.0)
}
