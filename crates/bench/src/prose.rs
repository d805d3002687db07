//! Seeded text in several scripts. Words follow Zipf's law, so it compresses about as prose does.

use std::sync::LazyLock;

use fastrand::Rng;

const WORDS_PER_SCRIPT: usize = 4_000;
/// Consonants and vowels. Latin comes more than once since most notes are in it.
const SCRIPTS: [(&str, &str); 8] = [
    ("tnshrdlcmwfgpb", "eaoiu"),
    ("tnshrdlcmwfgpb", "eaoiu"),
    ("tnshrdlcmwfgpb", "eaoiu"),
    ("snrtldcmpvçß", "eaioéü"),
    ("нтсрвлкмдп", "оеаиуя"),
    ("τνσρκπμλ", "αοιεηω"),
    ("لمنرتبدسك", "اوي"),
    ("日本人年大中会時国見行言生手", "のにはをたがでて"),
];

static VOCABULARIES: LazyLock<[Vec<String>; SCRIPTS.len()]> = LazyLock::new(|| SCRIPTS.map(vocabulary));

/// Most common first, and the common words are the short ones.
fn vocabulary((consonants, vowels): (&str, &str)) -> Vec<String> {
    let mut rng = Rng::with_seed(0);
    let letters = [consonants, vowels].map(|letters| letters.chars().collect::<Vec<_>>());
    let word = |rank: usize| {
        let length = 2 + rank.ilog2() as usize / 3 + rng.usize(..3);
        letters.iter().cycle().take(length).map(|choices| choices[rng.usize(..choices.len())]).collect()
    };
    (1..=WORDS_PER_SCRIPT).map(word).collect()
}

/// A writer who keeps to one script.
pub(crate) struct Prose {
    rng: Rng,
    words: &'static [String],
}

impl Prose {
    pub(crate) fn new(seed: usize) -> Self {
        Self { rng: Rng::with_seed(seed as u64), words: &VOCABULARIES[seed % SCRIPTS.len()] }
    }

    pub(crate) fn word(&mut self) -> &'static str {
        let rank = (WORDS_PER_SCRIPT as f64).powf(self.rng.f64()) as usize;
        &self.words[rank - 1]
    }

    pub(crate) fn sentence(&mut self) -> String {
        (0..self.rng.usize(6..20)).map(|_| self.word()).collect::<Vec<_>>().join(" ") + "."
    }

    /// A heading and paragraphs, of this many bytes give or take a character.
    pub(crate) fn markdown(&mut self, bytes: usize) -> String {
        let mut text = format!("# {} {}\n\n", self.word(), self.word());
        while text.len() < bytes {
            text += &self.sentence();
            text += if self.rng.usize(..5) == 0 { "\n\n" } else { " " };
        }
        text.truncate(text.floor_char_boundary(bytes - 1));
        text + "\n"
    }

    /// About 3 KB.
    pub(crate) fn note(&mut self) -> String {
        let bytes = self.rng.usize(2_000..=4_000);
        self.markdown(bytes)
    }
}
