//! Cutting the fuzzer's bytes into a target's arguments.

/// The input as `N` texts, cut at its first `¦`s. Those that it lacks are empty.
pub(crate) fn fields<const N: usize>(input: &[u8]) -> [String; N] {
    let text = String::from_utf8_lossy(input);
    let mut fields = text.splitn(N, '¦');
    std::array::from_fn(|_| fields.next().unwrap_or_default().to_owned())
}
