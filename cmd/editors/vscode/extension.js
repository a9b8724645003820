const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const command = workspace.getConfiguration("cutec").get("path");
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "cute" }));
  client = new LanguageClient("cutec", { command, args: ["lsp"] }, { documentSelector });
  return client.start();
};

exports.deactivate = () => client?.stop();
