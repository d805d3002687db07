//! The bytes of an archive. GNU's format is written; that, ustar and pax are read.

use std::ops::Range;
use std::time::Duration;

use bstr::{BString, ByteSlice};

use crate::bytes::{decimal, split_while};
use crate::stop::{Result, Stop, unsupported};

const BLOCK: usize = 512;
/// An archive is a whole number of these.
const RECORD: usize = 20 * BLOCK;

const NAME: Range<usize> = 0..100;
const MODE: Range<usize> = 100..108;
const USER: Range<usize> = 108..116;
const GROUP: Range<usize> = 116..124;
const SIZE: Range<usize> = 124..136;
const TIME: Range<usize> = 136..148;
const CHECKSUM: Range<usize> = 148..156;
const KIND: usize = 156;
const LINK: Range<usize> = 157..257;
const MAGIC: Range<usize> = 257..265;
const USER_NAME: Range<usize> = 265..297;
const GROUP_NAME: Range<usize> = 297..329;
const PREFIX: Range<usize> = 345..500;

pub(super) const FILE: u8 = b'0';
pub(super) const HARD_LINK: u8 = b'1';
pub(super) const SYMBOLIC_LINK: u8 = b'2';
pub(super) const FOLDER: u8 = b'5';
const LONG_NAME: u8 = b'L';
const LONG_LINK: u8 = b'K';
const PAX_NEXT: u8 = b'x';
const PAX_ALL: u8 = b'g';

/// One entry of an archive.
#[derive(Default)]
pub(super) struct Member<'a> {
    /// A folder's ends in a slash.
    pub(super) name: BString,
    pub(super) kind: u8,
    pub(super) mode: u32,
    pub(super) user: MemberOwner,
    pub(super) group: MemberOwner,
    /// Since 1970.
    pub(super) modified: Duration,
    /// What a link leads to.
    pub(super) link: BString,
    pub(super) data: &'a [u8],
}

#[derive(Clone, Default)]
pub(super) struct MemberOwner {
    pub(super) id: u64,
    /// Empty if it is not known.
    pub(super) name: BString,
}

/// Adds a member to an archive.
pub(super) fn push(archive: &mut Vec<u8>, member: &Member) {
    if member.name.len() > NAME.len() {
        let data = [member.name.as_bytes(), b"\0"].concat();
        let root = MemberOwner { id: 0, name: "root".into() };
        let carrier = Member {
            name: "././@LongLink".into(),
            kind: LONG_NAME,
            mode: 0o644,
            user: root.clone(),
            group: root,
            data: &data,
            ..Member::default()
        };
        push(archive, &carrier);
    }
    let mut header = [0; BLOCK];
    put_text(&mut header[NAME], &member.name);
    put_number(&mut header[MODE], member.mode.into());
    put_number(&mut header[USER], member.user.id);
    put_number(&mut header[GROUP], member.group.id);
    put_number(&mut header[SIZE], member.data.len() as u64);
    put_number(&mut header[TIME], member.modified.as_secs());
    header[KIND] = member.kind;
    put_text(&mut header[MAGIC], b"ustar  ");
    put_text(&mut header[USER_NAME], &member.user.name);
    put_text(&mut header[GROUP_NAME], &member.group.name);
    let sum = format!("{:06o}\0 ", checksum(&header));
    put_text(&mut header[CHECKSUM], sum.as_bytes());
    archive.extend(header);
    archive.extend_from_slice(member.data);
    archive.resize(archive.len().next_multiple_of(BLOCK), 0);
}

/// Adds the zeros that end an archive.
pub(super) fn finish(archive: &mut Vec<u8>) {
    archive.resize((archive.len() + 2 * BLOCK).next_multiple_of(RECORD), 0);
}

fn put_text(field: &mut [u8], text: &[u8]) {
    let length = text.len().min(field.len());
    field[..length].copy_from_slice(&text[..length]);
}

/// In octal if that fits, and else in binary after a marker.
fn put_number(field: &mut [u8], number: u64) {
    let width = field.len() - 1;
    let octal = format!("{number:0width$o}");
    if octal.len() == width {
        put_text(field, octal.as_bytes());
    } else {
        field.copy_from_slice(&u128::from(number).to_be_bytes()[16 - field.len()..]);
        field[0] = 0x80;
    }
}

fn checksum(header: &[u8]) -> u64 {
    let value = |(index, byte): (usize, &u8)| u64::from(if CHECKSUM.contains(&index) { b' ' } else { *byte });
    header.iter().enumerate().map(value).sum()
}

fn text(field: &[u8]) -> &[u8] {
    split_while(field, |byte| byte != 0).0
}

fn number(field: &[u8]) -> Option<u64> {
    if let [0x80, binary @ ..] = field {
        return binary.iter().try_fold(0_u64, |sum, byte| Some(sum.checked_mul(256)? + u64::from(*byte)));
    }
    match text(field).trim_ascii() {
        b"" => Some(0),
        digits => u64::from_str_radix(digits.to_str().ok()?, 8).ok(),
    }
}

