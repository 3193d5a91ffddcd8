import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { tempFolder } from "./temp-folder.js";

/** A key and certificate for `host`, signed by an authority that exists for one test. */
export function certificateFor(host) {
  const cwd = tempFolder();
  const make = (name, ...more) => {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${name}.key`];
    execFileSync("openssl", ["req", "-x509", ...key, "-subj", `/CN=${name}`, "-out", `${name}.pem`, ...more], {
      cwd,
      stdio: "pipe",
    });
  };
  make("authority");
  const extensions = ["-addext", `subjectAltName=DNS:${host}`, "-addext", "basicConstraints=CA:FALSE"];
  make("host", "-CA", "authority.pem", "-CAkey", "authority.key", ...extensions);
  const read = (file) => readFileSync(join(cwd, file), "utf8");
  return { authority: read("authority.pem"), key: read("host.key"), cert: read("host.pem") };
}
