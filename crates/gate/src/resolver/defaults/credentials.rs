//! The default against showing a credential.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use soulfs_harness::Sought;
use soulfs_rules::{Case, Pattern, Source, Surface, Text, split_fixed};
use soulfs_vfs::GrepQuery;

use super::{CREDENTIALS, Defaults, is_among};
use crate::config::read_if_present;
use crate::finding::{Finding, Subject};
use crate::hazard::Hazard;
use crate::intent::{Access, Filter, Reach};
use crate::place::{NOTES, file_name, follow_links, text};
use crate::resolver::below::too_many;
use crate::resolver::look::{Look, MAX_ENTRIES, Takes, is_folder};
use crate::resolver::survey::Survey;
use crate::resolver::tracked::tracked_around;
use crate::resolver::walk::{Wanted, spellings_of, walk};
use crate::resolver::{AccessPath, Inquiry, Resolver};

/// From the user's home folder.
const LOGINS: &str = "
    .ssh/*/** .gnupg/private-keys-v1.d/* .gnupg/secring.gpg .netrc .pgpass .my.cnf .vault-token .s3cfg .boto
    .aws/credentials* .aws/sso/cache/* .aws/cli/cache/* .kube/config* .oci/config .oci/*.pem
    .config/gcloud/credentials.db .config/gcloud/access_tokens.db .config/gcloud/*credentials.json
    .config/gcloud/legacy_credentials/*/** .azure/accessTokens.json .azure/msal_token_cache.* .azure/credentials
    .azure/service_principal_entries.* .config/doctl/config.yaml .fly/config.yml .config/rclone/rclone.conf
    .wrangler/config/* .config/.wrangler/config/* .terraform.d/credentials.tfrc.json .terraformrc .pulumi/credentials.json
    .docker/config.json .config/containers/auth.json .config/helm/registry/config.json .npmrc .yarnrc.yml .pypirc
    .config/pypoetry/auth.toml .cargo/credentials* .gem/credentials .m2/settings*.xml .gradle/gradle.properties
    .composer/auth.json .config/composer/auth.json .nuget/NuGet/NuGet.Config .cache/huggingface/*token* .huggingface/token
    .git-credentials .config/git/credentials .config/gh/hosts.yml .config/hub .config/glab-cli/config.yml";
/// Of those, the ones that hold no secret.
const NO_LOGINS: &str =
    ".ssh/**/*.pub .ssh/config* .ssh/config.d/** .ssh/known_hosts* .ssh/authorized_keys* .ssh/allowed_signers";
/// A `.env` file with one of these in its name only shows what the real one must have.
const TEMPLATE_WORDS: [&str; 10] =
    ["example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema", "md", "ts"];
const SSH_KEYS: [&str; 4] = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
/// What lies in these came with a package, or is git's own. A search is not followed into them.
const OTHERS_FOLDERS: [&str; 4] = ["node_modules", "site-packages", "__pycache__", ".git"];
/// No credential is larger.
const MAX_BYTES: u64 = 1 << 20;

fn is_dotenv(name: &str) -> bool {
    let has_such_name = [".env", ".envrc", ".dev.vars"].contains(&name)
        || [".env.", ".env-", ".env_"].iter().any(|start| name.starts_with(start))
        || name.ends_with(".env");
    has_such_name && !name.split(['.', '-', '_']).any(|word| TEMPLATE_WORDS.contains(&word))
}

fn contents(file: &str) -> Option<Vec<u8>> {
    read_if_present(Path::new(file), MAX_BYTES).ok().flatten()
}

fn is_ssh_key(name: &str) -> bool {
    SSH_KEYS.iter().any(|key| name.starts_with(key)) && !name.ends_with(".pub")
}

/// A certificate has such a name too.
fn may_be_other_key(name: &str) -> bool {
    name.ends_with(".pem") || name.ends_with(".key")
}

/// Whether a file with this name can be [a secret by its name](is_secret_by_name).
fn may_be_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    is_dotenv(&name) || is_ssh_key(&name) || may_be_other_key(&name)
}

/// Whether the file is a `.env` file or a private key, wherever it lies.
fn is_secret_by_name(path: &str) -> bool {
    let name = file_name(path).to_ascii_lowercase();
    let has_a_key = || contents(path).is_some_and(|bytes| String::from_utf8_lossy(&bytes).contains("PRIVATE KEY"));
    let is_secret = is_dotenv(&name) || is_ssh_key(&name) || (may_be_other_key(&name) && has_a_key());
    is_secret && !path.split('/').any(|it| OTHERS_FOLDERS.contains(&it))
}

/// What git tracks has been shared already.
fn is_tracked(file: &Path) -> bool {
    file.parent().is_some_and(|folder| tracked_around(folder).contains(file))
}

/// Whether a search for `sought` may print a line of `file`. A pattern that is not understood may.
fn has_line(file: &str, sought: &Sought) -> bool {
    let Sought::Lines { patterns, is_literal, ignores_case } = sought else { return *sought == Sought::Everything };
    let Some(bytes) = contents(file) else { return Path::new(file).exists() };
    patterns.iter().any(|pattern| {
        let mut query = if *is_literal { GrepQuery::literal(pattern) } else { GrepQuery::regex(pattern) };
        query.ignore_case = *ignores_case;
        soulfs_host::regex_engine(&query).map_or(true, |matcher| matcher.find(&bytes).is_some())
    })
}

impl Defaults {
    fn is_login(&self, path: &str) -> bool {
        let is_listed = self.is_in_home_among(path, LOGINS) && !self.is_in_home_among(path, NO_LOGINS);
        is_listed || is_among(path, self.harness_files().logins.iter().map(String::as_str))
    }

    /// Whether a login may lie below `folder`. All that are [listed](LOGINS) have a hidden name in the user's home folder.
    fn may_hold_logins(&self, folder: &str) -> bool {
        let mut homes = self.user_home.iter().flat_map(|home| [&home.named, &home.real]);
        let is_above = |glob: &String| {
            let (fixed, rest) = split_fixed(glob);
            Pattern::glob(&fixed, rest, Case::Folded).is_ok_and(|pattern| pattern.may_match_below(&Text::new(folder)))
        };
        homes.any(|home| Path::new(home).starts_with(folder))
            || self.is_in_dot_folder(folder)
            || self.harness_files().logins.iter().any(is_above)
    }

    fn is_in_dot_folder(&self, path: &str) -> bool {
        self.below_home(path).is_some_and(|rest| rest.starts_with('.'))
    }

    /// `values` are a file's spellings, of which the last is where it really is.
    fn is_credential(&self, values: &[String]) -> bool {
        let Some(real) = values.last().filter(|real| !real.starts_with(NOTES)).map(Path::new) else { return false };
        let is_untracked_secret = || values.iter().any(|path| is_secret_by_name(path)) && !is_tracked(real);
        (values.iter().any(|path| self.is_login(path)) || is_untracked_secret()) && !real.is_dir()
    }

    /// Whether a search from `folder` is worth following. One that skips hidden and ignored files passes over every
    /// credential, unless it starts among the logins.
    fn is_worth_a_look(&self, folder: &str, filter: &Filter) -> bool {
        let skips_them = filter.skips_hidden && filter.skips_ignored && filter.globs.is_empty();
        filter.git.is_none() && (self.is_in_dot_folder(folder) || !skips_them) && Path::new(folder).is_dir()
    }
}

impl Resolver {
    /// Notes in `inquiry` whatever the defaults have against something that a script does.
    pub(crate) fn judge_hazard(&self, hazard: &Hazard, inquiry: &mut Inquiry<'_>) {
        let Some(defaults) = &self.defaults else { return };
        match hazard {
            Hazard::Shows { path, reach, sought } => self.judge_showing(AccessPath::new(path), reach, sought, inquiry),
            Hazard::ShowsLogin(words) => self.ask_about_command(&CREDENTIALS, words, inquiry),
            // Under another such name the copy is guarded as well.
            Hazard::Copies { to, .. } if is_secret_by_name(to) || defaults.is_login(to) => {}
            Hazard::Copies { from, .. } => {
                self.judge_showing(AccessPath::new(from), &Reach::Itself, &Sought::Everything, inquiry);
            }
            Hazard::Rewrites(path) => {
                let values = self.spellings(AccessPath::new(path));
                self.judge_loading(&values, Access::Write, &Reach::Itself, inquiry);
            }
        }
    }

    /// Notes in `inquiry` if the agent would be shown a line of a credential at `path`, or below it.
    pub(crate) fn judge_showing(&self, path: AccessPath, reach: &Reach, sought: &Sought, inquiry: &mut Inquiry<'_>) {
        let Some(defaults) = self.defaults.as_ref().filter(|_| *sought != Sought::Nothing) else { return };
        let values = self.spellings(path);
        let Some(real) = values.last() else { return };
        let subject = |reach: &Reach| Subject::of_path(Surface::Read, &values, Access::Read, reach);
        match reach {
            Reach::Names(_) => {}
            _ if self.would_show(defaults, &values, sought, inquiry.source) => {
                inquiry.findings.push(CREDENTIALS.asks(subject(&Reach::Itself)));
            }
            Reach::Files(filter) if defaults.is_worth_a_look(real, filter) => {
                inquiry.findings.extend(self.credential_below(
                    defaults,
                    subject(reach),
                    filter,
                    sought,
                    inquiry.source,
                ));
            }
            _ => {}
        }
    }

    fn would_show(&self, defaults: &Defaults, values: &[String], sought: &Sought, source: Source<'_>) -> bool {
        defaults.is_credential(values)
            && !self.has_rule_on(Surface::Read, values, source)
            && values.last().is_some_and(|real| has_line(real, sought))
    }

    /// The question about the first credential below the folder of `subject` that would be shown.
    fn credential_below(
        &self,
        defaults: &Defaults,
        subject: Subject,
        filter: &Filter,
        sought: &Sought,
        source: Source<'_>,
    ) -> Option<Finding> {
        let mut filter = filter.clone();
        filter.skip_folders.extend(OTHERS_FOLDERS.map(str::to_owned));
        let (folder, spellings) = (Path::new(subject.values.last()?), &subject.values[..]);
        let look = Look { folder, spellings, filter: &filter, takes: Takes::Files, entries_seen: &Arc::default() };
        if !spellings.iter().any(|spelling| defaults.may_hold_logins(spelling)) {
            let is_shown =
                |path: &PathBuf| self.would_show(defaults, &spellings_of(path, folder, spellings), sought, source);
            let suspects = Survey { look: &look, enters: &|_| true, is_suspect: &may_be_secret }.suspects();
            if suspects.is_some_and(|suspects| !suspects.iter().any(is_shown)) {
                return None;
            }
        }
        // It has a bound of its own.
        let look = Look { entries_seen: &Arc::default(), ..look };
        let wanted = Wanted::new(&filter);
        for (count, entry) in walk(&look, &[]).flatten().enumerate() {
            if count == MAX_ENTRIES {
                return Some(Finding { may_reach_denied: false, ..too_many(&subject, &filter) });
            }
            let mut values = spellings_of(entry.path(), folder, spellings);
            if is_folder(&entry) || !wanted.has(&entry, &values) {
                continue;
            }
            if entry.path_is_symlink() {
                if !filter.follows_links {
                    continue;
                }
                values.push(text(&follow_links(Path::new("/"), entry.path())));
            }
            if self.would_show(defaults, &values, sought, source) && look.may_hold_word(entry.path()) {
                let finding = CREDENTIALS.asks(Subject { reached: values.into_iter().next(), ..subject.clone() });
                return Some(Finding { advice: Some("To go on without it, leave that file out"), ..finding });
            }
        }
        None
    }
}
