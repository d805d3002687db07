//! Cutting the fuzzer's bytes into a target's arguments.

/// The input as `N` texts, cut at its first `¦`s. Those that it lacks are empty.
pub(crate) fn fields<const N: usize>(input: &[u8]) -> [String; N] {
    let text = String::from_utf8_lossy(input);
    let mut fields = text.splitn(N, '¦');
    std::array::from_fn(|_| fields.next().unwrap_or_default().to_owned())
}

/// The text before the first `¦`, and the bytes after it as they are.
pub(crate) fn text_and_bytes(input: &[u8]) -> (String, &[u8]) {
    let separator = "¦".as_bytes();
    let end = input.windows(separator.len()).position(|it| it == separator).unwrap_or(input.len());
    (String::from_utf8_lossy(&input[..end]).into_owned(), input.get(end + separator.len()..).unwrap_or_default())
}
