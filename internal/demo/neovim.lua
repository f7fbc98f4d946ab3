-- Loaded by "ci-lsp demo --editor nvim" before the user's own configuration, if there is any.
local root = vim.fs.normalize(vim.fn.getcwd())

vim.o.number = true
vim.diagnostic.config({ virtual_text = true })

vim.api.nvim_create_autocmd("BufReadPost", {
  callback = function(event)
    if vim.startswith(vim.fs.normalize(event.match), root) then
      -- The name and root are those that a user's own set-up has, so that the two share one client.
      local config = { name = "ci-lsp", cmd = { vim.env.CI_LSP_DEMO_BINARY, "serve" }, root_dir = root }
      vim.lsp.start(config, { bufnr = event.buf })
    end
  end,
})

-- The findings are far down the file, so go to the first as soon as it arrives.
vim.api.nvim_create_autocmd("DiagnosticChanged", {
  callback = function()
    local first = vim.diagnostic.get_next()
    if first then
      vim.api.nvim_win_set_cursor(0, { first.lnum + 1, first.col })
      vim.cmd.normal({ "zt", bang = true })
      return true
    end
  end,
})
