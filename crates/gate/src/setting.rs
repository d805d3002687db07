//! What the rest of a script says about one of its commands, where that decides whether a grant can cover it.

use soulfs_rules::Verdict;

use crate::finding::Finding;
use crate::place::file_name;

/// These run a command with other rights or other variables.
const ALTERING_WRAPPERS: [&str; 3] = ["sudo", "doas", "env"];

/// Notes, for each command that asks, the wrapper that it was typed behind and whether it is given input.
pub(crate) fn note(script: &str, findings: &mut [Finding]) {
    let typed = findings.iter().filter_map(|finding| finding.subject.typed.as_deref());
    let wrapped: Vec<_> = typed.filter(|it| ALTERING_WRAPPERS.contains(&program_of(it))).map(str::to_owned).collect();
    let (has_redirected_input, first_pipe) = (script.contains('<'), script.replace("||", "  ").find('|'));
    for finding in findings.iter_mut().filter(|finding| finding.verdict == Verdict::Ask) {
        let subject = &mut finding.subject;
        let (Some(typed), Some(plain)) = (&subject.typed, subject.values.last()) else { continue };
        // By the text alone, which errs towards asking.
        let follows_pipe = |pipe: usize| script.rfind(program_of(plain)).is_none_or(|at| at > pipe);
        subject.is_fed = has_redirected_input || first_pipe.is_some_and(follows_pipe);
        let outermost = wrapped.iter().filter(|outer| outer.ends_with(typed.as_str())).max_by_key(|outer| outer.len());
        if let Some(outermost) = outermost {
            subject.typed = Some(outermost.clone());
        }
    }
}

fn program_of(command: &str) -> &str {
    file_name(command.split(' ').next().unwrap_or_default())
}
