//! A policy file, read into rules.

mod anchors;
mod import;
mod spelling;

use std::path::Path;

use sha2::{Digest, Sha256};
use soulfs_harness::HARNESSES;
use soulfs_rules::{Pattern, Rule, Surface, Verdict};
use soulfs_vfs::Result;
use toml_edit::{Item, TableLike};

pub(crate) use self::anchors::Anchors;
pub use self::import::PolicyImport;
use self::spelling::BadPattern;
use crate::config::{Section, TomlFile};
use crate::finding::clip;
use crate::place::Project;

/// The user's policy, in the home.
pub const USER_POLICY: &str = "policy.toml";
/// A policy that has only comments.
pub const POLICY_TEMPLATE: &str = include_str!("template.toml");
pub(crate) const READ_AND_WRITE: &[Surface] = &[Surface::Read, Surface::Write];

const FORMAT: i64 = 1;
const TABLES: [(&str, &[Surface]); 6] = [
    ("path", READ_AND_WRITE),
    ("read", &[Surface::Read]),
    ("write", &[Surface::Write]),
    ("outside", &[Surface::Outside]),
    ("shell", &[Surface::Shell]),
    ("tool", &[Surface::Tool]),
];

/// The keys that stand above the first table.
const TOP_KEYS: [&str; 4] = ["default", "defaults", "confine", "format"];

/// When an agent's commands are confined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Confine {
    /// Whenever a rule denies a path.
    #[default]
    Auto,
    /// Even with no such rule, for the stores' sake.
    Always,
    /// Never.
    Never,
}

impl Confine {
    /// Its name in a policy.
    pub fn as_str(self) -> &'static str {
        ["auto", "always", "never"][self as usize]
    }
}

/// What a policy sets besides its rules.
#[derive(Clone, Copy, Default)]
pub(crate) struct Switches {
    pub(crate) defaults: Option<bool>,
    pub(crate) confine: Option<Confine>,
}

impl Switches {
    /// These, and where they are silent, `others`.
    pub(crate) fn or(self, others: Self) -> Self {
        Self { defaults: self.defaults.or(others.defaults), confine: self.confine.or(others.confine) }
    }

    /// Those that a file may set before it is trusted.
    pub(crate) fn tightening(self) -> Self {
        Self {
            defaults: self.defaults.filter(|is_on| *is_on),
            confine: self.confine.filter(|it| *it == Confine::Always),
        }
    }
}

/// The user's policy, or a project's.
pub struct PolicyFile {
    source: TomlFile,
    pub(crate) default: Option<Rule>,
    pub(crate) rules: Vec<Rule>,
    pub(crate) switches: Switches,
}

impl PolicyFile {
    /// A project's own file, if it has one.
    pub fn of_project(project: &Project) -> Result<Option<Self>> {
        Self::read(&project.policy_file(), &Anchors::new(project))
    }

    pub(crate) fn read(file: &Path, anchors: &Anchors) -> Result<Option<Self>> {
        let Some(source) = TomlFile::read(file)? else { return Ok(None) };
        let reader =
            PolicyReader { source: &source, name: &file.file_name().unwrap_or_default().to_string_lossy(), anchors };
        let (default, rules) = reader.read()?;
        let switches = reader.switches()?;
        Ok(Some(Self { source, default, rules, switches }))
    }

    /// Changes whenever its text does.
    pub fn digest(&self) -> String {
        hex::encode(Sha256::digest(self.source.text()))
    }

    /// What in it counts only once it is trusted.
    pub fn needs_trust(&self) -> Vec<&str> {
        let loosening = self.rules.iter().filter(|rule| rule.verdict < Verdict::Ask);
        let mut names: Vec<_> = self.default.iter().chain(loosening).map(|rule| rule.name.as_str()).collect();
        names.extend((self.switches.defaults == Some(false)).then_some("defaults = false"));
        names.extend((self.switches.confine == Some(Confine::Never)).then_some("confine = \"never\""));
        names
    }
}

struct PolicyReader<'a> {
    source: &'a TomlFile,
    name: &'a str,
    anchors: &'a Anchors,
}

