local see = require("see")
local suite = require("suite")

suite.case(
  "3 new errors come before 5,000 inherited warnings",
  { scenario = vim.env.SCENARIO_MONOREPO },
  function(editor)
    editor:await_text({ "CI failed E:3 W:5000" }, see.statusline)
    editor:await(5000, function()
      return #vim.tbl_filter(function(diagnostic)
        return diagnostic.user_data.lsp.data.history == "inherited"
      end, vim.diagnostic.get())
    end)

    editor:run("CI quickfix")
    editor:await({
      "services/warehouse/main.py:2:0 F821 Undefined name `warehouse_queue`",
      "services/webhooks/main.py:2:0 F821 Undefined name `webhooks_queue`",
      "services/workers/main.py:2:0 F821 Undefined name `workers_queue`",
      "libs/lib000.py:1:0 old_call_1 is deprecated (inherited)",
    }, see.quickfix, 4)

    editor:run("CI status")
    local failed_first = "\n \nfailed    CI / warehouse\nfailed    CI / webhooks\nfailed    CI / workers\npassed"
    editor:await_text({ failed_first }, see.floating_window)
  end
)

suite.finish()
