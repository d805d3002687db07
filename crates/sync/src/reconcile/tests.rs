use super::*;

/// Each text has a space for a line's end.
#[test]
fn what_two_machines_did_meanwhile_is_merged() {
    for (base, local, peer, expected, has_clash) in [
        ("a ", "a l ", "a p ", "a p l ", false),
        ("a ", "a l x ", "a x ", "a l x ", false),
        ("a #p ", "a #p #l ok ", "a #p ok ", "a #p ok #l ok ", false),
        ("a", "a l", "a p ", "a p l ", false),
        ("", "T l ", "T p ", "T p T l ", false),
        ("", "a b c d l ", "a p b c d ", "a p b c d l ", false),
        ("a b c ", "l b c ", "a b p ", "l b p ", false),
        ("a b c ", "a l c ", "a p c ", "a p l c ", true),
        ("a b c ", "a c ", "a p c ", "a p c ", true),
        ("a b c ", "x y ", "a b c p ", "x y p ", false),
        ("a b c ", "a b c l ", "y ", "y l ", false),
        ("a b c d ", "b c d a ", "b c d ", "b c d ", false),
        ("a b c d ", "b c d a ", "p b c d ", "p b c d ", true),
        ("a b c d ", "b c d a ", "b c a d ", "b c a d ", false),
        ("--- k:1 --- a ", "--- k:1 l:2 --- a ", "--- k:1 p:3 --- a ", "--- k:1 p:3 l:2 --- a ", false),
        ("a ", "--- s:0 l:2 --- a ", "--- s:0 p:3 --- a ", "--- s:0 p:3 l:2 --- a ", false),
        ("--- k:1 --- ", "--- n:1 k:1 --- ", "--- k:1 n:2 --- ", "--- n:1 k:1 n:2 --- ", true),
    ] {
        for ending in ["\n", "\r\n"] {
            let [base, local, peer, expected] = [base, local, peer, expected].map(|text| text.replace(' ', ending));
            let merged = reconcile(base.as_bytes(), local.as_bytes(), peer.as_bytes()).unwrap();
            let merged = (String::from_utf8(merged.bytes).unwrap(), merged.has_clash);
            assert_eq!(merged, (expected, has_clash), "{base:?} {local:?} {peer:?}");
        }
    }
}

#[test]
fn a_memory_that_both_have_saved_is_there_once() {
    let merged = reconcile(b"# M\n", b"# M\n- l\n- same\n", b"# M\n- same\n- p\n").unwrap();
    assert_eq!(merged.bytes, b"# M\n- same\n- p\n- l\n");
}

#[test]
fn an_encoding_is_kept_and_bytes_that_are_no_text_are_not_merged() {
    let wide = |text: &str| Encoding::Utf16Le.encode(text);
    assert_eq!(reconcile(&wide("a\n"), &wide("a\nl\n"), &wide("a\né\n")).unwrap().bytes, wide("a\né\nl\n"));
    assert_eq!(reconcile(b"\xe9\n", b"\xe9\nl\n", b"\xe9\np\n").unwrap().bytes, b"\xe9\np\nl\n");
    assert!(reconcile(b"\0", b"\0l", b"\0p").is_none());
}
