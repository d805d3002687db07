//! What Bashkit's `printf` gets wrong or refuses, known from its arguments.

/// Past this width, precision or exponent it prints nothing at all.
const WIDTH: u64 = 10_000;

fn format_index(args: &[String]) -> usize {
    let mut index = 0;
    loop {
        match args.get(index).map(String::as_str) {
            Some("--") => return index + 1,
            Some("-v") => index += 2,
            Some(arg) if arg.starts_with("-v") => index += 1,
            _ => return index,
        }
    }
}

/// Says which cap these arguments are past, in the words of a message that the script may have redirected.
///
/// A stand-in could overhear it, but would slow every call and lose the variable of `-v`.
pub(super) fn too_wide(args: &[String]) -> Option<String> {
    let (format, values) = args.get(format_index(args)..)?.split_first()?;
    let past = |kind: &str, number: &str| {
        let digits = number.trim_start().trim_start_matches(['-', '+']).split(|c: char| !c.is_ascii_digit()).next()?;
        let is_past = !digits.is_empty() && digits.parse().ok().is_none_or(|number: u64| number > WIDTH);
        is_past.then(|| format!("printf: format {kind} {digits:.40} exceeds limit {WIDTH}"))
    };
    let mut values = values.iter().map(String::as_str);
    // The format is used again for as long as there are values.
    loop {
        let (mut rest, left) = (format.as_str(), values.len());
        while let Some((_, directive)) = rest.split_once('%') {
            let directive = directive.trim_start_matches(['-', '+', ' ', '#', '0', '\'']);
            let (sizes, after) = directive.split_at(directive.find(|c| !"0123456789.*".contains(c))?);
            let mut after = after.trim_start_matches(['h', 'l', 'L']).chars();
            let conversion = after.next();
            rest = after.as_str();
            if conversion == Some('%') {
                continue;
            }
            let mut sizes = ["width", "precision"].into_iter().zip(sizes.split('.'));
            let why = sizes.find_map(|(kind, size)| past(kind, if size == "*" { values.next()? } else { size }));
            let float = values.next().filter(|_| conversion.is_some_and(|it| "aAeEfFgG".contains(it)));
            if let Some(why) = why.or_else(|| past("exponent", float?.rsplit_once(['e', 'E', 'p', 'P'])?.1)) {
                return Some(why);
            }
        }
        if values.len() == 0 || values.len() == left {
            return None;
        }
    }
}

/// It drops `\x00` from its format without a word, but prints the same byte when it is spelled in octal.
pub(super) fn keep_zero_bytes(args: &mut [String]) {
    if let Some(format) = args.get_mut(format_index(args)).filter(|format| format.contains(r"\x0")) {
        // It takes the tail of `\\x00` for that escape too.
        let escaped = format.replace(r"\\", r"\134").replace(r"\x00", r"\000");
        let mut parts = escaped.split(r"\x0");
        let start = parts.next().unwrap_or_default().to_owned();
        *format = parts.fold(start, |text, rest| {
            text + if rest.starts_with(|c: char| c.is_ascii_hexdigit()) { r"\x0" } else { r"\000" } + rest
        });
    }
}
