import { createHash } from "node:crypto";

// Every sample is put together here at run time, so that no file looks as if it held a secret.

export function noise(seed, length) {
  const block = (index) => createHash("sha512").update(`${seed}${index}`).digest("base64").replace(/\W/g, "");
  return Array.from({ length: Math.ceil(length / 60) }, (_, index) => block(index))
    .join("")
    .slice(0, length);
}

export const keyEdge = (edge) => ["-----", edge, " RSA PRIVATE", " KEY-----"].join("");
export const keyLines = [noise("a", 64), noise("b", 64), noise("c", 64), noise("d", 14)];
export const privateKey = [keyEdge("BEGIN"), ...keyLines, keyEdge("END")].join("\n");
export const password = `${noise("password", 13)}7`;
export const assign = (name, separator, value) => [name, separator, value].join("");

const token = (prefix, length) => ({ text: prefix.join("") + noise(prefix, length), secret: noise(prefix, length) });
const around = (before, after = "", secret = password) => ({ text: before + secret + after, secret });

/** Each is a text, and the part of it that must never be shown. */
export const samples = [
  token(["gh", "p_"], 36),
  token(["np", "m_"], 36),
  token(["glp", "at-"], 20),
  token(["sk_", "live_"], 24),
  token(["xo", "xb-1-"], 12),
  token(["line\\n", "gs", "k_"], 52),
  around(["AK", "IA"].join(""), "", noise("aws", 16).toUpperCase()),
  around("aws_secret_access_key = ", "", noise("aws", 40)),
  around("DB_PASSWORD="),
  around("DB_PASSWORD_ADMIN="),
  around("DB_PASSWORD=", "", "swordfish"),
  around("export API_TOKEN='", "'"),
  around("  password: ", "\n", "swordfish"),
  around('"clientSecret" : "', '",', `${noise(1, 7)} ${noise(2, 7)}`),
  around('{\\"password\\":\\"', '\\"}'),
  around('const apiKey: string = "', '";'),
  around("**Password:** `", "`"),
  around("Server=db;Password=", ";Pooling=true"),
  around("redis://:", "@cache:6379"),
  around("postgres://app:", "@db.internal/app"),
  around("Authorization: Bearer "),
  around("<password>", "</password>"),
  { text: privateKey, secret: keyLines.join("\n") },
  { text: JSON.stringify(privateKey), secret: keyLines.join("\n") },
  { text: privateKey.replace(/^/gm, "> "), secret: keyLines.join("\n") },
  { text: [keyEdge("BEGIN"), ...keyLines].join("\r\n"), secret: keyLines.join("\n") },
];

/** Every run of six characters in a secret. */
export function partsOf(secret) {
  return secret.split(/\s/).flatMap((word) => [...word.slice(5)].map((_, index) => word.slice(index, index + 6)));
}
