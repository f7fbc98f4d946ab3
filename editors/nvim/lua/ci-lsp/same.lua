--- Decides whether a local tool's diagnostic says what CI's says.
--- The VS Code extension decides alike: both are tested on editors/testdata/doubles.json.

---Tools spell a rule one way in a terminal and another in an editor: TS2322 is 2322, clippy::x is x.
---@param rule string|integer
---@return string
local function plain(rule)
  return (tostring(rule):lower():gsub("^clippy::", ""):gsub("^ts(%d+)$", "%1"):gsub("^sc(%d+)$", "%1"))
end

---@param message string
---@return string
local function first_line(message)
  return vim.trim(message:match("^[^\n]*"))
end

---@class ci-lsp.LocalDiagnostic
---@field source? string
---@field code? string|integer
---@field message string

---@param rule string
---@param other ci-lsp.LocalDiagnostic
---@return boolean
local function names_rule(rule, other)
  -- Pylint's code is "C0114:missing-module-docstring", and gopls has the rule as its source.
  local code = plain(other.code or "")
  local names = { code, plain(other.source or ""), unpack(vim.split(code, ":", { plain = true })) }
  return vim.list_contains(names, plain(rule))
end

---@param ci { rule?: string, message: string }
---@param other ci-lsp.LocalDiagnostic
---@return boolean
return function(ci, other)
  if ci.rule and ci.rule ~= "" and names_rule(ci.rule, other) then
    return true
  end
  -- The server may add remarks in brackets to the tool's own words.
  local ours, theirs = first_line(ci.message), first_line(other.message)
  return theirs ~= "" and (ours == theirs or vim.startswith(ours, theirs .. " ("))
end
