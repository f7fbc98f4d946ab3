-- Loaded by "ci-lsp demo --editor nvim", after the user's own configuration if there is any.
local root = vim.fn.getcwd()

--- The name and root are those that a user's own set-up has, so that the two share one client.
---@param buffer integer
local function attach(buffer)
  if vim.bo[buffer].buftype == "" and vim.startswith(vim.api.nvim_buf_get_name(buffer), root) then
    vim.lsp.start({ name = "ci-lsp", cmd = { vim.env.CI_LSP_DEMO_BINARY, "serve" }, root_dir = root }, { bufnr = buffer })
  end
end

vim.o.number = true
vim.diagnostic.config({ virtual_text = true })
vim.api.nvim_create_autocmd("BufReadPost", {
  callback = function(event)
    attach(event.buf)
  end,
})
attach(vim.api.nvim_get_current_buf())

-- The findings are far down the file, so go to the first as soon as it arrives.
vim.api.nvim_create_autocmd("DiagnosticChanged", {
  buffer = 0,
  callback = function(event)
    local first = vim.diagnostic.get_next({ wrap = true })
    if first and event.buf == vim.api.nvim_get_current_buf() then
      vim.api.nvim_win_set_cursor(0, { first.lnum + 1, 0 })
      vim.cmd.normal({ "zt", bang = true })
      return true
    end
  end,
})
