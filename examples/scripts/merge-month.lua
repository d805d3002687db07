-- Merges a month of daily notes, FOLDER/2026-03-01.md and so on, into FOLDER/2026-03.md, and deletes them.
--
--   soulfs run merge-month.lua --soul ada --arg month=2026-03 [--arg folder=journal]

local month, folder = args.month or "", args.folder or "journal"
assert(month:find("^%d%d%d%d%-%d%d$"), "give --arg month=YYYY-MM")

local days = {}
for _, path in ipairs(fs.glob(folder .. "/" .. month .. "-*.md")) do
  if path:find("/%d+%-%d+%-%d%d%.md$") then
    days[#days + 1] = path
  end
end
assert(#days > 0, "there are no daily notes of " .. month .. " in " .. folder)

-- Each arm has a day to itself. Only the script, after the join, touches the note that they all go into.
local sections = fanout(days, function(path)
  local date, text = path:match("([^/]+)%.md$"), fs.read(path, 1)
  fs.delete(path)
  local body = ("\n" .. text .. "\n"):gsub("^\n# " .. date:gsub("%-", "%%-") .. "\n", "\n")
  return "\n## " .. date .. "\n\n" .. body:match("^\n*(.-)%s*$") .. "\n"
end)

local merged = folder .. "/" .. month .. ".md"
if not fs.exists(merged) then
  fs.write(merged, "# " .. month .. "\n")
end
fs.append(merged, table.concat(sections))
print(("merged %d notes into %s"):format(#days, merged))
