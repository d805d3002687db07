//! The current record and its fields.

use super::errors::{fatal, refuse};
use super::machine::Machine;
use super::separator::Separator;
use super::tree::{FS, OFS, RS};
use super::value::{AwkText, AwkValue};
use crate::stop::Result;

/// The most fields that an assignment may make.
const MAX_FIELDS: usize = 1 << 24;

#[derive(Default)]
pub(super) struct InputRecord {
    /// `$0`, unless `is_stale`.
    whole: AwkValue,
    /// Whether a field has changed since `whole` was made.
    is_stale: bool,
    /// `None` until the record is split.
    fields: Option<Vec<AwkValue>>,
    /// What `FS` was when the record was set.
    separator: Separator,
    /// What `FS` is now.
    next_separator: Separator,
}

impl InputRecord {
    pub(super) fn reset(&mut self, whole: AwkValue) {
        self.whole = whole;
        self.is_stale = false;
        self.fields = None;
        self.separator = self.next_separator.clone();
    }
}

impl Machine<'_> {
    /// Takes in a change of `FS`, `RS` or `IGNORECASE`.
    pub(super) fn choose_separators(&mut self) -> Result<()> {
        let between_records = self.special_text(RS)?;
        self.record.next_separator = match self.separator(self.special_text(FS)?)? {
            Separator::Byte(byte, _) if between_records.is_empty() => Separator::Byte(byte, b'\n'),
            separator => separator,
        };
        self.inputs.terminator = self.terminator(between_records)?;
        Ok(())
    }

    /// What a string means as a value of `FS`.
    pub(super) fn separator(&mut self, text: AwkText) -> Result<Separator> {
        Ok(match *text {
            [] => Separator::Nothing,
            [b' '] => Separator::Blanks,
            [byte @ ..0x80] => Separator::Byte(byte, byte),
            _ => Separator::Regex(self.regex_of(text)?),
        })
    }

    fn fields(&mut self) -> Result<&mut Vec<AwkValue>> {
        if self.record.fields.is_none() {
            self.record.fields = Some(self.record.separator.split(&self.text(&self.record.whole)?)?);
        }
        Ok(self.record.fields.get_or_insert_default())
    }

    pub(super) fn field_count(&mut self) -> Result<usize> {
        Ok(self.fields()?.len())
    }

    pub(super) fn field(&mut self, number: usize) -> Result<AwkValue> {
        if number > 0 {
            return Ok(self.fields()?.get(number - 1).cloned().unwrap_or_else(|| AwkValue::text("")));
        }
        if self.record.is_stale {
            let fields = self.record.fields.iter().flatten();
            let texts: Vec<AwkText> = fields.map(|field| self.text(field)).collect::<Result<_>>()?;
            self.record.whole = AwkValue::text(texts.join(&*self.special_text(OFS)?));
            self.record.is_stale = false;
        }
        Ok(self.record.whole.clone())
    }

    pub(super) fn set_field(&mut self, number: usize, value: AwkValue) -> Result<()> {
        if number == 0 {
            self.record.reset(value);
        } else {
            self.extend_fields(number)?;
            self.fields()?[number - 1] = value;
            self.record.is_stale = true;
        }
        Ok(())
    }

    /// Adds empty fields until there are `count`, and leaves `$0` as it is.
    pub(super) fn extend_fields(&mut self, count: usize) -> Result<()> {
        let fields = self.fields()?;
        if count > fields.len().max(MAX_FIELDS) {
            return Err(refuse(format!("a record of {count} fields")));
        } else if count > fields.len() {
            fields.resize(count, AwkValue::text(""));
        }
        Ok(())
    }

    pub(super) fn set_field_count(&mut self, count: f64) -> Result<()> {
        let count = usize::try_from(count as i64).map_err(|_| fatal("NF set to negative value"))?;
        self.extend_fields(count)?;
        self.fields()?.truncate(count);
        self.record.is_stale = true;
        Ok(())
    }
}
