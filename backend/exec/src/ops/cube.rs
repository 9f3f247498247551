//! The helpers of a cube map, which project a direction onto a face. The rules are those of AMD's rocjitsu emulator.

use super::Format;

const SIGN: u64 = 1 << 31;

/// In the order of the numbers that `v_cubeid_f32` gives.
#[derive(Clone, Copy)]
enum Face {
    PositiveX,
    NegativeX,
    PositiveY,
    NegativeY,
    PositiveZ,
    NegativeZ,
}

ops! {
    ID = |e, x, y, z| e.round(f64::from(face([x, y, z]) as u8));
    SC = |_, x, y, z| match face([x, y, z]) {
        Face::PositiveX => z ^ SIGN,
        Face::NegativeX => z,
        Face::NegativeZ => x ^ SIGN,
        _ => x,
    };
    TC = |_, x, y, z| match face([x, y, z]) {
        Face::PositiveY => z,
        Face::NegativeY => z ^ SIGN,
        _ => y ^ SIGN,
    };
    MA = |e, x, y, z| {
        let major_axis = match face([x, y, z]) {
            Face::PositiveX | Face::NegativeX => x,
            Face::PositiveY | Face::NegativeY => y,
            Face::PositiveZ | Face::NegativeZ => z,
        };
        // The sum turns -0 into +0.
        e.round(2.0 * e.float(major_axis) + 0.0)
    };
}

/// The face on the axis along which the direction is longest. A denormal counts as 0.
fn face(direction: [u64; 3]) -> Face {
    let [x, y, z] = direction.map(|bits| Format::Single.decode(Format::Single.flush(bits)));
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 { Face::NegativeZ } else { Face::PositiveZ }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { Face::NegativeY } else { Face::PositiveY }
    } else if x < 0.0 {
        Face::NegativeX
    } else {
        Face::PositiveX
    }
}
