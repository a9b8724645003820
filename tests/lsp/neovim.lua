-- Edits a file in Neovim with the shipped set-up: nvim -l neovim.lua FOLDER_OF_CUTEC PLUGIN_FOLDER
vim.env.PATH = arg[1] .. ":" .. vim.env.PATH
vim.opt.runtimepath:prepend(arg[2])
vim.cmd("runtime plugin/cutec.lua")
vim.cmd("filetype plugin indent on")

local function await(what, condition)
  assert(vim.wait(60000, condition, 10), "never saw " .. what)
end

local function line(number)
  return vim.fn.getline(number)
end

local function move_to(text)
  assert(vim.fn.search([[\V]] .. text, "cw") > 0, "no " .. text)
end

local folder = vim.fn.tempname() .. " é"
vim.fn.mkdir(folder)
vim.fn.writefile({ "[defines]", "ROWS = 4" }, folder .. "/cutec.toml")
vim.fn.writefile({
  "import cutec",
  "import cutlass.cute as cute",
  'rows = int(cutec.defines["ROWS"])',
  'note, tile = "😀é", cute.make_layuot((rows, 8))',
}, folder .. "/tiles.cute")
vim.cmd.edit(vim.fn.fnameescape(folder .. "/tiles.cute"))
local buffer = vim.api.nvim_get_current_buf()
assert(vim.bo.filetype == "cute" and vim.bo.commentstring == "# %s")

await("a diagnostic", function() return #vim.diagnostic.get(buffer) == 1 end)
local diagnostic = vim.diagnostic.get(buffer)[1]
assert(line(4):sub(diagnostic.col + 1, diagnostic.end_col) == "cute.make_layuot")

move_to("make_layuot")
vim.lsp.buf.code_action({ apply = true })
await("the quick fix", function() return line(4):find("cute.make_layout((", 1, true) ~= nil end)
await("the diagnostic go", function() return #vim.diagnostic.get(buffer) == 0 end)

vim.lsp.inlay_hint.enable(true)
await("the layout as a hint", function()
  return vim.iter(vim.lsp.inlay_hint.get({ bufnr = buffer })):any(function(hint)
    return hint.inlay_hint.label == ": (4,8):(1,4)"
  end)
end)

local function shown_in_window(text)
  return function()
    local window = vim.b[buffer].lsp_floating_preview
    if not window or not vim.api.nvim_win_is_valid(window) then return false end
    local lines = vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, true)
    return table.concat(lines, "\n"):find(text, 1, true) ~= nil
  end
end
move_to("tile =")
vim.lsp.buf.hover()
await("the hover", shown_in_window("tile: Layout = (4,8):(1,4)  # static"))
vim.cmd.fclose()

move_to("rows, 8")
vim.lsp.buf.signature_help()
await("the signature", shown_in_window("make_layout(shape"))
vim.cmd.fclose()

vim.lsp.buf.rename("höhe")
await("the rename", function() return line(3):find("^höhe = ") ~= nil end)
assert(line(4) == 'note, tile = "😀é", cute.make_layout((höhe, 8))')

vim.fn.append(4, "tile.")
local client = assert(vim.lsp.get_clients({ name = "cutec" })[1])
local completions = client:request_sync("textDocument/completion", {
  textDocument = { uri = vim.uri_from_bufnr(buffer) },
  position = { line = 4, character = 5 },
}, 60000, buffer)
assert(vim.iter(completions.result.items):any(function(item) return item.label == "stride" end))

move_to("make_layout")
vim.lsp.buf.definition()
await("the library", function() return vim.api.nvim_get_current_buf() ~= buffer end)
assert(line("."):find("^def make_layout"), line("."))

client:stop()
await("the server stop", function() return #vim.lsp.get_clients() == 0 end)
