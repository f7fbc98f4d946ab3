--- A floating window for a few lines of text, which closes on q or on leaving it.

local MAX_WIDTH = 100
local namespace = vim.api.nvim_create_namespace("ci-lsp.window")

---@param lines ci-lsp.Line[]
---@return integer bufnr
---@return integer width
local function fill_buffer(lines)
  local bufnr = vim.api.nvim_create_buf(false, true)
  local width = 1
  for i, line in ipairs(lines) do
    vim.api.nvim_buf_set_lines(bufnr, i - 1, -1, false, { line[1] })
    vim.api.nvim_buf_set_extmark(bufnr, namespace, i - 1, 0, { end_col = #line[1], hl_group = line[2] })
    width = math.max(width, vim.fn.strdisplaywidth(line[1]))
  end
  vim.bo[bufnr].modifiable = false
  vim.bo[bufnr].bufhidden = "wipe"
  return bufnr, width
end

---@param lines ci-lsp.Line[]
return function(lines)
  local bufnr, width = fill_buffer(lines)
  width = math.max(1, math.min(width, MAX_WIDTH, vim.o.columns - 4))
  local window = vim.api.nvim_open_win(bufnr, true, {
    relative = "editor",
    row = 1,
    col = math.floor((vim.o.columns - width) / 2) - 1,
    width = width,
    height = 1,
    style = "minimal",
    border = "rounded",
    title = " ci-lsp ",
  })
  vim.wo[window].wrap = true
  vim.wo[window].linebreak = true
  vim.api.nvim_win_set_height(window, math.min(vim.api.nvim_win_text_height(window, {}).all, vim.o.lines - 6))

  local function close()
    if vim.api.nvim_win_is_valid(window) then
      vim.api.nvim_win_close(window, true)
    end
  end
  vim.keymap.set("n", "q", close, { buffer = bufnr, nowait = true })
  vim.keymap.set("n", "<Esc>", close, { buffer = bufnr })
  vim.api.nvim_create_autocmd("WinLeave", { buffer = bufnr, once = true, callback = vim.schedule_wrap(close) })
end
