function words(list: string): string[] {
  return list.trim().split(/\s+/);
}

/** Programs that run text as commands, so that quotes and heredocs are no longer just data. */
export const COMMAND_READERS = new Set(
  words(`sh bash zsh dash ksh fish ash csh eval source ssh su watch parallel xargs trap alias
    cmd powershell pwsh iex invoke-expression wsl`),
);

/** Words that are followed, after any options, by the command that really runs. */
const WRAPPERS = words(`if then elif else while until do ! . time sudo doas env exec command builtin
  nohup nice ionice setsid stdbuf timeout strace coproc busybox call start start-process
  node deno bun tsx python python3 ruby perl php npx bunx uvx pipx dlx install add
  system popen spawn spawnsync execsync -exec -execdir -ok`);

/** How many of the operands that follow say what runs, or where. */
export const OPERANDS = new Map<string, number>([
  ...[...COMMAND_READERS, ...WRAPPERS].map((name): [string, number] => [name, 1]),
  ...words("nc ncat telnet ping sftp ftp").map((name): [string, number] => [name, 1]),
  ...words("ssh exec run chroot flock").map((name): [string, number] => [name, 2]),
]);

/** Programs whose every argument is a file or a host. */
export const FILE_PROGRAMS = new Set(
  words(`rm rmdir mv cp ln dd cd tee chmod chown shred truncate unlink scp rsync del erase rd
    move copy remove-item move-item copy-item`),
);

/** Besides the shells, these run an argument as a command line. */
export const EVALUATORS = new Set(
  words(`tmux screen make just concurrently nodemon script at crontab expect osascript runuser adb
    -c --command --eval --exec`),
);

/** Programs that take a quoted argument as data, and never as a command. */
export const DATA_PROGRAMS = new Set(
  words(`curl wget http psql pg_dump pg_restore mysql mysqldump redis-cli sqlcmd docker podman
    kubectl helm heroku fly gh`),
);

/** Programs that print the text that they are given, unchanged. */
export const PRINTERS = new Set(words("echo printf write-output cat"));
export const FILE_WRITERS = new Set(words("tee set-content add-content out-file"));

/** Programs that read or set up a file, and run nothing in it. */
export const FILE_HANDLERS = new Set(
  words("cat head tail wc ls stat test [ [[ if touch chmod chown rm git grep rg sed"),
);

/** Programs whose quoted scripts and patterns can hold a file's lines. */
export const TEXT_TOOLS = new Set(words("sed awk grep rg perl python python3 node ruby php"));

/** A program's name as these lists spell it: no quotes, folder, capitals or `.exe`. */
export function programName(word: string): string {
  const unquoted = word.replace(/\$?'|"/g, "").toLowerCase();
  const base = unquoted.slice(Math.max(unquoted.lastIndexOf("/"), unquoted.lastIndexOf("\\")) + 1);
  return base.replace(/\.exe$/, "");
}
