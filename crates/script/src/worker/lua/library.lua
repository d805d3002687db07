-- What a script is given, what is taken away, and running it.

local own = ...
local call, concat, error, pack, pcall, rawget, tostring, type =
  own.call, table.concat, error, table.pack, pcall, rawget, tostring, type
local raw_load, raw_setmetatable = load, setmetatable

_G.dofile, _G.loadfile, _G.warn, _G.string.dump = nil, nil, nil, nil

-- Only text: Lua does not check bytecode.
function _G.load(chunk, name, _, ...)
  return raw_load(chunk, name, "t", ...)
end

-- A finaliser would run in the middle of whichever arm the collector happens to interrupt.
function _G.setmetatable(t, metatable)
  if type(metatable) == "table" and rawget(metatable, "__gc") ~= nil then
    error("a script cannot have __gc; use __close", 2)
  end
  return raw_setmetatable(t, metatable)
end

local function library(name, functions)
  local built = {}
  for word in functions:gmatch("%S+") do
    local full_name = name .. "." .. word
    built[word] = function(...)
      return (call(full_name, ...))
    end
  end
  return built
end

local BOTH = "read read_numbered write append str_replace delete glob exists"
_G.store = library("store", BOTH)
_G.fs = library("fs", BOTH .. " stat list grep mkdir move copy")
_G.args = own.args

function _G.print(...)
  local values = pack(...)
  for place = 1, values.n do
    values[place] = tostring(values[place])
  end
  own.write(concat(values, "\t", 1, values.n) .. "\n")
end

local function checked(name, value, mistake)
  if mistake then
    error(name .. ": " .. mistake)
  end
  return value
end

local function encode(value, options)
  return checked("json.encode", own.encode(value, options and options.pretty))
end

_G.json = { null = own.null, encode = encode }

function _G.json.decode(text)
  if type(text) ~= "string" then
    error("json.decode: the text must be a string, not " .. type(text), 2)
  end
  return checked("json.decode", own.decode(text))
end

local function in_words(value)
  local is_shown, words = pcall(tostring, value)
  if type(value) == "table" and not (is_shown and getmetatable(value)) then
    return own.encode(value) or "a table was raised as an error"
  end
  return words
end

-- Gives nothing, or a message and the file error behind it.
function own.run(script)
  local _, failure = own.attempt(function()
    local result = script()
    if result ~= nil then
      own.write((type(result) == "table" and encode(result) or tostring(result)) .. "\n")
    end
  end)
  if not failure then
    return
  end
  local value, arm = failure.value, failure.arm and " (in arm " .. failure.arm .. ")" or ""
  if own.is_fault(value) then
    return failure.place .. in_words(value.message) .. arm, value
  end
  return (type(value) == "string" and value or failure.place .. in_words(value)) .. arm
end
