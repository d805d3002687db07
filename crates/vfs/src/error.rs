//! The one error type: a stable code for programs, a message and a next step for people.

use std::borrow::Cow;
use std::{fmt, io};

/// The result of any soulfs operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! error_codes {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// What kind of failure an [`Error`] is. The names are the same on every surface.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorCode {
            $($(#[$doc])* $variant,)*
        }

        impl ErrorCode {
            /// The stable snake-case name, such as `note_not_found`.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The code with this name.
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

error_codes! {
    /// A note id or vault name breaks a naming rule; the `cause` detail says which.
    InvalidNoteId = "invalid_note_id",
    /// The vault holds no note with this exact id.
    NoteNotFound = "note_not_found",
    /// There is no such vault, or no such soul.
    VaultNotFound = "vault_not_found",
    /// A batch is malformed.
    InvalidBatch = "invalid_batch",
    /// The note is not at the revision that the write expected.
    RevisionConflict = "revision_conflict",
    /// The request id has already finished with other content.
    RequestReused = "request_reused",
    /// The write would remove a soul's identity note.
    IdentityProtected = "identity_protected",
    /// A note that says what loads cannot be understood.
    InvalidIdentity = "invalid_identity",
    /// The soul has no preset of this name.
    UnknownPreset = "unknown_preset",
    /// The identity no longer has the digest that was asked for.
    BundleChanged = "bundle_changed",
    /// The store lacks a capability that the call needs.
    UnsupportedCapability = "unsupported_capability",
    /// The store cannot give a trustworthy answer.
    BackendUnavailable = "backend_unavailable",
    /// The process cannot write here.
    ReadOnly = "read_only",
    /// The credentials were refused.
    Unauthorized = "unauthorized",
    /// A configuration file or setting cannot be used.
    InvalidConfig = "invalid_config",
    /// The input is past a size limit.
    TooLarge = "too_large",
    /// The bytes are neither UTF-8 nor UTF-16 with a byte order mark.
    NotText = "not_text",
    /// A path breaks a naming rule.
    InvalidPath = "invalid_path",
    /// A glob or regular expression is malformed.
    InvalidPattern = "invalid_pattern",
    /// A line range, time or event cursor cannot be used.
    InvalidRange = "invalid_range",
    /// An edit of a section or a key cannot be made without harm to the rest of the note.
    InvalidEdit = "invalid_edit",
    /// The text to replace, or the name of a section or a key, is empty.
    InvalidAnchor = "invalid_anchor",
    /// The text to replace, the section or the key does not occur.
    AnchorNotFound = "anchor_not_found",
    /// The text to replace, the section or the key occurs more than once.
    AnchorAmbiguous = "anchor_ambiguous",
    /// A file, revision, request or held change does not exist.
    NotFound = "not_found",
    /// Something already has this name.
    AlreadyExists = "already_exists",
    /// A folder was needed and something else is there.
    NotADirectory = "not_a_directory",
    /// A file was needed and a folder is there.
    IsADirectory = "is_a_directory",
    /// The folder still holds something.
    DirectoryNotEmpty = "directory_not_empty",
    /// The backend does not offer this operation.
    Unsupported = "unsupported",
    /// The policy refuses the operation.
    Denied = "denied",
    /// An agent's write would add a credential to a note.
    SecretFound = "secret_found",
    /// A person must approve the operation first.
    ApprovalNeeded = "approval_needed",
    /// The file changed since the caller last saw it.
    StaleWrite = "stale_write",
    /// Two concurrent callers touched the same region.
    ClaimConflict = "claim_conflict",
    /// Two changes touch the same lines.
    MergeConflict = "merge_conflict",
    /// A script failed.
    ScriptError = "script_error",
    /// The work is past a limit other than size.
    LimitExceeded = "limit_exceeded",
    /// Another process held a lock for longer than the call waits.
    Busy = "busy",
    /// The write may or may not have happened; retry it with the same request id.
    OutcomeUnknown = "outcome_unknown",
    /// The operating system refused or failed.
    IoError = "io_error",
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// A machine-readable fact attached to an [`Error`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Detail {
    /// Known to be absent.
    Null,
    /// A count, size or position.
    Number(u64),
    /// A name or other text.
    Text(String),
    /// Several facts of one kind.
    List(Vec<Detail>),
}

impl From<u64> for Detail {
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

impl From<usize> for Detail {
    fn from(number: usize) -> Self {
        Self::Number(number as u64)
    }
}

impl From<String> for Detail {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Detail {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl<T: Into<Detail>> From<Option<T>> for Detail {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Detail>> From<Vec<T>> for Detail {
    fn from(values: Vec<T>) -> Self {
        Self::List(values.into_iter().map(Into::into).collect())
    }
}

/// A named failure. Every one says what happened and what to do next.
#[derive(Clone, Debug)]
pub struct Error(Box<Parts>);

#[derive(Clone, Debug)]
struct Parts {
    code: ErrorCode,
    message: String,
    hint: String,
    details: Vec<(Cow<'static, str>, Detail)>,
}

impl Error {
    /// An error with a `message` that says what happened and a `hint` that gives the next step.
    pub fn new(code: ErrorCode, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self(Box::new(Parts { code, message: message.into(), hint: hint.into(), details: Vec::new() }))
    }

    /// Names an operating system failure. `action` completes "cannot ...".
    pub fn io(action: impl fmt::Display, cause: &io::Error) -> Self {
        use io::ErrorKind as Kind;
        /// `EMFILE`, which has no kind.
        const TOO_MANY_OPEN_FILES: i32 = 24;
        let (code, hint) = match cause.kind() {
            Kind::NotFound => (ErrorCode::NotFound, "check the name"),
            Kind::NotADirectory => (ErrorCode::NotADirectory, "give a folder, or move the file that is in the way"),
            Kind::IsADirectory => (ErrorCode::IsADirectory, "give a file, or move the folder that is in the way"),
            Kind::ReadOnlyFilesystem => (ErrorCode::ReadOnly, "run the command outside the sandbox or read-only mount"),
            Kind::StorageFull | Kind::QuotaExceeded => (ErrorCode::IoError, "free some disk space and try again"),
            Kind::PermissionDenied => (ErrorCode::IoError, "check the owner and the permissions"),
            _ if cause.raw_os_error() == Some(TOO_MANY_OPEN_FILES) => {
                (ErrorCode::IoError, "raise the limit on open files with `ulimit -n`, and try again")
            }
            _ => (ErrorCode::IoError, "check the disk and try again"),
        };
        Self::new(code, format!("cannot {action}: {cause}"), hint)
    }

    /// Attaches a fact for programs, replacing an earlier one of the same name.
    #[must_use]
    pub fn with(mut self, name: impl Into<Cow<'static, str>>, value: impl Into<Detail>) -> Self {
        let name = name.into();
        self.0.details.retain(|(existing, _)| *existing != name);
        self.0.details.push((name, value.into()));
        self
    }

    /// Puts the thing that the error is about in front of its message.
    #[must_use]
    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        self.0.message = format!("{subject}: {}", self.0.message);
        self
    }

    /// What kind of failure this is.
    pub fn code(&self) -> ErrorCode {
        self.0.code
    }

    /// What happened.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to do next.
    pub fn hint(&self) -> &str {
        &self.0.hint
    }

    /// The attached fact of this name.
    pub fn detail(&self, name: &str) -> Option<&Detail> {
        self.details().find_map(|(key, value)| (key == name).then_some(value))
    }

    /// Every attached fact, in the order attached.
    pub fn details(&self) -> impl Iterator<Item = (&str, &Detail)> {
        self.0.details.iter().map(|(name, value)| (&**name, value))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.0.code, self.0.message)
    }
}

impl std::error::Error for Error {}
