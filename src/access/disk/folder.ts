/**
 * An open folder that was reached without following a link. Its calls are synchronous, so that nothing else in this
 * process runs between a check and the step that relies on it.
 */
export interface Folder {
  /** Its real, absolute path. */
  readonly path: string;
  /** What to hand the system for an entry of this folder. What comes back is trusted only inside `guard`. */
  at(name: string): string;
  /** Runs `look`, which changes nothing, and refuses unless all that it saw through `at` was in this folder. */
  guard<T>(look: () => T): T;
  /** Inside `guard`: refuses unless the open file still has this name here. */
  confirmFile(descriptor: number, name: string): void;
  child(name: string): Folder;
  close(): void;
}
