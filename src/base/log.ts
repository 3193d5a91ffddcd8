/** Lines for the person who runs the process. They never hold a token or a message's text. */
export interface Log {
  info(line: string): void;
  warn(line: string): void;
}

export const silentLog: Log = { info: () => {}, warn: () => {} };
