export const STYLESHEET_PATH = "/console.css";

export const STYLESHEET = `
:root {
  color-scheme: light dark;
  --page: light-dark(#f5f6f8, #111418);
  --surface: light-dark(#ffffff, #1b2027);
  --line: light-dark(#d5d9e0, #39414d);
  --text: light-dark(#171b21, #e8ebef);
  --muted: light-dark(#525b68, #a5aebb);
  --accent: light-dark(#1f52c9, #8fb1ff);
  font: 1rem/1.55 system-ui, sans-serif;
}
* { box-sizing: border-box; }
body { max-width: 36rem; margin: 0 auto; padding: 8vh 1rem; background: var(--page); color: var(--text); }
header { margin-bottom: 1rem; font-weight: 700; }
a { color: var(--accent); text-decoration: none; }
main { padding: 1.75rem; border: 1px solid var(--line); border-radius: 0.75rem; background: var(--surface); overflow-wrap: anywhere; }
h1 { margin: 0 0 1rem; font-size: 1.4rem; line-height: 1.25; }
pre { padding: 0.75rem; border-radius: 0.5rem; background: var(--page); white-space: pre-wrap; user-select: all; }
dl { display: grid; grid-template-columns: auto 1fr; gap: 0.25rem 1.25rem; }
dt { color: var(--muted); }
dd { margin: 0; font-weight: 600; unicode-bidi: isolate; }
label { display: block; margin-bottom: 1rem; font-weight: 600; }
input, button { padding: 0.55rem 1rem; border: 1px solid var(--muted); border-radius: 0.5rem; font: inherit; }
input { display: block; width: 100%; margin-top: 0.25rem; font-weight: 400; }
button { margin-right: 0.5rem; border-color: var(--accent); background: var(--accent); color: var(--surface); font-weight: 600; cursor: pointer; }
button.secondary { border-color: var(--line); background: none; color: var(--text); }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
`;
