//! From the arguments of `store.*` and `fs.*` to calls, and from replies to Lua's values.

use std::time::SystemTime;

use mlua::{AnyUserData, IntoLua, Lua, MultiValue, Table, Value};
use serde_bytes::ByteBuf;

use crate::wire::{EntryKind, Fault, FileAction, HostAnswer, LineSpan, LuaCall, LuaEntry, StoreAction};
use crate::worker::link::HostLink;

pub(super) fn install(lua: &Lua, own: &Table, link: &HostLink) -> mlua::Result<()> {
    // A mistake is returned, for Lua to raise at the script's own line.
    let prepare = |lua: &Lua, (name, values): (String, MultiValue)| match call(&name, &mut Arguments(values)) {
        Ok(call) => Ok((Some(lua.create_any_userdata(call)?), None)),
        Err(why) => Ok((None, Some(format!("{name}: {why}")))),
    };
    let link = link.clone();
    let exchange = move |lua: &Lua, (arms, calls): (Vec<usize>, Table)| {
        let calls = calls.sequence_values::<AnyUserData>().map(|call| call?.take::<LuaCall>());
        let calls = arms.into_iter().zip(calls).map(|(arm, call)| Ok((arm, call?))).collect::<mlua::Result<_>>()?;
        let (answers, faults) = (lua.create_table()?, lua.create_table()?);
        for (index, reply) in (1..).zip(link.exchange(calls)) {
            match reply {
                Ok(answer) => answers.raw_set(index, answer)?,
                Err(fault) => faults.raw_set(index, fault)?,
            }
        }
        Ok((answers, faults))
    };
    own.set("prepare", lua.create_function(prepare)?)?;
    own.set("exchange", lua.create_function(exchange)?)
}

fn call(name: &str, given: &mut Arguments) -> Result<LuaCall, String> {
    let Some((library, function)) = name.split_once('.') else {
        return Ok(given.number("count")?.map_or(LuaCall::Join, LuaCall::Fork));
    };
    let path = given.text(if function == "glob" { "pattern" } else { "path" })?;
    if library == "store" {
        let action = match function {
            "read" => StoreAction::Read(given.lines()?),
            "read_numbered" => StoreAction::ReadNumbered(given.lines()?),
            "write" => StoreAction::Write(given.bytes("text")?),
            "append" => StoreAction::Append(given.bytes("text")?),
            "str_replace" => StoreAction::Replace { old: given.text("old text")?, new: given.text("new text")? },
            "delete" => StoreAction::Delete,
            "glob" => StoreAction::Glob,
            "exists" => StoreAction::Exists,
            _ => return Err("there is no such function".into()),
        };
        return Ok(LuaCall::Store(path, action));
    }
    let action = match function {
        "read" => FileAction::Read(given.lines()?),
        "read_numbered" => FileAction::ReadNumbered(given.lines()?),
        "write" => FileAction::Write(given.bytes("text")?),
        "append" => String::from_utf8(given.bytes("text")?.into_vec())
            .map_or_else(|other| FileAction::Append(other.into_bytes().into()), FileAction::AppendText),
        "str_replace" => FileAction::Replace { old: given.text("old text")?, new: given.text("new text")? },
        "delete" => given.options(["recursive"]).map(|[recursive]| FileAction::Remove { recursive })?,
        "exists" => FileAction::Exists,
        "stat" => FileAction::Stat,
        "list" => FileAction::List,
        "glob" => FileAction::Glob,
        "grep" => {
            let pattern = given.text("pattern")?;
            let [literal, ignore_case] = given.options(["literal", "ignore_case"])?;
            FileAction::Grep { pattern, literal, ignore_case }
        }
        "mkdir" => FileAction::Mkdir,
        "move" => FileAction::Move { to: given.text("destination")?, replace: given.options(["replace"])?[0] },
        "copy" => FileAction::Copy { to: given.text("destination")? },
        _ => return Err("there is no such function".into()),
    };
    Ok(LuaCall::Fs(path, action))
}

