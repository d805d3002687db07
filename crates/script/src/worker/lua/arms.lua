-- `fanout`, and how a call reaches the host.
--
-- Arms are coroutines that take turns in rounds. Each runs until its next file operation, in item order; the host then
-- answers them all at once. So their I/O overlaps, and yet they interleave in the same way on every run.

local own = ...
local error, pcall, rawequal, setmetatable, type, xpcall = error, pcall, rawequal, setmetatable, type, xpcall
local create, resume, yield = coroutine.create, coroutine.resume, coroutine.yield
local isyieldable, running, status = coroutine.isyieldable, coroutine.running, coroutine.status
local concat, math_type, tostring = table.concat, math.type, tostring
local emit, exchange, prepare, raw_next = own.emit, own.exchange, own.prepare, own.raw_next

local OWN_LINE = "^%[soulfs%]:%d+: "

local Fault = {}

function Fault.__tostring(fault)
  return tostring(fault.code) .. ": " .. tostring(fault.message)
end

function Fault.__concat(a, b)
  return tostring(a) .. tostring(b)
end

-- The script itself is arm 0, which has no coroutine and prints at once.
local current = { id = 0 }

-- Inside the script's own coroutine, or a callback from C, an arm cannot give way. It then has a round to itself.
local function can_give_way()
  return current.thread == running() and isyieldable()
end

local function give_way(arm)
  yield()
  if current ~= arm then
    error("only its fanout may resume an arm")
  end
end

function own.call(...)
  local arm, call, mistake = current, prepare(...)
  local answer, fault
  if not call then
    error(mistake, 3)
  elseif can_give_way() then
    arm.call = call
    give_way(arm)
    answer, fault, arm.answer, arm.fault = arm.answer, arm.fault, nil, nil
  else
    local answers, faults = exchange({ arm.id }, { call })
    answer, fault = answers[1], faults[1]
  end
  if fault then
    error(setmetatable(fault, Fault))
  end
  return answer
end

-- An arm's output waits for the join, so that it comes in item order.
function own.write(text)
  local output = current.output
  if output then
    output[#output + 1] = text
  elseif text ~= "" then
    emit(text)
  end
end

-- The failure that a fanout has raised again, which keeps the place where it first happened.
local passed_on

local function locate(value)
  if passed_on and rawequal(passed_on.value, value) then
    return passed_on
  end
  local place = ""
  for level = 3, 12 do
    local _, here = pcall(error, "", level)
    if here ~= "" and not here:find(OWN_LINE) then
      place = here
      break
    end
  end
  if type(value) == "string" then
    value = value:gsub(OWN_LINE, { [value:match(OWN_LINE) or ""] = place })
  end
  return { value = value, place = place, arm = current.name }
end

-- Gives what `work` returns, or nothing and how it failed.
function own.attempt(work, ...)
  local is_done, result = xpcall(work, locate, ...)
  if is_done then
    return result
  end
  -- With no stack left even for `locate`, Lua gives its own words.
  return nil, type(result) == "table" and result or { value = "stack overflow", place = "" }
end

function own.is_fault(value)
  return type(value) == "table" and getmetatable(value) == Fault
end

-- Runs these arms, and the arms of their own fanouts, to their ends.
local function drive(arms)
  local driver, waiting = current, {}

  local function step(arm)
    current = arm
    resume(arm.thread)
    local children, parent = arm.children, arm.parent
    if arm.call then
      waiting[#waiting + 1] = arm
    elseif children then
      arm.children = nil
      for index = 1, #children do
        step(children[index])
      end
    else
      if status(arm.thread) ~= "dead" or not arm.has_ended then
        arm.failure = { value = "an arm yielded or was closed outside fanout", place = "", arm = arm.name }
      end
      arm.thread, parent.unfinished = nil, parent.unfinished - 1
      if parent.unfinished == 0 and parent ~= driver then
        step(parent)
      end
    end
  end

  for index = 1, #arms do
    step(arms[index])
  end
  while #waiting > 0 do
    local round, ids, calls = waiting, {}, {}
    for index = 1, #round do
      local arm = round[index]
      ids[index], calls[index], arm.call = arm.id, arm.call, nil
    end
    waiting = {}
    local answers, faults = exchange(ids, calls)
    for index = 1, #round do
      round[index].answer, round[index].fault = answers[index], faults[index]
      step(round[index])
    end
  end
  current = driver
end

-- Keys beside a list's items would silently get no arm.
local function is_list(items)
  for key in raw_next, items do
    if math_type(key) ~= "integer" or key < 1 or key > #items then
      return false
    end
  end
  return true
end

function _G.fanout(items, work)
  if type(items) ~= "table" or type(work) ~= "function" or not is_list(items) then
    error("fanout takes a list and a function(item, index)", 2)
  end
  local parent, count, arms, results = current, #items, {}, {}
  if count == 0 then
    return results
  end
  local first = own.call("fork", count)
  for index = 1, count do
    local name, item = parent.name and parent.name .. "." .. index or tostring(index), items[index]
    local arm = { id = first + index - 1, name = name, parent = parent, output = {} }
    arm.thread = create(function()
      results[index], arm.failure = own.attempt(work, item, index)
      arm.has_ended = true
    end)
    arms[index] = arm
  end
  parent.unfinished = count
  if can_give_way() then
    parent.children = arms
    give_way(parent)
  else
    drive(arms)
  end
  own.call("join")
  local failure
  for index = 1, count do
    own.write(concat(arms[index].output))
    failure = failure or arms[index].failure
  end
  if failure then
    passed_on = failure
    error(failure.value, 0)
  end
  return results
end
