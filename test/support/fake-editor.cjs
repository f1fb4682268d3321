// An extension host with the least of `vscode` that will do. `editor.ts` runs it and plays the user.
const Module = require("node:module");
const { join } = require("node:path");

const { extension, folders, hub } = JSON.parse(process.argv[2]);
// The test may have disconnected already.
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
  StatusBarAlignment: { Left: 1, Right: 2 },
  ThemeColor: class {
    constructor(id) {
      this.id = id;
    }
  },
  commands: {
    executeCommand: (name) => commands.get(name)(),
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
    showQuickPick: (buttons, { title }) => dialog("pick", title, { buttons }),
    createOutputChannel: () => ({
      ...disposable,
      info: (line) => tell("log", `[info] ${line}`),
      warn: (line) => tell("log", `[warning] ${line}`),
      show() {},
    }),
    createStatusBarItem: () => ({
      ...disposable,
      show() {
        const { text, tooltip, command, backgroundColor } = this;
        tell("status", { text, tooltip, command, warns: backgroundColor !== undefined });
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
    getConfiguration(section) {
      tell("setting", section);
      return { get: () => "" };
    },
  },
};

const main = join(extension, require(join(extension, "package.json")).main);
const load = Module._load;
Module._load = (name, ...rest) => {
  if (name === "vscode") return vscode;
  if (Module.isBuiltin(name) || name === main) return load(name, ...rest);
  throw new Error(`Cannot find module '${name}'`);
};
// Older editors have none.
delete globalThis.WebSocket;

const { activate, deactivate } = require(main);
activate({ subscriptions: [] });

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
