//! The rules that are in force, for their owner to read.

use serde::Serialize;

/// One rule, and where it comes from.
#[derive(Clone, Debug, Serialize)]
pub struct ListedRule {
    /// `built-in`, `default`, or the path of a policy file.
    pub source: String,
    /// Its name, as a verdict gives it.
    pub rule: String,
    /// `allow`, `pass`, `ask` or `deny`.
    pub verdict: &'static str,
    /// What a rule of soulfs's own is about, or the reason that a file gives for one.
    pub about: Option<String>,
    /// False for what a project's file allows, until that file is trusted.
    pub in_force: bool,
}
