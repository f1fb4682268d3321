import { MAX_FILES, MAX_UPLOAD_BYTES, UPLOAD_LIMITS } from "../contract.ts";
import type { Upload } from "../contract.ts";

function read(file: File): Promise<Upload> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.addEventListener("error", () => reject(new Error(`${file.name} could not be read.`)));
    reader.addEventListener("load", () => {
      const base64 = typeof reader.result === "string" ? reader.result.split(",")[1] : "";
      resolve({ name: file.name, contentType: file.type || undefined, base64: base64 ?? "" });
    });
    reader.readAsDataURL(file);
  });
}

export function withinLimits(files: readonly File[]): boolean {
  const bytes = files.reduce((total, { size }) => total + size, 0);
  return files.length <= MAX_FILES && bytes <= MAX_UPLOAD_BYTES;
}

export async function readUploads(files: readonly File[]): Promise<Upload[]> {
  if (!withinLimits(files)) throw new Error(UPLOAD_LIMITS);
  return Promise.all(files.map(read));
}

/** The files chosen in a form, each marked with the name of its input. */
export async function uploadsOf(form: HTMLFormElement): Promise<(Upload & { option: string })[]> {
  const chosen = [...new FormData(form)].flatMap(([option, file]) =>
    typeof file === "string" || file.name === "" ? [] : [{ option, file }],
  );
  const uploads = await readUploads(chosen.map(({ file }) => file));
  return uploads.map((upload, at) => ({ ...upload, option: chosen[at]?.option ?? "" }));
}
