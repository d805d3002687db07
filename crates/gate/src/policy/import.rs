//! Taking Claude Code's permission rules into a policy.

use std::path::Path;

use serde_json::Value;
use soulfs_rules::Verdict;
use soulfs_vfs::{Error, ErrorCode, Result};
use toml_edit::{Array, DocumentMut, Item, Table};

use super::anchors::Anchors;
use super::spelling::{self, BadPattern};
use super::{PolicyFile, TABLES, USER_POLICY, patterns_in};
use crate::config::TomlFile;
use crate::place::Project;
use crate::resolver::lifted_by;

/// The lists of `permissions` that hold rules.
const LISTS: [Verdict; 3] = [Verdict::Allow, Verdict::Ask, Verdict::Deny];

/// A policy with another program's rules added.
#[derive(Default)]
pub struct PolicyImport {
    /// The whole new text.
    pub text: String,
    /// Each rule that is new, as it was written and as it now reads.
    pub added: Vec<(String, String)>,
    /// How many were there already.
    pub unchanged: usize,
    /// Each rule or setting that has no equal here, and why.
    pub left_out: Vec<(String, String)>,
    /// What the new rules do here that they did not do there.
    pub warnings: Vec<String>,
}

impl PolicyImport {
    /// The policy of `home` with the rules in `permissions`, an object of Claude Code's settings. Nothing is written.
    pub fn of(home: &Path, permissions: &Value) -> Result<Self> {
        let (file, anchors) = (home.join(USER_POLICY), Anchors::new(&Project::around(home)));
        // Rules must not go into a file that blocks every call.
        PolicyFile::read(&file, &anchors)?;
        let before = TomlFile::read(&file)?.map(|file| file.text().to_owned()).unwrap_or_default();
        let mut document: DocumentMut = before.parse().map_err(|cause| unusable(&format!("{cause}")))?;
        let mut import = Self::default();
        for (key, rules) in permissions.as_object().into_iter().flatten() {
            let verdict = LISTS.into_iter().find(|verdict| verdict.as_str() == key);
            let Some((verdict, rules)) = verdict.zip(rules.as_array()) else {
                import.left_out.push((key.clone(), "it is no list of rules; Claude Code still applies it".to_owned()));
                continue;
            };
            for rule in rules {
                let written = rule.as_str().map_or_else(|| rule.to_string(), str::to_owned);
                let translation = rule.as_str().ok_or_else(|| BadPattern::from("it is not text"));
                match translation.and_then(|rule| translate(rule, verdict, &anchors)) {
                    Ok((table, pattern)) if add(&mut document, table, verdict, &pattern)? => {
                        import.warnings.extend(wider_effect(&written, table, verdict, &pattern));
                        import.added.push((written, format!("[{table}] {} {pattern:?}", verdict.as_str())));
                    }
                    Ok(_) => import.unchanged += 1,
                    Err(BadPattern { why, .. }) => import.left_out.push((written, why.to_owned())),
                }
            }
        }
        Ok(Self { text: document.to_string(), ..import })
    }
}

/// What the rule that was `written` so will do beyond what its owner is used to.
fn wider_effect(written: &str, table: &str, verdict: Verdict, pattern: &str) -> Option<String> {
    match (table, verdict) {
        ("shell", Verdict::Allow) => {
            let lifted = Some(lifted_by(pattern)).filter(|lifted| !lifted.is_empty())?;
            Some(format!("{written} lifts the default questions about {}, in every harness", lifted.join(" and ")))
        }
        ("read" | "write" | "path", Verdict::Deny) => Some(format!(
            "{written} now also stops every program that an agent starts; make it an `ask` if a build needs those files"
        )),
        _ => None,
    }
}

/// The table and the pattern that say here what `rule` does there.
fn translate(
    rule: &str,
    verdict: Verdict,
    anchors: &Anchors,
) -> std::result::Result<(&'static str, String), BadPattern> {
    let (table, pattern) = match spelling::tool_call(rule) {
        None => ("tool", rule.trim().to_owned()),
        Some((tool, "" | "*")) => ("tool", tool.to_owned()),
        Some((tool, inner)) => spelling::translated(tool, inner).ok_or("no rule here sees this tool's arguments")?,
    };
    let surfaces = TABLES.iter().find(|(name, _)| *name == table).map_or(&[][..], |(_, surfaces)| surfaces);
    patterns_in(&pattern, surfaces, verdict >= Verdict::Ask, anchors)?;
    Ok((table, pattern))
}

/// Gives whether the pattern is new to its list.
fn add(document: &mut DocumentMut, table: &str, verdict: Verdict, pattern: &str) -> Result<bool> {
    let lists = document.entry(table).or_insert_with(|| Item::Table(Table::new())).as_table_like_mut();
    let list = lists.map(|lists| lists.entry(verdict.as_str()).or_insert(toml_edit::value(Array::new())));
    let list = list
        .and_then(Item::as_array_mut)
        .ok_or_else(|| unusable(&format!("its {} rules in [{table}] are not written as one list", verdict.as_str())))?;
    if list.iter().any(|known| known.as_str() == Some(pattern)) {
        return Ok(false);
    }
    // A comment after the last item stays on that item's line.
    let comment = list.trailing().as_str().unwrap_or_default().trim_end().to_owned();
    list.push_formatted(toml_edit::Value::from(pattern).decorated(format!("{comment}\n  "), ""));
    list.set_trailing("\n");
    list.set_trailing_comma(true);
    Ok(true)
}

fn unusable(why: &str) -> Error {
    Error::new(
        ErrorCode::InvalidConfig,
        format!("nothing can be added to {USER_POLICY}: {why}"),
        "rewrite that part of it",
    )
}