/// Any that are left over are ignored, as Lua's own functions do: `gsub` gives a count after its text.
struct Arguments(MultiValue);

impl Arguments {
    fn next(&mut self) -> Value {
        self.0.pop_front().unwrap_or_default()
    }

    fn bytes(&mut self, what: &str) -> Result<ByteBuf, String> {
        match self.next() {
            Value::String(text) => Ok(text.as_bytes().to_vec().into()),
            Value::Integer(number) => Ok(number.to_string().into_bytes().into()),
            other => Err(format!("the {what} must be a string, not {}", other.type_name())),
        }
    }

    fn text(&mut self, what: &str) -> Result<String, String> {
        String::from_utf8(self.bytes(what)?.into_vec()).map_err(|_| format!("the {what} is not UTF-8"))
    }

    /// A negative one counts as 0, which no range may start at.
    fn number(&mut self, what: &str) -> Result<Option<usize>, String> {
        match self.next() {
            Value::Nil => Ok(None),
            Value::Integer(number) => Ok(Some(number.max(0) as usize)),
            Value::Number(number) if number.trunc() == number => Ok(Some(number as usize)),
            other => Err(format!("the {what} must be a whole number, not {}", other.type_name())),
        }
    }

    fn lines(&mut self) -> Result<LineSpan, String> {
        Ok((self.number("first line")?, self.number("last line")?))
    }

    fn options<const N: usize>(&mut self, names: [&str; N]) -> Result<[bool; N], String> {
        let (mut set, wrong) = ([false; N], || format!("the options are {{ {} = true }}", names.join(" = true, ")));
        match self.next() {
            Value::Nil => {}
            Value::Table(options) => {
                for option in options.pairs::<String, Value>() {
                    let Ok((name, Value::Boolean(is_set))) = option else { return Err(wrong()) };
                    set[names.iter().position(|known| *known == name).ok_or_else(wrong)?] = is_set;
                }
            }
            _ => return Err(wrong()),
        }
        Ok(set)
    }
}

impl IntoLua for HostAnswer {
    fn into_lua(self, lua: &Lua) -> mlua::Result<Value> {
        match self {
            Self::Done => Ok(Value::Nil),
            Self::Arm(number) => number.into_lua(lua),
            Self::Truth(truth) => truth.into_lua(lua),
            Self::Bytes(bytes) => lua.create_string(bytes).map(Value::String),
            Self::Paths(paths) => paths.into_lua(lua),
            Self::Entry(entry) => entry.into_lua(lua),
            Self::Entries(entries) => entries.into_lua(lua),
            Self::Matches(matches) => {
                let table = |(path, line, text)| {
                    let table = lua.create_table_from([("path", path), ("text", text)])?;
                    table.raw_set("line", line).map(|()| table)
                };
                matches.into_iter().map(table).collect::<mlua::Result<Vec<_>>>()?.into_lua(lua)
            }
        }
    }
}

impl IntoLua for LuaEntry {
    fn into_lua(self, lua: &Lua) -> mlua::Result<Value> {
        let kind = match self.kind {
            EntryKind::File => "file",
            EntryKind::Directory => "directory",
            EntryKind::Link => "link",
            EntryKind::Special => "special",
        };
        let table = lua.create_table_from([("name", &*self.name), ("kind", kind)])?;
        table.raw_set("size", self.size)?;
        let modified = self.modified.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        table.raw_set("modified", modified.map(|since| since.as_secs()))?;
        Ok(Value::Table(table))
    }
}

impl IntoLua for Fault {
    fn into_lua(self, lua: &Lua) -> mlua::Result<Value> {
        let table = lua.create_table_from(self.texts)?;
        for (name, number) in self.numbers {
            table.raw_set(name, number)?;
        }
        for (name, text) in [("code", self.code), ("message", self.message), ("hint", self.hint)] {
            table.raw_set(name, text)?;
        }
        Ok(Value::Table(table))
    }
}
