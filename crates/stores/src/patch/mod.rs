//! Patches: a revision stored as its difference from an earlier one, its *base*.
//!
//! A patch has git's delta format: the lengths of the base and of the result, and then instructions that each copy a
//! range of the base or insert new bytes. The git history, the PostgreSQL store and the histories of
//! projects keep revisions this way.
//!
//! If each revision were patched against the one before, reading the last would apply them all. If each 32nd were
//! stored whole, a growing note would still take quadratic room. So each 32nd is patched against the 32nd before it,
//! each 1,024th against the 1,024th before it, and so on. A read applies at most 31 patches for each power of 32, and
//! each new line is stored once for each power.
//!
//! A revision is stored whole if its patch would be over three quarters of its size.

mod apply;
mod bases;
mod make;

pub use apply::apply_all;
pub(crate) use bases::{Bases, patches_up_to};
pub use make::make;
pub(crate) use make::{common_prefix, common_suffix};

/// Marks an instruction that copies. Its lower bits say which of four bytes of offset and three of length follow.
/// Any other instruction is the number of bytes that follow it, to be inserted.
const COPY: u8 = 0x80;

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(numbers: std::ops::Range<u32>) -> Vec<u8> {
        numbers
            .flat_map(|number| format!("- Line {number}: {:x}.\n", number.wrapping_mul(2_654_435_761)).into_bytes())
            .collect()
    }

    /// The length of the patch from `base` to `target`, which must apply.
    #[track_caller]
    fn patch_length(base: &[u8], target: &[u8]) -> usize {
        let patch = make(base, target).expect("the two are alike");
        assert_eq!(apply_all(base, [&patch[..]]).as_deref(), Some(target));
        patch.len()
    }

    #[test]
    fn a_patch_is_about_as_long_as_what_is_new() {
        let (base, new) = (lines(0..2_000), lines(9_000..9_001));
        let (first, second) = (lines(0..1_000), lines(1_000..2_000));
        let changes = [
            [&base[..], &new].concat(),
            [&new[..], &base].concat(),
            [&first[..], &new, &second].concat(),
            [&new[..], &first, &new, &second, &new].concat(),
            [&second[..], &first].concat(),
            [lines(1..700), lines(701..1_999)].concat(),
            base.clone(),
        ];
        for target in changes {
            assert!(patch_length(&base, &target) < 4 * new.len() + 40);
        }
    }

    #[test]
    fn a_copy_can_be_longer_than_one_instruction_holds() {
        let base = vec![b'x'; 16 << 20];
        assert!(patch_length(&base, &base) < 30);
        assert!(patch_length(&base, &base[..1 << 16]) < 30);
    }

    #[test]
    fn texts_with_little_in_common_get_no_patch() {
        let noise =
            |seed: u8| (0..100).flat_map(|it| soulfs_vault::Revision::of(&[seed, it]).digest()).collect::<Vec<_>>();
        assert_eq!(make(&noise(1), &noise(2)), None);
        assert_eq!(make(b"", &noise(1)), None);
        assert_eq!(make(&noise(1), b""), None);
    }

    #[test]
    fn a_chain_of_seeded_changes_gives_each_revision_back() {
        let mut random = fastrand::Rng::with_seed(1);
        let first = lines(0..200);
        let (mut text, mut patches) = (first.clone(), Vec::new());
        for _ in 0..200 {
            let mut next = text.clone();
            for _ in 0..random.usize(1..4) {
                let start = random.usize(..next.len() - 200);
                let removed: Vec<u8> = next.drain(start..start + random.usize(..200)).collect();
                let inserted =
                    if random.bool() { removed } else { (0..random.usize(..300)).map(|_| random.u8(..)).collect() };
                let place = random.usize(..=next.len());
                next.splice(place..place, inserted);
            }
            patches.push(make(&text, &next).unwrap());
            text = next;
            assert_eq!(apply_all(&first, patches.iter().map(Vec::as_slice)).as_ref(), Some(&text));
        }
    }

    #[test]
    fn a_damaged_patch_is_refused_or_gives_other_bytes_but_never_panics() {
        let base = lines(0..100);
        let patch = make(&base, &[lines(50..100), lines(200..202), lines(0..40)].concat()).unwrap();
        assert_eq!(apply_all(&base[1..], [&patch[..]]), None);
        for place in 0..patch.len() {
            assert_eq!(apply_all(&base, [&patch[..place]]), None);
            for byte in [0, 1, 0x7f, 0x80, 0xff] {
                let mut damaged = patch.clone();
                damaged[place] = byte;
                apply_all(&base, [&damaged[..]]);
            }
        }
        assert_eq!(apply_all(&base, [&[0xff; 40][..]]), None);
    }
}
