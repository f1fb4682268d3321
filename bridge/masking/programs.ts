function words(list: string): string[] {
  return list.trim().split(/\s+/);
}

/** They read text as commands, so that quotes and heredocs are no longer mere data. */
export const SHELLS = new Set(
  words(`sh bash zsh dash ksh fish ash csh eval source ssh su watch parallel xargs trap alias
    cmd powershell pwsh iex invoke-expression wsl`),
);

/** The command proper comes next, after any options. */
const WRAPPERS = words(`if then elif else while until do ! . time sudo doas env exec command builtin
  nohup nice ionice setsid stdbuf timeout strace coproc busybox call start start-process
  node deno bun tsx python python3 ruby perl php npx bunx uvx pipx dlx install add
  system popen spawn spawnsync execsync -exec -execdir -ok`);

/** How many of the operands that follow say what runs, or where. */
export const OPERANDS = new Map<string, number>([
  ...[...SHELLS, ...WRAPPERS].map((name): [string, number] => [name, 1]),
  ...words("nc ncat telnet ping sftp ftp").map((name): [string, number] => [name, 1]),
  ...words("ssh exec run chroot flock").map((name): [string, number] => [name, 2]),
]);

/** Every argument of theirs is a file or a host. */
export const FILE_PROGRAMS = new Set(
  words(`rm rmdir mv cp ln dd cd tee chmod chown shred truncate unlink scp rsync del erase rd
    move copy remove-item move-item copy-item`),
);
