import ignore, { type Ignore } from "ignore";

interface Layer {
  /** From the ignore file's folder to the current one: empty, or ending in a slash. */
  prefix: string;
  /** Matches every path that a pattern could, in a fraction of the time. */
  hint: RegExp;
  exact: Ignore;
  caseless: Ignore;
}

function matcher(ignoreCase: boolean): Ignore {
  return ignore({ ignoreCase, allowRelativePaths: true });
}

/** The longest plain text that a path must hold to match, which may be none. */
function requiredText(pattern: string): string {
  const runs = pattern.replace(/[[\\].*/s, "").split(/[^\w.-]/);
  return runs.reduce((longest, run) => (run.length > longest.length ? run : longest));
}

/** The ignore files of one kind that govern a folder. The deepest that speaks of a name decides. */
export class IgnoreRules {
  readonly #layers: readonly Layer[];

  constructor(layers: readonly Layer[] = []) {
    this.#layers = layers;
  }

  /** With the patterns of a file in the current folder, which outrank all so far. */
  add(patterns: readonly string[]): IgnoreRules {
    if (patterns.length === 0) return this;
    const composed = patterns.map((pattern) => pattern.normalize("NFC"));
    const hint = new RegExp(composed.map(requiredText).join("|").replaceAll(".", "\\."), "i");
    const layer = { prefix: "", hint, exact: matcher(false).add(composed), caseless: matcher(true).add(composed) };
    return new IgnoreRules([layer, ...this.#layers]);
  }

  /** The rules inside a subfolder that they do not hide. */
  enter(name: string): IgnoreRules {
    const layers = this.#layers.map((layer) => {
      const prefix = `${layer.prefix}${name.normalize("NFC")}/`;
      if (!layer.hint.test(prefix)) return { ...layer, prefix };
      // A deeper file took this folder back, so an outer one must judge its entries one by one.
      const reopened = (rules: Ignore, ignoreCase: boolean): Ignore =>
        rules.ignores(prefix) ? matcher(ignoreCase).add([rules, `!/${prefix.replace(/[\\*?[\]]/g, "\\$&")}`]) : rules;
      return { ...layer, prefix, exact: reopened(layer.exact, false), caseless: reopened(layer.caseless, true) };
    });
    return new IgnoreRules(layers);
  }

  /** A pattern hides a name in any letter case, but a negation frees only the case that it spells. */
  hides(name: string, isFolder: boolean): boolean {
    if (this.#layers.length === 0) return false;
    const path = name.normalize("NFC") + (isFolder ? "/" : "");
    const verdict = this.#verdict("caseless", path);
    return verdict === "hidden" || (verdict === "freed" && this.#verdict("exact", path) === "hidden");
  }

  #verdict(kind: "exact" | "caseless", path: string): "hidden" | "freed" | undefined {
    for (const layer of this.#layers) {
      if (!layer.hint.test(layer.prefix + path)) continue;
      const { ignored, unignored } = layer[kind].test(layer.prefix + path);
      if (ignored) return "hidden";
      if (unignored) return "freed";
    }
    return undefined;
  }
}
