// An extension host with the least of `vscode` that will do. `editor.ts` runs it and plays the user.
const Module = require("node:module");
const { join } = require("node:path");

const { extension, folders, hub, remoteName, remembered, settings } = JSON.parse(process.argv[2]);
// The test may have closed this window, and nobody listens then.
const tell = (type, value) => process.send({ type, value }, () => {});
const disposable = { dispose() {} };
const commands = new Map();
const dialogs = [];
let onFoldersChanged;

function dialog(kind, text, details) {
  return new Promise((resolve) => {
    tell("dialog", { id: dialogs.length, kind, text, ...details });
    dialogs.push(resolve);
  });
}

function message(kind) {
  return (text, ...rest) => {
    const options = typeof rest[0] === "object" ? rest.shift() : {};
    return dialog(kind, text, { ...options, buttons: rest });
  };
}

const vscode = {
  UIKind: { Desktop: 1, Web: 2 },
  StatusBarAlignment: { Left: 1, Right: 2 },
  ThemeColor: class {
    constructor(id) {
      this.id = id;
    }
  },
  Uri: { parse: (url) => url },
  env: { remoteName, uiKind: 1, openExternal: (url) => tell("editor", ["openExternal", url]) },
  commands: {
    executeCommand: async (name, ...args) =>
      commands.has(name) ? commands.get(name)(...args) : void tell("editor", [name, ...args]),
    getCommands: async () => [...commands.keys()],
    registerCommand(name, action) {
      commands.set(name, action);
      return disposable;
    },
  },
  extensions: {
    getExtension: (id) =>
      id === "google.google-antigravity" ? { isActive: true, exports: hub } : undefined,
  },
  window: {
    showInformationMessage: message("info"),
    showWarningMessage: message("warning"),
    showErrorMessage: message("error"),
    showInputBox: ({ title }) => dialog("input", title),
    async showQuickPick(items, { title }) {
      const buttons = items.map(({ label }) => label.replace(/^\$\(.+?\) /, ""));
      return items[buttons.indexOf(await dialog("pick", title, { buttons }))];
    },
    createOutputChannel: () => ({
      ...disposable,
      info: (line) => tell("log", `[info] ${line}`),
      warn: (line) => tell("log", `[warning] ${line}`),
      show() {},
    }),
    createStatusBarItem: () => ({
      ...disposable,
      show() {
        const { text, tooltip, backgroundColor } = this;
        tell("status", { text, tooltip, warns: backgroundColor !== undefined });
      },
      hide: () => tell("status", null),
    }),
  },
  workspace: {
    // As in the real editor, a window with no folder has no list at all.
    workspaceFolders: folders.length
      ? folders.map((fsPath) => ({ uri: { scheme: "file", fsPath } }))
      : undefined,
    onDidChangeWorkspaceFolders(listener) {
      onFoldersChanged = listener;
      return disposable;
    },
    // There is no `get`, which would mix in what the workspace says.
    getConfiguration: (section) => ({
      inspect(key) {
        tell("setting", `${section}.${key}`);
        return settings?.[`${section}.${key}`];
      },
    }),
  },
};

const main = join(extension, require(join(extension, "package.json")).main);
const load = Module._load;
Module._load = (name, ...rest) => {
  if (name === "vscode") return vscode;
  if (Module.isBuiltin(name) || name === main) return load(name, ...rest);
  if (name.startsWith("./")) {
    tell("loaded", name);
    return load(name, ...rest);
  }
  throw new Error(`Cannot find module '${name}'`);
};
// Older editors have none.
delete globalThis.WebSocket;

const { activate, deactivate } = require(main);
activate({
  subscriptions: [],
  extension: { id: "gravity-relay.gravity-relay" },
  globalState: {
    get: (key) => remembered[key],
    update: (key, value) => tell("remember", { [key]: (remembered[key] = value) }),
  },
});

const actions = {
  run: (name) => commands.get(name)(),
  answer: (id, value) => dialogs[id](value),
  commands: () => [...commands.keys()],
  touchFolders: () => onFoldersChanged(),
};
process.on("message", ({ call, action, args }) => {
  void Promise.resolve(actions[action](...args)).then((result) => tell("done", { call, result }));
});
// There is no `process.exit`: the process ends only if the extension leaves nothing running.
process.on("disconnect", () => void deactivate());
