//! `{a,b}` and `{1..5}`.

use crate::stop::{Result, past_limit, unsupported};
use crate::syntax::{Operator, Part, PartContent, Word, push_text};

/// How many words one word may expand to.
const MAX_WORDS: usize = 100_000;
/// How many pairs of braces one word may have.
const MAX_BRACES: usize = 100;

/// One unquoted byte of a word, or a part that braces treat as a whole.
#[derive(Clone, Copy)]
enum Atom<'a> {
    Byte(u8),
    Whole(&'a Part),
}

/// A pair of braces that expands.
struct Group<'a> {
    open: usize,
    close: usize,
    alternatives: Vec<Vec<Atom<'a>>>,
}

/// The words that `word` stands for. `None` if it has no braces that expand.
pub(super) fn expand(word: &Word) -> Result<Option<Vec<Word>>> {
    let bare = |part| {
        if let &Part { content: PartContent::Text(ref text), is_quoted: false } = part { Some(text) } else { None }
    };
    let braces: usize = word.iter().filter_map(bare).map(|text| text.iter().filter(|it| **it == b'{').count()).sum();
    if braces == 0 {
        return Ok(None);
    } else if braces > MAX_BRACES {
        return Err(past_limit(format!("a word has more than {MAX_BRACES} braces")));
    }
    let mut atoms = Vec::new();
    for part in word {
        match bare(part) {
            Some(text) => atoms.extend(text.iter().copied().map(Atom::Byte)),
            None => atoms.push(Atom::Whole(part)),
        }
    }
    if first_group(&atoms)?.is_none() {
        return Ok(None);
    }
    expand_atoms(&atoms)?.iter().map(|atoms| into_word(atoms)).collect::<Result<_>>().map(Some)
}

fn too_many() -> crate::stop::Stop {
    past_limit(format!("braces expand to more than {MAX_WORDS} words; count with for ((...)) instead"))
}

fn expand_atoms<'a>(atoms: &[Atom<'a>]) -> Result<Vec<Vec<Atom<'a>>>> {
    let Some(group) = first_group(atoms)? else { return Ok(vec![atoms.to_vec()]) };
    let endings = expand_atoms(&atoms[group.close + 1..])?;
    let mut words = Vec::new();
    for alternative in &group.alternatives {
        for middle in expand_atoms(alternative)? {
            if words.len() + endings.len() > MAX_WORDS {
                return Err(too_many());
            }
            words.extend(endings.iter().map(|ending| [&atoms[..group.open], &middle, ending].concat()));
        }
    }
    Ok(words)
}

fn first_group<'a>(atoms: &[Atom<'a>]) -> Result<Option<Group<'a>>> {
    for open in (0..atoms.len()).filter(|index| matches!(atoms[*index], Atom::Byte(b'{'))) {
        let mut depth = 0;
        let mut cuts = vec![open];
        for (index, atom) in atoms.iter().enumerate().skip(open + 1) {
            match atom {
                Atom::Byte(b'{') => depth += 1,
                Atom::Byte(b',') if depth == 0 => cuts.push(index),
                Atom::Byte(b'}') if depth > 0 => depth -= 1,
                Atom::Byte(b'}') => {
                    cuts.push(index);
                    let parts: Vec<_> = cuts.windows(2).map(|cut| atoms[cut[0] + 1..cut[1]].to_vec()).collect();
                    let alternatives = if let [only] = &parts[..] { sequence(only)? } else { Some(parts) };
                    if let Some(alternatives) = alternatives {
                        return Ok(Some(Group { open, close: index, alternatives }));
                    }
                    refuse_late_comma(&atoms[index + 1..])?;
                    break;
                }
                _ => {}
            }
        }
    }
    Ok(None)
}

/// In `{a},b}` bash passes over the first `}`, which nobody means.
fn refuse_late_comma(after: &[Atom<'_>]) -> Result<()> {
    let mut signs = after
        .iter()
        .filter_map(|atom| if let Atom::Byte(byte @ (b'{' | b'}' | b',')) = atom { Some(*byte) } else { None });
    if signs.next() == Some(b',') && signs.find(|sign| *sign != b',') == Some(b'}') {
        return Err(unsupported("braces that do not pair up"));
    }
    Ok(())
}

/// The items of `first..last` or `first..last..step`. `None` if `atoms` is neither.
fn sequence<'a>(atoms: &[Atom<'a>]) -> Result<Option<Vec<Vec<Atom<'a>>>>> {
    let bytes = atoms.iter().map(|atom| if let Atom::Byte(byte) = atom { Some(char::from(*byte)) } else { None });
    let Some(text) = bytes.collect::<Option<String>>() else { return Ok(None) };
    let (first, last, step) = match text.split("..").collect::<Vec<_>>()[..] {
        [first, last] => (first, last, "1"),
        [first, last, step] => (first, last, step),
        _ => return Ok(None),
    };
    let Ok(step) = step.parse::<i64>() else { return Ok(None) };
    let items: Vec<String> = match (first.parse::<i64>(), last.parse::<i64>(), first.as_bytes(), last.as_bytes()) {
        (Ok(from), Ok(to), ..) => {
            let is_padded =
                |end: &str| end.trim_start_matches('-').starts_with('0') && end.trim_start_matches('-').len() > 1;
            let width = if is_padded(first) || is_padded(last) { first.len().max(last.len()) } else { 0 };
            count(from, to, step)?.map(|number| format!("{number:0width$}")).collect()
        }
        (.., &[from], &[to]) if from.is_ascii_alphabetic() && to.is_ascii_alphabetic() => {
            if from.is_ascii_uppercase() != to.is_ascii_uppercase() {
                return Err(unsupported(format!("`{{{text}}}`, which has more than letters in it")));
            }
            count(from.into(), to.into(), step)?.map(|code| char::from(code as u8).to_string()).collect()
        }
        _ => return Ok(None),
    };
    Ok(Some(items.iter().map(|item| item.bytes().map(Atom::Byte).collect()).collect()))
}

fn count(from: i64, to: i64, step: i64) -> Result<impl Iterator<Item = i128>> {
    let stride = step.unsigned_abs().max(1);
    let steps = from.abs_diff(to) / stride;
    if steps >= MAX_WORDS as u64 {
        return Err(too_many());
    }
    let stride = if from <= to { i128::from(stride) } else { -i128::from(stride) };
    Ok((0..=steps).map(move |index| i128::from(from) + i128::from(index) * stride))
}

fn into_word(atoms: &[Atom<'_>]) -> Result<Word> {
    let mut word = Word::new();
    for atom in atoms {
        match atom {
            Atom::Whole(part) => word.push((*part).clone()),
            Atom::Byte(byte) => {
                if (byte.is_ascii_alphanumeric() || *byte == b'_') && word.last().is_some_and(is_open_name) {
                    return Err(unsupported("braces that lengthen a variable's name (write `${name}`)"));
                }
                push_text(&mut word, &[*byte], false);
            }
        }
    }
    Ok(word)
}

/// Whether `part` is a `$name` that a letter after it would have been part of.
fn is_open_name(part: &Part) -> bool {
    let PartContent::Parameter(parameter) = &part.content else { return false };
    let is_variable = crate::syntax::is_name(parameter.name.as_bytes());
    !part.is_quoted && !parameter.has_braces && is_variable && matches!(parameter.operator, Operator::Value)
}
