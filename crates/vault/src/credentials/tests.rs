use super::*;

/// Made here, so that no scanner takes this file for a leak.
fn random(length: usize, alphabet: &str) -> String {
    let letters: Vec<char> = alphabet.chars().collect();
    (0..length).map(|at| letters[(at * 7 + at / 5) % letters.len()]).collect()
}

fn mixed(length: usize) -> String {
    random(length, "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cf")
}

fn kinds(text: &str) -> Vec<&'static str> {
    credentials_in(text).iter().map(|credential| credential.kind).collect()
}

#[test]
fn each_well_known_shape_is_found_wherever_it_stands() {
    let upper = random(16, "ABCDEFGHJKLMNPQRS234567");
    for (credential, kind) in [
        (format!("AKIA{upper}"), "an AWS access key"),
        (format!("ghp_{}", mixed(36)), "a GitHub token"),
        (format!("github_pat_{}_{}", mixed(22), mixed(59)), "a GitHub token"),
        (format!("sk-ant-api03-{}AA", mixed(93)), "an Anthropic key"),
        (format!("sk-proj-{}", mixed(120)), "an OpenAI key"),
        (format!("sk-{}", mixed(48)), "an OpenAI key"),
        (format!("xoxb-1234567890-1234567890123-{}", mixed(24)), "a Slack token"),
        (format!("sk_live_{}", mixed(24)), "a Stripe key"),
        (format!("AIza{}", mixed(35)), "a Google API key"),
        (format!("eyJ{}.eyJ{}.{}", mixed(30), mixed(40), mixed(43)), "a signed web token"),
        (format!("soulfs_{}", random(64, "0123456789abcdef0")), "a soulfs token"),
    ] {
        for around in ["{}", "key: {}.", "é`{}`é", "KEY={}\r\n", "a\n\"{}\",", "x_{} y", "a\\n{}", "Bearer%20{}"] {
            let text = around.replace("{}", &credential);
            let found = credentials_in(&text);
            assert!(matches!(found[..], [only] if only.kind == kind && only.text == credential), "{text}");
        }
    }
}

#[test]
fn a_credential_without_a_prefix_is_known_by_what_surrounds_it() {
    let key = format!("intro\n-----BEGIN RSA {} KEY-----\n{}\n-----END", "PRIVATE", mixed(64));
    assert_eq!((kinds(&key), credentials_in(&key)[0].line), (vec!["a private key"], 3));
    assert_eq!(kinds(&format!("aws_secret_access_key = {}", mixed(40))), ["an AWS secret key"]);
    assert_eq!(kinds(&format!("postgres://app:{}@db.internal/x", mixed(16))), ["a password in a URL"]);
}

#[test]
fn what_manuals_write_is_no_credential() {
    for text in [
        "AKIAIOSFODNN7EXAMPLE".to_owned(),
        format!("ghp_{}", "x".repeat(36)),
        "ANTHROPIC_API_KEY=sk-ant-api03-your-key-goes-here-and-it-is-rather-long".to_owned(),
        "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----\n".to_owned() + &mixed(64),
        format!("-----BEGIN CERTIFICATE-----\n{}", mixed(64)),
        "postgres://user:password123456@localhost/db and http://host:8080/a@b".to_owned(),
        "a-risk-assessment-of-the-task-scheduler-in-2031 sk-ant-is-how-each-of-their-keys-starts-as-you-know"
            .to_owned(),
        format!("commit {} and {}", random(40, "0123456789abcdef0"), mixed(200)),
    ] {
        assert_eq!(kinds(&text), [""; 0], "{text}");
    }
}

#[test]
fn any_cut_of_a_text_is_safe_to_search() {
    let text = format!("é://é:é@ -----BEGIN PRIVATE KEY-----é secret_access_key=é ghp_{}é a://b:", mixed(36));
    let cuts: Vec<usize> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
    let found: usize = cuts.iter().map(|&cut| kinds(&text[..cut]).len() + kinds(&text[cut..]).len()).sum();
    assert!(found > 0);
}
