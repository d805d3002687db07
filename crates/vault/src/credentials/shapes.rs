//! The tokens that start with a prefix of their issuer's.

use self::Alphabet::{Alphanumeric, Capitals, Dotted, Hex, UrlSafe};

/// No token is longer. It bounds the work on a text that is one prefix after another.
const LONGEST: usize = 4096;

/// The characters that a token is written in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Alphabet {
    Hex,
    /// Capital letters and digits.
    Capitals,
    Alphanumeric,
    /// With `-` and `_`.
    UrlSafe,
    /// With those, and `.`.
    Dotted,
    /// With `+` and `/`.
    Base64,
}

impl Alphabet {
    pub(super) fn has(self, byte: u8) -> bool {
        match self {
            Self::Hex => byte.is_ascii_hexdigit(),
            Self::Capitals => byte.is_ascii_uppercase() || byte.is_ascii_digit(),
            Self::Alphanumeric => byte.is_ascii_alphanumeric(),
            Self::UrlSafe => byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'),
            Self::Dotted => byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.'),
            Self::Base64 => byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/'),
        }
    }

    /// Where the characters of this alphabet that begin at `start` end.
    pub(super) fn end_of_run(self, bytes: &[u8], start: usize) -> usize {
        start + bytes[start..].iter().take_while(|&&byte| self.has(byte)).count()
    }
}

/// One kind of token.
pub(super) struct Shape {
    pub(super) kind: &'static str,
    prefixes: &'static [&'static str],
    /// That of what follows the prefix.
    alphabet: Alphabet,
    /// The least and the most characters that follow it.
    lengths: (usize, usize),
}

const fn shape(
    kind: &'static str,
    prefixes: &'static [&'static str],
    alphabet: Alphabet,
    lengths: (usize, usize),
) -> Shape {
    Shape { kind, prefixes, alphabet, lengths }
}

pub(super) const SHAPES: [Shape; 31] = [
    shape("an AWS access key", &["AKIA", "ASIA"], Capitals, (16, 16)),
    shape("a GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], Alphanumeric, (30, 255)),
    shape("a GitHub token", &["github_pat_"], UrlSafe, (40, 255)),
    shape("a GitLab token", &["glpat-", "gldt-", "glrt-", "glptt-"], UrlSafe, (20, 300)),
    shape("an Anthropic key", &["sk-ant-"], UrlSafe, (32, 255)),
    shape("an OpenAI key", &["sk-proj-", "sk-svcacct-", "sk-admin-"], UrlSafe, (32, 255)),
    shape("an OpenRouter key", &["sk-or-v1-"], Hex, (64, 64)),
    shape("an OpenAI key", &["sk-"], Alphanumeric, (32, 64)),
    shape("a Slack token", &["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"], UrlSafe, (24, 255)),
    shape("a Stripe key", &["sk_live_", "rk_live_", "sk_test_", "rk_test_", "whsec_"], Alphanumeric, (24, 255)),
    shape("a Google API key", &["AIza"], UrlSafe, (35, 36)),
    shape("a Google client secret", &["GOCSPX-"], UrlSafe, (28, 29)),
    shape("a Hugging Face token", &["hf_"], Alphanumeric, (34, 40)),
    shape("a Groq key", &["gsk_"], Alphanumeric, (48, 56)),
    shape("an xAI key", &["xai-"], Alphanumeric, (70, 90)),
    shape("a Perplexity key", &["pplx-"], Alphanumeric, (48, 48)),
    shape("an npm token", &["npm_"], Alphanumeric, (36, 36)),
    shape("a PyPI token", &["pypi-AgE"], UrlSafe, (50, LONGEST)),
    shape("a RubyGems key", &["rubygems_"], Hex, (48, 48)),
    shape("a Docker token", &["dckr_pat_"], UrlSafe, (27, 40)),
    shape("a SendGrid key", &["SG."], Dotted, (66, 66)),
    shape("a Shopify token", &["shpat_", "shpss_", "shpca_", "shppa_"], Hex, (32, 32)),
    shape("a DigitalOcean token", &["dop_v1_", "doo_v1_", "dor_v1_"], Hex, (64, 64)),
    shape("a Supabase token", &["sbp_"], Hex, (40, 40)),
    shape("a Linear key", &["lin_api_"], Alphanumeric, (40, 40)),
    shape("a Notion token", &["ntn_"], Alphanumeric, (46, 46)),
    shape("an Atlassian token", &["ATATT3"], UrlSafe, (100, 255)),
    shape("a Vault token", &["hvs.", "hvb."], UrlSafe, (90, 300)),
    shape("an age key", &["AGE-SECRET-KEY-1"], Capitals, (58, 58)),
    shape("a soulfs token", &["soulfs_"], Hex, (64, 64)),
    shape("a signed web token", &[WEB_TOKEN], Dotted, (60, LONGEST)),
];

/// `{"` in Base64, with which both the header and the claims of a web token start.
const WEB_TOKEN: &str = "eyJ";

impl Shape {
    /// The length of the token of this shape with which `bytes` start, if they do.
    pub(super) fn length_at(&self, bytes: &[u8]) -> Option<usize> {
        let prefix = self.prefixes.iter().find(|prefix| bytes.starts_with(prefix.as_bytes()))?;
        let (least, most) = self.lengths;
        let rest = &bytes[prefix.len()..bytes.len().min(prefix.len() + most + 2)];
        let mut body = &rest[..self.alphabet.end_of_run(rest, 0)];
        // A sentence may end after it.
        body = body.strip_suffix(b".").unwrap_or(body);
        let is_inside_a_word = rest.get(body.len()).is_some_and(u8::is_ascii_alphanumeric);
        // Words that are joined by hyphens have neither.
        let looks_generated = body.iter().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
        let fits = (least..=most).contains(&body.len()) && !is_inside_a_word && looks_generated;
        (fits && (*prefix != WEB_TOKEN || is_signed(body))).then_some(prefix.len() + body.len())
    }
}

/// Whether a web token has a header, claims and a signature.
fn is_signed(token: &[u8]) -> bool {
    let parts: Vec<_> = token.split(|byte| *byte == b'.').collect();
    matches!(parts[..], [_, claims, signature] if claims.starts_with(WEB_TOKEN.as_bytes()) && signature.len() >= 32)
}
