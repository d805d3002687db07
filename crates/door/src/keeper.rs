//! The operations that reach all of a home: redacting, and altering a vault.

use soulfs_home::redactions;
use soulfs_memory::{keep_erased, own_files_holding, own_files_of};
use soulfs_operations::{AlterationBody, Altered, Keeper, RedactBody, Redaction};
use soulfs_vault::replica::{RedactionNotice, RedactionTarget};
use soulfs_vault::{Erasure, Request};
use soulfs_vfs::Result;

use crate::Door;

impl Keeper for Door {
    fn redact(&self, request: &Request, body: &RedactBody) -> Result<Redaction> {
        self.erase(request, body, None)
    }

    fn redactions(&self) -> Result<Vec<RedactionNotice>> {
        redactions::read(self.dir(), &self.generation()?.store)
    }

    fn repeat_redaction(&self, request: &Request, notice: &RedactionNotice) -> Result<()> {
        if let Some(target) = notice.target_in(self.vault())? {
            let body = match target {
                RedactionTarget::Text(text) => RedactBody { text: Some(text), ..RedactBody::default() },
                RedactionTarget::Note(id) => RedactBody { id: Some(id), ..RedactBody::default() },
            };
            self.erase(request, &body, Some(notice))?;
        }
        redactions::add(self.dir(), &self.generation()?.store, notice)
    }

    fn alter_vault(&self, request: &Request, body: &AlterationBody) -> Result<Altered> {
        soulfs_upkeep::alter_vault(self, request, body)
    }
}

impl Door {
    fn erase(&self, request: &Request, body: &RedactBody, notice: Option<&RedactionNotice>) -> Result<Redaction> {
        let erasure = body.text.as_deref().map(Erasure::of_text).transpose()?;
        let mut redaction = soulfs_upkeep::redact(self, request, body, notice)?;
        let own_files = match (&erasure, &body.id) {
            (Some(erasure), _) => own_files_holding(self.dir(), erasure)?,
            (None, Some(id)) => own_files_of(self.dir(), id)?,
            (None, None) => Vec::new(),
        };
        if let Some(erasure) = erasure.filter(|_| !body.dry_run) {
            keep_erased(self.dir(), &erasure)?;
        }
        for file in own_files {
            let why = "a harness's own file, so change it yourself";
            redaction.unreached.push(format!("{}: {why}", file.display()));
        }
        Ok(redaction)
    }
}
