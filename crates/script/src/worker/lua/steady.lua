-- Replaces the parts of Lua that differ from run to run: the order of keys, addresses, the random seed, and the pivots
-- of a sort, which come from the clock.

local own = ...
local error, rawget, select, setmetatable, type = error, rawget, select, setmetatable, type
local raw_next, raw_pairs, raw_tostring, raw_sort = next, pairs, tostring, table.sort
local format, move, pack, unpack, seed = string.format, table.move, table.pack, table.unpack, math.randomseed

local IS_OBJECT = { table = true, ["function"] = true, thread = true, userdata = true }

-- Objects are numbered as they are first shown or ordered.
local numbers, last_number = setmetatable({ [false] = -1, [true] = 0 }, { __mode = "k" }), 0

local function number_of(object)
  if not numbers[object] then
    last_number = last_number + 1
    numbers[object] = last_number
  end
  return numbers[object]
end

local function by_number(a, b)
  return number_of(a) < number_of(b)
end

-- Numbers, then strings, then the rest. `gone` is a key that is wanted although it has just been removed.
local function sorted_keys(t, gone)
  local counted, named, rest = {}, {}, {}
  local function add(key)
    local kind = type(key)
    local list = kind == "number" and counted or kind == "string" and named or rest
    list[#list + 1] = key
  end
  for key in raw_next, t do
    add(key)
  end
  if gone ~= nil and rawget(t, gone) == nil then
    add(gone)
  end
  raw_sort(counted)
  raw_sort(named)
  raw_sort(rest, by_number)
  move(named, 1, #named, #counted + 1, counted)
  return move(rest, 1, #rest, #counted + 1, counted)
end

function _G.pairs(t)
  local step, state, first = raw_pairs(t)
  if step ~= raw_next or type(state) ~= "table" then
    return step, state, first
  end
  local keys, place = sorted_keys(state), 0
  return function()
    while place < #keys do
      place = place + 1
      local value = rawget(state, keys[place])
      if value ~= nil then
        return keys[place], value
      end
    end
  end, state, nil
end

local function first_key(t)
  local number, name
  for key in raw_next, t do
    local kind = type(key)
    if kind == "number" and (not number or key < number) then
      number = key
    elseif kind == "string" and (not name or key < name) then
      name = key
    end
  end
  return number or name or sorted_keys(t)[1]
end

-- For each table that `next` is going through, the key after each key.
local followers, END = setmetatable({}, { __mode = "k" }), {}

function _G.next(t, key)
  if raw_next(t) == nil then
    return nil
  elseif key == nil then
    followers[t], key = nil, first_key(t)
    return key, rawget(t, key)
  end
  local after = followers[t]
  if not after or after[key] == nil then
    local keys = sorted_keys(t, key)
    keys[#keys + 1], after = END, {}
    for place = 1, #keys - 1 do
      after[keys[place]] = keys[place + 1]
    end
    followers[t] = after
  end
  repeat
    key = after[key]
    if key == END then
      return nil
    end
  until rawget(t, key) ~= nil
  return key, rawget(t, key)
end

local function show(...)
  local value, text = ..., raw_tostring(...)
  if value == own.null then
    return "null"
  elseif IS_OBJECT[type(value)] then
    return (text:gsub(format("%p", value) .. "$", function()
      return format("0x%08x", number_of(value))
    end))
  end
  return text
end
_G.tostring = show

function _G.string.format(pattern, ...)
  local values = pack(...)
  for place = 1, values.n do
    if IS_OBJECT[type(values[place])] then
      values[place] = show(values[place])
    end
  end
  return format(pattern, unpack(values, 1, values.n))
end

local function less(a, b)
  return a < b
end

-- A merge sort, so equal items keep their order.
function _G.table.sort(list, before)
  if type(list) ~= "table" then
    error("bad argument #1 to 'sort' (table expected, got " .. type(list) .. ")")
  end
  before = before or less
  local count, width = #list, 1
  local from, to = move(list, 1, count, 1, {}), {}
  while width < count do
    for start = 1, count, 2 * width do
      local middle = start + width
      local left, right, stop = start, middle, middle + width > count and count or middle + width - 1
      for place = start, stop do
        if left < middle and (right > stop or not before(from[right], from[left])) then
          to[place], left = from[left], left + 1
        else
          to[place], right = from[right], right + 1
        end
      end
    end
    from, to, width = to, from, 2 * width
  end
  move(from, 1, count, 1, list)
end

function _G.math.randomseed(...)
  if select("#", ...) == 0 then
    return seed(0)
  end
  return seed(...)
end
seed(0)

own.raw_next = raw_next
