//! A setting in a JSON file that has our value while the harness is connected, and the user's own again afterwards.

use serde_json::json;
use soulfs_vfs::Result;

use super::connection::Connection;
use super::entry::ConfigEntry;
use super::json;

pub(crate) struct Switch {
    /// Where it is, as a JSON pointer.
    pub(crate) pointer: &'static str,
    pub(crate) value: &'static str,
}

impl Switch {
    fn is_set(&self, text: &str) -> Result<bool> {
        Ok(json::value(text)?.pointer(self.pointer).is_some_and(|value| value == self.value))
    }
}

impl ConfigEntry for Switch {
    /// The user may have set it too, so it is no sign of a connection.
    fn find(&self, _: &str) -> Result<Option<Connection>> {
        Ok(None)
    }

    fn install(&self, _: &Connection, text: &mut String, _: &str) -> Result<()> {
        if self.is_set(text)? { Ok(()) } else { json::set(text, self.pointer, &json!(self.value)) }
    }

    fn remove(&self, text: &mut String, original: &str) -> Result<()> {
        match json::value(original).unwrap_or_default().pointer(self.pointer) {
            _ if !self.is_set(text)? => Ok(()),
            Some(own) if own == self.value => Ok(()),
            Some(own) => json::set(text, self.pointer, own),
            None => json::remove(text, self.pointer, original),
        }
    }
}
