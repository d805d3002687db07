//! Lua 5.4 without `io`, `os`, `package` or `debug`. What a script has instead is built by the Lua files beside this.

mod calls;
mod json;

use mlua::chunk::ChunkMode;
use mlua::{Function, Lua, LuaOptions, LuaString, StdLib, Table};

use super::link::HostLink;
use crate::wire::{Fault, ScriptFailure, StartMessage, WorkerReport};

/// Each is given one table, which holds the host's functions and takes what the next ones need.
const PRELUDE: [&str; 3] = [include_str!("steady.lua"), include_str!("arms.lua"), include_str!("library.lua")];
/// Lua cuts a longer name in its messages.
const NAME_BYTES: usize = 56;
/// What Lua says at a limit of its own.
const LUA_LIMITS: [&str; 3] = ["stack overflow", "not enough memory", "resulting string too large"];

pub(super) fn run(link: &HostLink, start: &StartMessage) -> Result<u8, ScriptFailure> {
    match interpret(link, start) {
        Ok(None) => Ok(0),
        Ok(Some(failure)) => Err(failure),
        Err(mlua::Error::SyntaxError { message, .. }) => Err(ScriptFailure::Script(message)),
        Err(error) => Err(ScriptFailure::Script(error.to_string())),
    }
}

fn interpret(link: &HostLink, start: &StartMessage) -> mlua::Result<Option<ScriptFailure>> {
    let libraries = StdLib::COROUTINE | StdLib::TABLE | StdLib::STRING | StdLib::UTF8 | StdLib::MATH;
    // Closing the state would only free memory, in a process that is about to end.
    let lua = std::mem::ManuallyDrop::new(Lua::new_with(libraries, LuaOptions::default())?);
    let (own, printer) = (lua.create_table()?, link.clone());
    let emit = move |_: &Lua, text: LuaString| {
        printer.report(&WorkerReport::Stdout(text.as_bytes().to_vec().into()));
        Ok(())
    };
    own.set("emit", lua.create_function(emit)?)?;
    own.set("args", lua.create_table_from(start.args.clone())?)?;
    calls::install(&lua, &own, link)?;
    json::install(&lua, &own)?;
    for part in PRELUDE {
        lua.load(part).set_name("=[soulfs]").call::<()>(&own)?;
    }
    // The comment keeps the lines' numbers.
    let source = if start.source.starts_with("#!") { format!("--{}", start.source) } else { start.source.clone() };
    let name = format!("={}", &start.name[..start.name.floor_char_boundary(NAME_BYTES)]);
    let script = lua.load(source).set_name(name).set_mode(ChunkMode::Text).into_function()?;
    let (message, fault): (Option<LuaString>, Option<Table>) = own.get::<Function>("run")?.call(script)?;
    let Some(message) = message.map(|message| message.to_string_lossy()) else { return Ok(None) };
    Ok(Some(match fault {
        Some(fault) => {
            let text = |name: &str| fault.raw_get::<LuaString>(name).ok().map(|text| text.to_string_lossy());
            let texts = ["path", "cause"].into_iter().filter_map(|name| Some((name.to_owned(), text(name)?))).collect();
            let [code, hint] = ["code", "hint"].map(|name| text(name).unwrap_or_default());
            ScriptFailure::File(Fault { code, message, hint, texts, numbers: Vec::new() })
        }
        None if LUA_LIMITS.iter().any(|words| message.contains(words)) => ScriptFailure::Limit(message),
        None => ScriptFailure::Script(message),
    }))
}
