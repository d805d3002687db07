//! Finding notes: by rank, for a prompt, by pattern, and as an identity. Each reaches notes that it does not name.
//!
//! # Denied notes in an identity
//!
//! | Who loads | Left out |
//! |---|---|
//! | A start hook, or `load_identity` | What is denied to that harness, in that project |
//! | `soulfs bundle` and `soulfs card` | In an agent's shell, what is denied to its harness; in yours, what is denied to any. With `--harness` and the `--digest` from a hook's card, it is that hook's bundle |
//!
//! An `ask` rule and the policy's `default` leave nothing out. With a broken policy no identity loads, and the agent is
//! told why. Read a note that is left out with `soulfs read`.
//!
//! # What a search covers
//!
//! | Caller | Searches |
//! |---|---|
//! | `search_notes` | The mounted vaults, without the notes that the policy denies or asks about |
//! | A token | The vaults that it may read. A client of a server searches there, and so not offline |
//! | `soulfs search` in an agent's shell | Its soul's vault and the doctrine, or the vaults that it names, without the notes that a rule denies or asks about |
//! | `soulfs search --soul`, or with `SOULFS_SOUL`, in your own shell | That vault and the doctrine, without the notes that the policy denies to any harness, and those of the doctrine that it asks about |

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use soulfs_search::{Look, RecallQuery, Recalled, SearchHit, SearchQuery};
use soulfs_vault::messages::{Delivery, Message};
use soulfs_vault::storage::Remote;
use soulfs_vault::{Identity, IdentityRequest, NoteId, ProjectName, VaultBackend, VaultName};
use soulfs_vfs::{GrepQuery, GrepResult, Result, VfsRef};

use crate::act::{Act, ActTarget, Need};
use crate::caller::Caller;
use crate::layer::{FromOperation, Layer, Operation};

/// How often a server is asked to recall, while it gives notes that this machine's policy hides.
const RECALL_ROUNDS: usize = 16;

pub(crate) fn all<T: FromOperation>() -> Vec<T> {
    vec![T::of::<Search>(), T::of::<Recall>(), T::of::<IdentityRequest>()]
}

/// Rank notes for a question.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Search {
    /// A question or some words; any text.
    #[schemars(example = &"deploys")]
    pub query: String,
    /// Vaults' names, with commas between; by default all that the token may read.
    #[serde(default)]
    pub vaults: Vec<VaultName>,
    /// Only notes below this folder of their vault.
    pub folder: Option<String>,
    /// Only notes with all these tags, with commas between.
    #[serde(default)]
    pub tags: Vec<String>,
    /// The most hits; 10 by default.
    pub limit: Option<usize>,
}

impl From<SearchQuery> for Search {
    fn from(query: SearchQuery) -> Self {
        Self {
            query: query.words().to_owned(),
            vaults: query.vaults,
            folder: query.folder,
            tags: query.tags,
            limit: Some(query.limit),
        }
    }
}

impl Search {
    fn into_query(self) -> SearchQuery {
        let mut query = SearchQuery::new(self.query);
        query.vaults = BTreeSet::from_iter(self.vaults).into_iter().collect();
        // No tag has a comma, so one can stand between tags.
        let tags = self.tags.iter().flat_map(|tags| tags.split(',')).map(str::trim);
        query.tags = tags.filter(|tag| !tag.is_empty()).map(str::to_owned).collect();
        query.folder = self.folder;
        query.limit = self.limit.unwrap_or(query.limit);
        query
    }
}

impl Message for Search {
    type Answer = Hits;
    const ROUTE: &'static str = "search";
    const DELIVERY: Delivery = Delivery::Fresh;
}

impl Operation for Search {
    const ACT: Act = Act::Search;

    fn needs(&self) -> Vec<Need<'_>> {
        self.vaults.iter().map(|vault| Self::ACT.on(vault)).collect()
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        let mut query = self.into_query();
        // Filtered while ranking, so that a note which is left out takes no place among the hits.
        let may_read = |id: &NoteId| layer.caller.may_read(id);
        if let Some(remote) = layer.vault.remote() {
            return search_until_enough(&*remote, &query, may_read);
        }
        if query.vaults.is_empty() {
            query.vaults = layer.vault.vaults()?;
        }
        // A tool's server lives long enough to remember that it has just looked for hand edits.
        let look = if matches!(layer.caller, Caller::Tool { .. }) { Look::Sparingly } else { Look::Always };
        Ok(Hits { hits: layer.site.index()?.search(&layer.vault, &query, look, &may_read)? })
    }
}