/// An item of a verdict's list.
enum ListItem<'a> {
    Bare(&'a toml_edit::Value),
    Table(&'a dyn TableLike),
}

impl PolicyReader<'_> {
    fn read(&self) -> Result<(Option<Rule>, Vec<Rule>)> {
        let top = self.source.top();
        if let Some(format) = top.optional("format", "a whole number", Item::as_integer)?.filter(|it| *it != FORMAT) {
            return Err(top.invalid(
                "format",
                &format!("format {format} is not one that this soulfs knows"),
                "upgrade soulfs",
            ));
        }
        top.check_keys(&[&TOP_KEYS[..], &TABLES.map(|(name, _)| name)].concat())?;
        let default = top.optional("default", "\"pass\", \"allow\", \"ask\" or \"deny\"", |item| {
            let verdict = Verdict::ALL.into_iter().find(|verdict| item.as_str() == Some(verdict.as_str()))?;
            let name = format!("{}:{}: default = \"{}\"", self.name, self.source.line(item.span()), verdict.as_str());
            Some(Rule::new(name, verdict, &[], Vec::new()))
        })?;
        let mut rules = Vec::new();
        for table in TABLES {
            let Some(lists) = top.optional(table.0, "a table", Item::as_table_like)? else { continue };
            let lists = top.inner(lists, &TOP_KEYS);
            lists.check_keys(&Verdict::ALL.map(Verdict::as_str))?;
            for verdict in Verdict::ALL {
                let form = "a list of patterns, or of tables with `match`";
                for entry in lists.optional(verdict.as_str(), form, entries)?.unwrap_or_default() {
                    rules.push(self.rule(&lists, table, verdict, &entry)?);
                }
            }
        }
        Ok((default, rules))
    }

    fn switches(&self) -> Result<Switches> {
        let top = self.source.top();
        let named = |item: &Item| {
            [Confine::Auto, Confine::Always, Confine::Never].into_iter().find(|it| item.as_str() == Some(it.as_str()))
        };
        Ok(Switches {
            defaults: top.optional("defaults", "true or false", Item::as_bool)?,
            confine: top.optional("confine", "\"auto\", \"always\" or \"never\"", named)?,
        })
    }

    fn rule<'a>(
        &self,
        lists: &Section<'a>,
        (table, surfaces): (&str, &'static [Surface]),
        verdict: Verdict,
        entry: &ListItem<'a>,
    ) -> Result<Rule> {
        let refused = |value: &toml_edit::Value, BadPattern { why, hint }| {
            let text = value.as_str().unwrap_or_default();
            let shown = &text[..text.floor_char_boundary(200)];
            let message = format!("the pattern {shown:?} in [{table}] cannot be used: {why}");
            self.source.invalid(value.span(), &message, &clip(&hint))
        };
        let compile = |value: &toml_edit::Value, tightens| {
            let patterns = patterns_in(value.as_str().unwrap_or_default(), surfaces, tightens, self.anchors);
            patterns.map_err(|refusal| refused(value, refusal))
        };
        let start = |value: &toml_edit::Value| {
            let (line, text) = (self.source.line(value.span()), value.as_str().unwrap_or_default());
            let name = format!("{}:{line}: [{table}] {} \"{text}\"", self.name, verdict.as_str());
            compile(value, verdict >= Verdict::Ask).map(|patterns| Rule::new(name, verdict, surfaces, patterns))
        };
        let fields = match entry {
            ListItem::Bare(value) => return start(value),
            ListItem::Table(fields) => lists.inner(*fields, &[]),
        };
        fields.check_keys(&["match", "except", "reason", "tools", "harnesses"])?;
        let matched = fields.required("match", "a pattern", |item| item.as_value().filter(|it| it.is_str()))?;
        let mut rule = start(matched)?;
        let list = |key, form, may_be_empty: bool| {
            let texts = |item: &'a Item| {
                item.as_array().filter(|list| (may_be_empty || !list.is_empty()) && list.iter().all(|it| it.is_str()))
            };
            fields.optional(key, form, texts).map(|list| list.into_iter().flatten())
        };
        for value in list("except", "a list of patterns", true)? {
            if value.as_str() == matched.as_str() {
                let hint = "narrow the exception, or remove the rule".to_owned();
                return Err(refused(value, BadPattern { why: "it excepts all that the rule matches", hint }));
            }
            rule.except.extend(compile(value, verdict < Verdict::Ask)?);
        }
        for tool in list("tools", "a list of one or more tools", false)? {
            let patterns = spelling::tool_patterns(tool.as_str().unwrap_or_default());
            rule.tools.extend(patterns.map_err(|refusal| refused(tool, refusal))?);
        }
        for harness in list("harnesses", "a list of one or more harnesses", false)?.filter_map(|it| it.as_str()) {
            if !HARNESSES.contains(&harness) {
                let hint = format!("use one of {}", HARNESSES.join(", "));
                return Err(fields.invalid("harnesses", &format!("unknown harness {harness:?}"), &hint));
            }
            rule.harnesses.push(harness.to_owned());
        }
        rule.reason = fields.optional("reason", "text", Item::as_str)?.map(str::to_owned);
        Ok(rule)
    }
}

/// What `text` stands for in a table with these surfaces.
fn patterns_in(
    text: &str,
    surfaces: &[Surface],
    tightens: bool,
    anchors: &Anchors,
) -> std::result::Result<Vec<Pattern>, BadPattern> {
    match surfaces {
        _ if text.trim().is_empty() => Err("it is empty".into()),
        [Surface::Shell] => {
            spelling::command_patterns(text, anchors.user_home.as_ref().map(|home| home.named.as_str()))
        }
        [Surface::Tool] => spelling::tool_patterns(text),
        _ => {
            spelling::check_path(text, surfaces == [Surface::Outside])?;
            Ok(anchors.patterns(text, tightens)?)
        }
    }
}

fn entries(item: &Item) -> Option<Vec<ListItem<'_>>> {
    if let Some(tables) = item.as_array_of_tables() {
        return Some(tables.iter().map(|table| ListItem::Table(table)).collect());
    }
    let values = item.as_array()?.iter();
    values
        .map(|it| if it.is_str() { Some(ListItem::Bare(it)) } else { Some(ListItem::Table(it.as_inline_table()?)) })
        .collect()
}
