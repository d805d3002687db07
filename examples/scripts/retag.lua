-- Renames a tag in every note: in the front matter's `tags`, and as #tag in the text outside code.
--
--   soulfs run retag.lua --soul ada --arg from=todo --arg to=open --dry-run

local from, to = args.from, args.to
assert(from and to, "give --arg from=TAG and --arg to=TAG")

local TAG = "[%w_/\128-\255-]+"

local function rename_in_list(text)
  return (text:gsub(TAG, { [from] = to }))
end

local function rename_in_prose(line)
  local function rename(before, tag)
    return tag == from and before .. "#" .. to or nil
  end
  -- Each piece is prose and then a code span, which stays as it is.
  return ((" " .. line):gsub("([^`]*)(`?[^`]*`?)", function(prose, code)
    return prose:gsub("(%s)#(" .. TAG .. ")", rename) .. code
  end):sub(2))
end

local function retag(text)
  local lines, part = {}, "prose"
  for line in text:gmatch("[^\n]*\n?") do
    local bare = line:gsub("^\u{FEFF}", ""):gsub("%s+$", "")
    if bare == "---" and #lines == 0 then
      part = "front"
    elseif part == "front" or part == "tags" then
      if bare == "---" then
        part = "prose"
      elseif line:find("^tags:") then
        part, line = "tags", "tags:" .. rename_in_list(line:sub(6))
      elseif part == "tags" and line:find("^[%s-]") then
        line = rename_in_list(line)
      else
        part = "front"
      end
    elseif bare:find("^%s*```") then
      part = part == "code" and "prose" or "code"
    elseif part == "prose" then
      line = rename_in_prose(line)
    end
    lines[#lines + 1] = line
  end
  return table.concat(lines)
end

local notes, seen = {}, {}
for _, match in ipairs(fs.grep(".", from, { literal = true })) do
  if match.path:find("%.md$") and not seen[match.path] then
    notes[#notes + 1], seen[match.path] = match.path, true
  end
end

fanout(notes, function(path)
  local before = fs.read(path)
  local after = retag(before)
  if after ~= before then
    fs.write(path, after)
    print(path)
  end
end)
