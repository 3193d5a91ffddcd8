import { defineConfig } from "vitest/config";

export default defineConfig({
  test: { include: ["bench/speed.ts"], reporters: ["minimal"], testTimeout: 900_000, hookTimeout: 900_000 },
});
