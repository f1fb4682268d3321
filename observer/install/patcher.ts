import { existsSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { hasCode, tryTo } from "../../bridge/local.ts";
import {
  assertWritable,
  isWritable,
  readFile,
  readPages,
  writeEditorFiles,
  type EditorFile,
} from "./editor-files.ts";
import { withLock, type HoldsLock } from "./lock.ts";
import { patched, patchIn, unpatched } from "./page-patch.ts";
import { checksum, parseProduct, PRODUCT, withChecksums, type Product } from "./product.ts";
import { PatchRecords, type Install, type PatchRecord } from "./records.ts";

type Texts = [path: string, text: string][];

interface Page {
  path: string;
  current: string | undefined;
  original: string;
}

/** The editor's files without the observer, and with it. */
type Plan = { product: Product; originals: Texts; wanted: Texts };

/** Puts the observer into editors and takes it out. Each call gives the files that it changed. */
export class Patcher {
  readonly records: PatchRecords;

  constructor(home: string) {
    this.records = new PatchRecords(home);
  }

  /** The files that `enable` would change. It throws whatever would stop that, and changes nothing. */
  preview({ appRoot }: Install, script: string): string[] {
    try {
      const { wanted } = this.plan(appRoot, script);
      assertWritable(appRoot);
      return differing(appRoot, wanted).map(([path]) => path);
    } catch (error) {
      throw withAdvice(error, appRoot);
    }
  }

  /** Call this only once the user has agreed. */
  enable(install: Install, script: string): Promise<string[]> {
    return this.locked(install.appRoot, (holdsLock) => this.patch(install, script, holdsLock));
  }

  /** Brings the editor to what the user last chose, after an update or a crash. */
  async repair(install: Install, script: string): Promise<string[]> {
    const { appRoot } = install;
    const known = this.recordOf(install);
    if (!known) return [];
    if (!isWritable(appRoot)) {
      if (!known.enabled) return this.restore(install);
      const upToDate = differing(appRoot, this.plan(appRoot, script).wanted).length === 0;
      if (upToDate && known.appRoot === appRoot) return [];
    }
    return this.locked(appRoot, (holdsLock) => {
      // Read again under the lock, since another window may just have disabled it.
      const record = this.recordOf(install);
      if (!record?.enabled) return record ? this.unpatch(install, holdsLock) : [];
      const changed = this.patch(install, script, holdsLock);
      if (record.appRoot !== appRoot) this.records.remove(record.appRoot);
      return changed;
    });
  }

  /** Works without a record too, for as long as the pages are whole. */
  async restore(install: Install): Promise<string[]> {
    const { appRoot } = install;
    // Otherwise the next start would find the record from before a move, and patch again.
    for (const former of this.movedFrom(install)) this.records.remove(former.appRoot);
    if (!isWritable(appRoot)) {
      // The editor has gone, or an update has taken both the patch and our right to write.
      if (readPages(appRoot).every(isUntouched)) {
        this.records.remove(appRoot);
        return [];
      }
      // The files cannot be restored yet, but the observer is off from now on.
      if (this.records.get(appRoot)) this.records.save({ ...install, enabled: false });
    }
    return this.locked(appRoot, (holdsLock) => this.unpatch(install, holdsLock));
  }

  /** Some updates move the editor to a new folder, and the user's choice goes with it. */
  recordOf(install: Install): PatchRecord | undefined {
    return this.records.get(install.appRoot) ?? this.movedFrom(install)[0];
  }

  private movedFrom({ userData }: Install): PatchRecord[] {
    if (userData === undefined) return [];
    const gone = this.records.readable().filter(({ appRoot }) => !existsSync(appRoot));
    return gone.filter((record) => record.enabled && record.userData === userData);
  }

  private async locked<T>(appRoot: string, work: (holdsLock: HoldsLock) => T): Promise<T> {
    try {
      assertWritable(appRoot);
      return await withLock(appRoot, work);
    } catch (error) {
      throw withAdvice(error, appRoot);
    }
  }

  private patch(install: Install, script: string, holdsLock: HoldsLock): string[] {
    const { product, originals, wanted } = this.plan(install.appRoot, script);
    // Before any change, so that whatever a crash leaves behind can be found and undone.
    this.records.save({ ...install, enabled: true });
    this.records.saveBackups(install.appRoot, product.build, originals);
    return write(install, product, wanted, holdsLock);
  }

  private plan(appRoot: string, script: string): Plan {
    const product = parseProduct(readFile(appRoot, PRODUCT));
    if (!product) throw damaged(appRoot, PRODUCT);
    const pages = readPages(appRoot).flatMap(({ path, text }): Page[] => {
      if (text === undefined && !this.records.backup(appRoot, product.build, path)) return [];
      const original = unpatched(text ?? "", basename(path));
      if (original === undefined) throw damaged(appRoot, path);
      return [{ path, current: text, original }];
    });
    if (pages.length === 0) throw new Error(`${appRoot} has no workbench page that we know.`);
    const { build } = product;
    return {
      product,
      originals: this.filesWith(appRoot, product, pages, ({ original }) => original),
      wanted: this.filesWith(appRoot, product, pages, ({ path, original }) =>
        patched(original, { build, name: basename(path), script }),
      ),
    };
  }

  private unpatch(install: Install, holdsLock: HoldsLock): string[] {
    const { appRoot } = install;
    this.records.save({ ...install, enabled: false });
    const found = readPages(appRoot);
    const build = this.buildOf(appRoot, found);
    const product =
      parseProduct(readFile(appRoot, PRODUCT)) ??
      parseProduct(build && this.records.backup(appRoot, build, PRODUCT));
    const lost = product ? [] : [PRODUCT];
    const pages = found.flatMap(({ path, text }): Page[] => {
      const original =
        unpatched(text ?? "", basename(path)) ??
        (product && this.records.backup(appRoot, product.build, path));
      if (original === undefined && text !== undefined) lost.push(path);
      return original === undefined ? [] : [{ path, current: text, original }];
    });
    const originals = this.filesWith(appRoot, product, pages, ({ original }) => original);
    const changed = write(install, product, originals, holdsLock);
    this.records.remove(appRoot);
    // With neither a product.json nor a page, the editor has been uninstalled.
    if (lost.length > 0 && found.some(({ text }) => text !== undefined)) {
      throw new Error(
        `${lost.join(" and ")} in ${appRoot} cannot be restored: there is no backup from this build. Reinstall the editor.`,
      );
    }
    return changed;
  }

  /** The build that our patch names. Undefined if an update has replaced some page since. */
  private buildOf(appRoot: string, pages: EditorFile[]): string | undefined {
    const build = pages.map(({ text }) => patchIn(text ?? "")?.build).find(Boolean);
    const foreign = (page: EditorFile): boolean =>
      build !== undefined &&
      page.text !== undefined &&
      isUntouched(page) &&
      page.text !== this.records.backup(appRoot, build, page.path);
    return pages.some(foreign) ? undefined : build;
  }

  /** The pages with this content, and product.json to match. */
  private filesWith(
    appRoot: string,
    product: Product | undefined,
    pages: Page[],
    contentOf: (page: Page) => string,
  ): Texts {
    const texts: Texts = pages.map((page) => [page.path, contentOf(page)]);
    if (!product) return texts;
    const before = parseProduct(this.records.backup(appRoot, product.build, PRODUCT));
    const sums = pages.map((page): [string, string | undefined] => {
      const { path, original, current = original } = page;
      const wasValid =
        before?.checksumOf(path) === checksum(original) ||
        [original, current].some((text) => product.checksumOf(path) === checksum(text));
      // If someone else's change made a checksum wrong, it stays wrong, so the editor still warns.
      return [path, wasValid ? checksum(contentOf(page)) : before?.checksumOf(path)];
    });
    return [...texts, [PRODUCT, withChecksums(product.text, sums)]];
  }
}

/** Missing, or whole and without the observer. */
function isUntouched({ path, text }: EditorFile): boolean {
  return text === undefined || unpatched(text, basename(path)) === text;
}

function write(
  { appRoot, userData }: Install,
  product: Product | undefined,
  wanted: Texts,
  holdsLock: HoldsLock,
): string[] {
  const changes = differing(appRoot, wanted);
  // The cache goes first: after a crash, patched files would not show that it was left stale.
  if (changes.length > 0 && userData && product?.commit) {
    const cache = join(userData, "CachedData", product.commit);
    // Windows keeps files that are in use. If that matters, the status stays at "restart needed".
    tryTo(() => rmSync(cache, { recursive: true, force: true }));
  }
  writeEditorFiles(appRoot, changes, holdsLock);
  return changes.map(([path]) => path);
}

function differing(appRoot: string, wanted: Texts): Texts {
  return wanted.filter(([path, text]) => readFile(appRoot, path) !== text);
}

function damaged(appRoot: string, path: string): Error {
  return new Error(
    `${join(appRoot, path)} is empty, damaged or of an unknown form, so nothing was changed. Run \`gravity-relay restore\`, or reinstall the editor.`,
  );
}

function withAdvice(error: unknown, appRoot: string): unknown {
  const inInstall =
    error instanceof Error && "path" in error && String(error.path).startsWith(appRoot);
  const readOnly = ["EACCES", "EROFS", "EPERM"].some((code) => hasCode(error, code));
  if (!inInstall || !readOnly) return error;
  const partway = "syscall" in error && error.syscall === "rename";
  return new Error(
    partway
      ? `A file in ${appRoot} is in use. Close the editor, and try again.`
      : `The editor's files in ${appRoot} are read-only for this user, so nothing was changed. Make them writable, and try again.`,
  );
}