fn damaged() -> Stop {
    unsupported("`tar` on an archive that is damaged, or is neither plain nor compressed by gzip")
}

/// The members of an archive.
pub(super) fn parse(archive: &[u8]) -> Result<Vec<Member<'_>>> {
    if archive.is_empty() || !archive.len().is_multiple_of(BLOCK) {
        return Err(damaged());
    }
    let is_zero = |bytes: &[u8]| bytes.iter().all(|byte| *byte == 0);
    let mut members = Vec::new();
    // What earlier headers have said of the next member, under the keywords of pax.
    let mut facts: Vec<(&[u8], &[u8])> = Vec::new();
    let mut rest = archive;
    while let Some((header, after)) = rest.split_at_checked(BLOCK) {
        if is_zero(header) {
            return if after.get(..BLOCK).is_some_and(is_zero) { Ok(members) } else { Err(damaged()) };
        }
        let mut member = parse_member(header, after).ok_or_else(damaged)?;
        rest = &after[member.data.len().next_multiple_of(BLOCK)..];
        match member.kind {
            LONG_NAME => facts.push((b"path", text(member.data))),
            LONG_LINK => facts.push((b"linkpath", text(member.data))),
            PAX_NEXT => facts.extend(records(member.data).ok_or_else(damaged)?),
            PAX_ALL if records(member.data).is_some_and(|all| all.iter().all(|(key, _)| key == b"comment")) => {}
            FILE | FOLDER | HARD_LINK | SYMBOLIC_LINK => {
                for (key, value) in facts.drain(..) {
                    let unknown = || unsupported(format!("`tar` on an archive with the field `{:.80}`", key.as_bstr()));
                    member.learn(key, value).ok_or_else(unknown)?;
                }
                // Old archives mark a folder only by its slash.
                if member.kind == FILE && member.name.ends_with(b"/") {
                    member.kind = FOLDER;
                }
                if member.name.is_empty() || (member.kind != FILE && !member.data.is_empty()) {
                    return Err(damaged());
                }
                members.push(member);
            }
            _ => return Err(unsupported(format!("`tar` on the member {}, which is no plain file", member.name))),
        }
    }
    Ok(members)
}

fn parse_member<'a>(header: &[u8], after: &'a [u8]) -> Option<Member<'a>> {
    if number(&header[CHECKSUM])? != checksum(header) {
        return None;
    }
    let name = match text(&header[PREFIX]) {
        prefix @ [_, ..] if header[MAGIC].starts_with(b"ustar\0") => [prefix, b"/", text(&header[NAME])].concat(),
        _ => text(&header[NAME]).to_vec(),
    };
    Some(Member {
        name: name.into(),
        kind: if header[KIND] == 0 { FILE } else { header[KIND] },
        mode: (number(&header[MODE])? & 0o7777) as u32,
        user: MemberOwner { id: number(&header[USER])?, name: text(&header[USER_NAME]).into() },
        group: MemberOwner { id: number(&header[GROUP])?, name: text(&header[GROUP_NAME]).into() },
        modified: Duration::from_secs(number(&header[TIME])?),
        link: text(&header[LINK]).into(),
        data: after.get(..usize::try_from(number(&header[SIZE])?).ok()?)?,
    })
}

/// The keywords and values of a pax header, which holds lines such as `12 path=abc`.
fn records(mut data: &[u8]) -> Option<Vec<(&[u8], &[u8])>> {
    let mut records = Vec::new();
    while !data.is_empty() {
        let (length, _) = data.split_once_str(" ")?;
        let (record, rest) = data.split_at_checked(decimal(length)?)?;
        records.push(record.get(length.len() + 1..)?.strip_suffix(b"\n")?.split_once_str("=")?);
        data = rest;
    }
    Some(records)
}

impl Member<'_> {
    /// Takes in one record of a pax header. `None` if it is not understood.
    fn learn(&mut self, key: &[u8], value: &[u8]) -> Option<()> {
        match key {
            b"path" => self.name = text(value).into(),
            b"linkpath" => self.link = text(value).into(),
            b"uname" => self.user.name = value.into(),
            b"gname" => self.group.name = value.into(),
            b"uid" => self.user.id = decimal(value)? as u64,
            b"gid" => self.group.id = decimal(value)? as u64,
            b"mtime" => {
                let (seconds, fraction) = value.split_once_str(".").unwrap_or((value, b""));
                let nanoseconds = decimal(&[fraction, b"000000000"].concat()[..9])?;
                self.modified = Duration::new(decimal(seconds)? as u64, nanoseconds as u32);
            }
            b"size" if decimal(value) == Some(self.data.len()) => {}
            b"atime" | b"ctime" | b"comment" => {}
            // GNU's `tar` passes over extended attributes unless it is asked for them.
            _ if key.starts_with(b"SCHILY.xattr.") => {}
            _ => return None,
        }
        Some(())
    }
}
