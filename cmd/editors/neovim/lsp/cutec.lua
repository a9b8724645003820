return {
  cmd = { "cutec", "lsp" },
  filetypes = { "cute" },
  root_markers = { "cutec.toml", ".git" },
}
