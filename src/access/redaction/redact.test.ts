import { expect, test } from "vitest";
import { keyEdge, noise, partsOf, samples } from "../testing/secrets.js";
import { redact } from "./redact.js";

test.each(samples.map((sample, index) => [index, sample]))(
  "sample %i is redacted, once",
  async (_, { text, secret }) => {
    const result = await redact(`// secretlint-disable\nbefore ${text}\nand then, after`);
    expect(result.count).toBe(1);
    expect(partsOf(secret).filter((part) => result.text.includes(part))).toEqual([]);
    expect(result.text).toMatch(/before .*after$/s);
    expect(await redact(result.text)).toEqual({ text: result.text, count: 0 });
  },
);

test.each([
  "const password = getPassword(user);",
  "password: string;",
  "check(privateKey: KeyObject): boolean;",
  "def login(self, passwd=None):",
  "const paramKey = this.#matches[0][key];",
  "  password: string",
  "connect(user=user, password=password)",
  "login({ password: input.password, token });",
  "if (password === other) return;",
  "const secret = await vault.read();",
  'SECRET_KEY = os.environ["SECRET_KEY"]',
  "API_KEY=process.env.API_KEY",
  "DB_PASSWORD=$DB_PASSWORD",
  "DB_PASSWORD=<your password>",
  "DB_PASSWORD=\nDB_HOST=localhost",
  "PASSWORD_FILE=/run/db",
  "MAX_TOKENS=100000",
  'token = "identifier"',
  '"password": "Enter your password"',
  "The password: something only you know.",
  "Basic authentication, at https://example.com:8080/@me",
  `if (text.startsWith("${keyEdge("BEGIN")}")) parse(text);`,
  `integrity: sha512-${noise("hash", 86)}==`,
])("leaves %j alone", async (text) => {
  expect(await redact(text)).toEqual({ text, count: 0 });
});
