//! JSON for Lua. A decoded object remembers its keys' order, so that changing one value in a file moves no other.

use mlua::{IntoLua, Lua, LuaString, Table, Value};
use serde_json::{Map, Value as Json};

/// As deep as the parser goes. A table that holds itself ends here too.
const MAX_DEPTH: usize = 127;

/// Each function returns its mistake second, for Lua to raise at the script's own line.
pub(super) fn install(lua: &Lua, own: &Table) -> mlua::Result<()> {
    // From each decoded object to its keys.
    let orders = lua.create_table()?;
    orders.set_metatable(Some(lua.create_table_from([("__mode", "k")])?))?;
    let known = orders.clone();
    let decode = move |lua: &Lua, text: LuaString| {
        let text = text.as_bytes();
        match serde_json::from_slice(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text)) {
            Ok(json) => Ok((to_lua(lua, json, &known)?, None)),
            Err(cause) => Ok((Value::Nil, Some(cause.to_string()))),
        }
    };
    let encode = move |_: &Lua, (value, is_pretty): (Value, bool)| {
        Ok(match to_json(value, &orders, 0) {
            Ok(json) => (Some(if is_pretty { format!("{json:#}") } else { json.to_string() }), None),
            Err(why) => (None, Some(why)),
        })
    };
    own.set("null", Value::NULL)?;
    own.set("decode", lua.create_function(decode)?)?;
    own.set("encode", lua.create_function(encode)?)
}

fn to_lua(lua: &Lua, json: Json, orders: &Table) -> mlua::Result<Value> {
    match json {
        Json::Null => Ok(Value::NULL),
        Json::Bool(truth) => truth.into_lua(lua),
        Json::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into_lua(lua), |it| it.into_lua(lua)),
        Json::String(text) => text.into_lua(lua),
        Json::Array(items) => {
            let list = lua.create_table()?;
            for item in items {
                list.raw_push(to_lua(lua, item, orders)?)?;
            }
            Ok(Value::Table(list))
        }
        Json::Object(fields) => {
            let object = lua.create_table()?;
            orders.raw_set(&object, lua.create_sequence_from(fields.keys().map(String::as_str))?)?;
            for (key, value) in fields {
                object.raw_set(key, to_lua(lua, value, orders)?)?;
            }
            Ok(Value::Table(object))
        }
    }
}

fn text(text: &LuaString) -> Result<String, String> {
    String::from_utf8(text.as_bytes().to_vec()).map_err(|_| "a string is not UTF-8".into())
}

fn to_json(value: Value, orders: &Table, depth: usize) -> Result<Json, String> {
    match value {
        Value::Nil => Ok(Json::Null),
        _ if value == Value::NULL => Ok(Json::Null),
        Value::Boolean(truth) => Ok(truth.into()),
        Value::Integer(number) => Ok(number.into()),
        Value::Number(number) if number.is_finite() => Ok(number.into()),
        Value::Number(_) => Err("a number is infinite, or not a number".into()),
        Value::String(string) => text(&string).map(Json::String),
        Value::Table(_) if depth == MAX_DEPTH => Err("the tables nest too deeply, or hold themselves".into()),
        Value::Table(table) => table_to_json(&table, orders, depth + 1),
        other => Err(format!("JSON cannot hold a {}", other.type_name())),
    }
}

fn table_to_json(table: &Table, orders: &Table, depth: usize) -> Result<Json, String> {
    let (mut items, mut fields) = (Vec::new(), std::collections::BTreeMap::new());
    let mixed = || "a table must be a list without gaps, or have only strings as keys".to_owned();
    for pair in table.pairs::<Value, Value>() {
        match pair.map_err(|cause| cause.to_string())? {
            (Value::Integer(index), item) => items.push((index, item)),
            (Value::String(key), value) => drop(fields.insert(text(&key)?, value)),
            _ => return Err(mixed()),
        }
    }
    let order: Option<Vec<String>> = orders.raw_get(table).map_err(|cause| cause.to_string())?;
    if fields.is_empty() && (order.is_none() || !items.is_empty()) {
        items.sort_by_key(|(index, _)| *index);
        let item = |(place, (index, item))| if place == index { to_json(item, orders, depth) } else { Err(mixed()) };
        return (1..).zip(items).map(item).collect();
    } else if !items.is_empty() {
        return Err(mixed());
    }
    let kept: Vec<_> = order.into_iter().flatten().filter_map(|key| fields.remove_entry(&key)).collect();
    let field = |(key, value)| Ok((key, to_json(value, orders, depth)?));
    kept.into_iter().chain(fields).map(field).collect::<Result<Map<_, _>, _>>().map(Json::Object)
}