/// The server does not know this machine's policy, so it is asked for more until enough are left.
fn search_until_enough(
    remote: &(dyn Remote + 'static),
    query: &SearchQuery,
    may_read: impl Fn(&NoteId) -> bool,
) -> Result<Hits> {
    let mut limit = query.limit;
    loop {
        let Hits { mut hits } = remote.send(&Search { limit: Some(limit), ..query.clone().into() })?;
        let is_all = hits.len() < limit;
        hits.retain(|hit| may_read(&hit.id));
        if is_all || hits.len() >= query.limit {
            hits.truncate(query.limit);
            return Ok(Hits { hits });
        }
        limit = limit.saturating_mul(4);
    }
}

/// The notes that match.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Hits {
    /// Best first.
    pub hits: Vec<SearchHit>,
}

/// Find the few passages that bear on a prompt, if any do.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(from = "SentRecall", into = "SentRecall")]
pub struct Recall {
    /// Any text. Of a long one, only the first and the last 512 bytes count.
    pub prompt: String,
    /// The vaults to look in; if empty, all that the caller can see.
    pub vaults: Vec<VaultName>,
    /// The project at hand. The notes of every other project are left out.
    pub project: Option<ProjectName>,
    /// Notes to leave out.
    pub loaded: Vec<NoteId>,
    /// The digests of passages to leave out.
    pub given: Vec<String>,
}

/// A [`Recall`] as it travels. It is all body, since a prompt is private and the lists can be too long for a URL.
#[derive(Serialize, Deserialize, JsonSchema)]
struct SentRecall {
    body: RecallQuery,
}

impl From<Recall> for SentRecall {
    fn from(Recall { prompt, vaults, project, loaded, given }: Recall) -> Self {
        let vaults = BTreeSet::from_iter(vaults).into_iter().collect();
        let mut body = RecallQuery { prompt, vaults, project, loaded, given };
        body.prompt = body.words().into_owned();
        Self { body }
    }
}

impl From<SentRecall> for Recall {
    fn from(sent: SentRecall) -> Self {
        let RecallQuery { prompt, vaults, project, loaded, given } = sent.body;
        Self { prompt, vaults, project, loaded, given }
    }
}

impl Message for Recall {
    type Answer = Recalled;
    const ROUTE: &'static str = "recall";
    const DELIVERY: Delivery = Delivery::Repeatable;
}

impl Operation for Recall {
    const ACT: Act = Act::Search;

    fn needs(&self) -> Vec<Need<'_>> {
        self.vaults.iter().map(|vault| Self::ACT.on(vault)).collect()
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        let may_read = |id: &NoteId| layer.caller.may_read(id);
        if let Some(remote) = layer.vault.remote() {
            return recall_until_allowed(&*remote, self, may_read);
        }
        let mut query = SentRecall::from(self).body;
        if query.vaults.is_empty() {
            query.vaults = layer.vault.vaults()?;
        }
        layer.site.index()?.recall(&layer.vault, &query, &may_read)
    }
}

/// The server does not know this machine's policy, so it is asked again without the notes that turn out to be hidden.
fn recall_until_allowed(
    remote: &(dyn Remote + 'static),
    mut recall: Recall,
    may_read: impl Fn(&NoteId) -> bool,
) -> Result<Recalled> {
    for _ in 0..RECALL_ROUNDS {
        let recalled = remote.send(&recall)?;
        let ids = recalled.passages.iter().map(|passage| &passage.id);
        let hidden: Vec<NoteId> = ids.filter(|id| !may_read(id)).cloned().collect();
        if hidden.is_empty() {
            return Ok(recalled);
        }
        recall.loaded.extend(hidden);
    }
    // What is left of the last answer may be there only as company for a hidden passage.
    Ok(Recalled::default())
}

impl Operation for IdentityRequest {
    const ACT: Act = Act::Load;

    fn needs(&self) -> Vec<Need<'_>> {
        self.soul.iter().map(|soul| Self::ACT.on(ActTarget::Soul(soul))).collect()
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        let mut identity = layer.vault.load_identity(&self)?;
        identity.old_roots = Some(layer.site.old_roots(&identity)?);
        Ok(identity)
    }

    fn filter(identity: &mut Identity, caller: &Caller<'_>) {
        identity.leave_out(|id| caller.starts_without(id));
    }
}

impl Layer<'_> {
    /// The matching lines of the notes at or below `url`, for the command line. It has no route: a remote home searches
    /// its copies of the notes, so that this works offline.
    pub fn grep(&self, url: &str, query: &GrepQuery) -> Result<GrepResult> {
        let (vault, _) = VaultName::split_url(url)?;
        self.caller.authorize(Act::Grep.on(&vault), &self.vault)?;
        let backend = VaultBackend::new(&self.vault, &vault)?;
        let mounts = VaultBackend::accept_ids(VfsRef::builder())
            .regex_engine(soulfs_host::regex_engine)
            .mount_read_only(&backend.mount_point(), backend);
        let mounts = match &self.caller {
            Caller::Tool { access, .. } => return access.grep(url, query),
            Caller::Agent(agent) => mounts.policy(agent.clone()),
            Caller::Owner | Caller::Token { .. } | Caller::MaybeAgent(_) => mounts,
        };
        mounts.build()?.acquire("grep").grep(url, query)
    }
}
