vim.filetype.add({ extension = { cute = "cute" } })
vim.treesitter.language.register("python", "cute")
vim.lsp.enable("cutec")
