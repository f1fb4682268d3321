import { generateKeyPairSync, sign, X509Certificate } from "node:crypto";

const DAY_MS = 24 * 60 * 60 * 1000;

const TAG = { integer: 2, bits: 3, oid: 6, utf8: 12, time: 23, sequence: 48, set: 49 };

function der(tag: number, ...parts: Buffer[]): Buffer {
  const content = Buffer.concat(parts);
  const size = content.length;
  const long = size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  return Buffer.concat([Buffer.from([tag, ...(size < 0x80 ? [size] : long)]), content]);
}

function daysFromNow(days: number): Buffer {
  const digits = new Date(Date.now() + days * DAY_MS).toISOString().replace(/\D/g, "");
  return der(TAG.time, Buffer.from(`${digits.slice(2, 14)}Z`));
}

/** A fresh key and a minimal self-signed certificate. Node can read X.509 but cannot write it. */
export function selfSignedCertificate(host = "localhost"): { key: string; cert: string } {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const ecdsaWithSha256 = der(TAG.sequence, der(TAG.oid, Buffer.from("2a8648ce3d040302", "hex")));
  const commonName = der(TAG.oid, Buffer.from("550403", "hex"));
  const subject = der(TAG.sequence, commonName, der(TAG.utf8, Buffer.from(host)));
  const name = der(TAG.sequence, der(TAG.set, subject));
  const signed = der(
    TAG.sequence,
    der(TAG.integer, Buffer.from([1])),
    ecdsaWithSha256,
    name,
    der(TAG.sequence, daysFromNow(-1), daysFromNow(365)),
    name,
    publicKey.export({ type: "spki", format: "der" }),
  );
  const signature = der(TAG.bits, Buffer.from([0]), sign("sha256", signed, privateKey));
  return {
    key: privateKey.export({ type: "pkcs8", format: "pem" }).toString(),
    cert: new X509Certificate(der(TAG.sequence, signed, ecdsaWithSha256, signature)).toString(),
  };
}
