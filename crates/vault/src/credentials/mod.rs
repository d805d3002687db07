//! Finding credentials of well-known shapes in a text.
//!
//! The rule sets of secret scanners are some hundreds of regular expressions, which take far longer to compile than a
//! write takes. So this knows only shapes that their issuers have made unmistakable, and finds them without any.

mod guard;
mod shapes;
#[cfg(test)]
mod tests;

use std::ops::Range;

use memchr::memmem;

use self::shapes::{Alphabet, SHAPES};

/// No shape is shorter, so the search can leap over ordinary words.
const SHORTEST: usize = 20;
/// A stand-in such as `xxxx…` ends in fewer different characters than this.
const LEAST_VARIETY: usize = 6;
/// How far after its first line a private key's own characters may start. Headers can come between.
const KEY_HEADER_BYTES: usize = 300;

/// A credential in a text. It has no `Debug`, so that none ends up in a message.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Credential<'a> {
    /// What it looks like, as in `a GitHub token`.
    pub kind: &'static str,
    /// The credential itself.
    pub text: &'a str,
    /// The line that it is on, from 1.
    pub line: usize,
}

/// A credential's kind, and where it is.
type Found = (&'static str, Range<usize>);

/// The credentials in `text`, in order.
pub fn credentials_in(text: &str) -> Vec<Credential<'_>> {
    let mut found = prefixed_tokens(text);
    found.extend(private_keys(text));
    found.extend(aws_secrets(text));
    found.extend(slack_webhooks(text));
    found.extend(passwords_in_urls(text));
    found.retain(|(_, range)| !is_stand_in(&text[range.clone()]));
    found.sort_by_key(|(_, range)| range.start);
    found.dedup_by(|(_, later), (_, earlier)| later.start < earlier.end);

    let (mut credentials, mut line, mut counted) = (Vec::new(), 1, 0);
    for (kind, range) in found {
        line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..range.start]).count();
        counted = range.start;
        credentials.push(Credential { kind, text: &text[range], line });
    }
    credentials
}

/// Whether a manual has written this in the place of a real credential.
fn is_stand_in(credential: &str) -> bool {
    /// The start of the claims in the token with which jwt.io greets its visitors.
    const SAMPLE_CLAIMS: &str = ".eyJzdWIiOiIxMjM0NTY3ODkw";
    const TELLTALES: [&str; 6] = ["example", "xxxxxx", "your-", "your_", "placeholder", "redacted"];
    let lower = credential.to_ascii_lowercase();
    let mut last_characters = credential.as_bytes()[credential.len().saturating_sub(SHORTEST)..].to_vec();
    last_characters.sort_unstable();
    last_characters.dedup();
    last_characters.len() < LEAST_VARIETY
        || TELLTALES.iter().any(|telltale| lower.contains(telltale))
        || credential.contains(SAMPLE_CLAIMS)
}

/// The tokens that start with their issuer's prefix.
fn prefixed_tokens(text: &str) -> Vec<Found> {
    let bytes = text.as_bytes();
    let (mut found, mut start) = (Vec::new(), 0);
    while let Some(window) = bytes.get(start..start + SHORTEST) {
        if let Some(gap) = window.iter().rposition(|&byte| !Alphabet::Dotted.has(byte)) {
            start += gap + 1;
            continue;
        }
        let end = Alphabet::Dotted.end_of_run(bytes, start);
        // Pasted JSON or a URL has an escape such as `\n` or `%20` before it.
        start += match bytes[..start].last() {
            Some(b'\\') if b"nrt".contains(&bytes[start]) => 1,
            Some(b'%') if bytes[start..start + 2].iter().all(u8::is_ascii_hexdigit) => 2,
            _ => 0,
        };
        // A token may follow a name that is joined to it, or Markdown's `_`.
        while start + SHORTEST <= end {
            let token = SHAPES.iter().find_map(|shape| Some((shape.kind, shape.length_at(&bytes[start..end])?)));
            if let Some((kind, length)) = token {
                found.push((kind, start..start + length));
                start += length;
            } else {
                start = Alphabet::Alphanumeric.end_of_run(bytes, start) + 1;
            }
        }
        start = end;
    }
    found
}

/// The first line of the characters of each private key in PEM or PGP armour.
fn private_keys(text: &str) -> impl Iterator<Item = Found> {
    const KEY_LINE: usize = 40;
    let bytes = text.as_bytes();
    memmem::find_iter(bytes, "-----BEGIN ").filter_map(move |begin| {
        let limit = bytes.len().min(begin + KEY_HEADER_BYTES);
        let limit = memmem::find(&bytes[begin..limit], b"-----END").map_or(limit, |end| begin + end);
        let mut start = begin + memmem::find(&bytes[begin..limit.min(begin + 50)], b"PRIVATE KEY")?;
        while start < limit {
            let end = Alphabet::Base64.end_of_run(bytes, start);
            if end - start >= KEY_LINE {
                return Some(("a private key", start..end));
            }
            start = end + 1;
        }
        None
    })
}

/// An AWS secret key has no prefix, so it is known by the setting that it is given to.
fn aws_secrets(text: &str) -> impl Iterator<Item = Found> {
    const KEY_LENGTH: usize = 40;
    let bytes = text.as_bytes();
    let names = ["secret_access_key", "SECRET_ACCESS_KEY"].into_iter();
    names.flat_map(move |name| memmem::find_iter(bytes, name).map(move |at| at + name.len())).filter_map(move |after| {
        let start = after + bytes[after..].iter().take_while(|byte| b" \t=:\"'`".contains(byte)).count();
        let end = Alphabet::Base64.end_of_run(bytes, start);
        (end - start == KEY_LENGTH).then_some(("an AWS secret key", start..end))
    })
}

fn slack_webhooks(text: &str) -> impl Iterator<Item = Found> {
    const ADDRESS: &str = "hooks.slack.com/services/";
    const PATH_LENGTH: usize = 43;
    memmem::find_iter(text.as_bytes(), ADDRESS).filter_map(|at| {
        let start = at + ADDRESS.len();
        let end = Alphabet::Base64.end_of_run(text.as_bytes(), start);
        (end - start >= PATH_LENGTH).then_some(("a Slack webhook", start..end))
    })
}

/// Only a password that looks generated counts, since manuals are full of `user:password@host`.
fn passwords_in_urls(text: &str) -> impl Iterator<Item = Found> {
    const SHORTEST_PASSWORD: usize = 8;
    let bytes = text.as_bytes();
    memmem::find_iter(bytes, "://").filter_map(move |at| {
        let end_of = |start: usize, others: &[u8]| {
            let is_part = |byte: &&u8| Alphabet::Dotted.has(**byte) || others.contains(byte);
            start + bytes[start..].iter().take_while(is_part).count()
        };
        let user_end = end_of(at + 3, b"%");
        if bytes.get(user_end) != Some(&b':') {
            return None;
        }
        let range = user_end + 1..end_of(user_end + 1, b"%!+=~");
        let password = text[range.clone()].to_ascii_lowercase();
        let is_generated = password.len() >= SHORTEST_PASSWORD
            && password.contains(|c: char| c.is_ascii_digit())
            && password.contains(|c: char| c.is_ascii_alphabetic())
            && !["pass", "secret", "token"].iter().any(|word| password.contains(word));
        (is_generated && bytes.get(range.end) == Some(&b'@')).then_some(("a password in a URL", range))
    })
}
