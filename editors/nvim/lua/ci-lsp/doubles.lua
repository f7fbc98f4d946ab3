--- Holds back CI's copy of a finding while a local tool shows it on the same line.
--- The server cannot do this: it never sees other servers' diagnostics.
local config = require("ci-lsp.config")
local same = require("ci-lsp.same")

local M = {}

---What a server last published for a file.
---@class ci-lsp.Publication
---@field params lsp.PublishDiagnosticsParams
---@field ctx lsp.HandlerContext
---@field doubles lsp.Diagnostic[] The ones that are held back.

---By client, then by buffer.
---@type table<integer, table<integer, ci-lsp.Publication>>
local published = {}

---@param bufnr integer
---@param client_id integer
---@return table<integer, vim.Diagnostic[]> by_line
local function local_diagnostics(bufnr, client_id)
  local by_line = {}
  if not config.current.hide_doubles or config.current.settings.showHidden then
    return by_line
  end
  local ours = vim.lsp.diagnostic.get_namespace(client_id)
  -- A hint is too faint to stand in for a failure.
  for _, other in ipairs(vim.diagnostic.get(bufnr, { severity = { min = vim.diagnostic.severity.INFO } })) do
    if other.namespace ~= ours and vim.diagnostic.is_enabled({ ns_id = other.namespace }) then
      by_line[other.lnum] = by_line[other.lnum] or {}
      table.insert(by_line[other.lnum], other)
    end
  end
  return by_line
end

---@param bufnr integer
---@param publication ci-lsp.Publication
---@param is_new boolean
local function show(bufnr, publication, is_new)
  local by_line = local_diagnostics(bufnr, publication.ctx.client_id)
  local shown, doubles = {}, {}
  for _, diagnostic in ipairs(publication.params.diagnostics) do
    local ci = { rule = vim.tbl_get(diagnostic, "data", "rule"), message = diagnostic.message }
    local is_double = vim.iter(by_line[diagnostic.range.start.line] or {}):any(function(other)
      return same(ci, other)
    end)
    table.insert(is_double and doubles or shown, diagnostic)
  end

  local doubles_changed = not vim.deep_equal(doubles, publication.doubles)
  publication.doubles = doubles
  if is_new or doubles_changed then
    local params = vim.tbl_extend("force", publication.params, { diagnostics = shown })
    vim.lsp.handlers["textDocument/publishDiagnostics"](nil, params, publication.ctx)
  end
  if doubles_changed then
    require("ci-lsp.status").announce()
  end
end

---@param params lsp.PublishDiagnosticsParams
---@param ctx lsp.HandlerContext
function M.on_publish(_, params, ctx)
  local bufnr = vim.uri_to_bufnr(params.uri)
  published[ctx.client_id] = published[ctx.client_id] or {}
  local before = published[ctx.client_id][bufnr]
  local publication = { params = params, ctx = ctx, doubles = before and before.doubles or {} }
  published[ctx.client_id][bufnr] = publication
  show(bufnr, publication, true)
end

---@param bufnr integer
local function review(bufnr)
  for client_id, by_buffer in pairs(published) do
    if not vim.api.nvim_buf_is_valid(bufnr) then
      by_buffer[bufnr] = nil
    elseif by_buffer[bufnr] and vim.lsp.get_client_by_id(client_id) then
      show(bufnr, by_buffer[bufnr], false)
    end
  end
end

function M.review_all()
  for _, by_buffer in pairs(published) do
    vim.iter(vim.tbl_keys(by_buffer)):each(review)
  end
end

---@param client_id integer
---@return integer
function M.count(client_id)
  local count = 0
  for _, publication in pairs(published[client_id] or {}) do
    count = count + #publication.doubles
  end
  return count
end

---The findings on a line, doubles included, the gravest first.
---@param client_id integer
---@param bufnr integer
---@param line0 integer
---@return lsp.Diagnostic[]
function M.on_line(client_id, bufnr, line0)
  local publication = (published[client_id] or {})[bufnr]
  local found = vim.tbl_filter(function(diagnostic)
    return diagnostic.range.start.line <= line0 and line0 <= diagnostic.range["end"].line
  end, publication and publication.params.diagnostics or {})
  table.sort(found, function(a, b)
    return a.severity < b.severity
  end)
  return found
end

---Clears a stopped server's diagnostics. Neovim does that only for the files that are open.
---@param client_id integer
function M.forget(client_id)
  published[client_id] = nil
  vim.diagnostic.reset(vim.lsp.diagnostic.get_namespace(client_id))
end

---@param group integer
function M.watch(group)
  vim.api.nvim_create_autocmd({ "DiagnosticChanged", "BufWipeout" }, {
    group = group,
    -- Scheduled, since Neovim is still in the middle of the change.
    callback = vim.schedule_wrap(function(event)
      review(event.buf)
    end),
  })
end

return M
