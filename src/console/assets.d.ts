/** Built from `browser/` and `styles/` by scripts/console-assets.js. */
declare module "virtual:console-assets" {
  export const script: string;
  export const stylesheet: string;
}
