import { parsePage, redraw, showNotice, showProblem } from "./redraw.js";
import { refresh } from "./refresh.js";

/** Marks the form as loading, and ignores it if it is already. */
export async function whileBusy(form: HTMLFormElement, work: () => Promise<void>): Promise<void> {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  try {
    await work();
  } finally {
    form.ariaBusy = null;
  }
}

/** Never resolves: the form stays busy until the page is gone, so that no refresh gets in the way. */
export function leaveFor(url: string): Promise<never> {
  return new Promise(() => location.assign(url));
}

async function send(form: HTMLFormElement, submitter: HTMLElement | null): Promise<void> {
  const fields = [...new FormData(form, submitter)].map(([name, value]) => [name, String(value)]);
  const response = await fetch(form.action, { method: "POST", body: new URLSearchParams(fields) });
  const page = await parsePage(response);
  const notice = page.getElementById("notice");
  form.closest<HTMLElement>(":popover-open")?.hidePopover();
  if (response.redirected && (!notice || new URL(response.url).pathname !== location.pathname))
    return leaveFor(response.url);
  if (response.status === 401) return location.reload();
  if (!notice) throw new Error(response.statusText);
  showNotice(...notice.childNodes);
  if (!response.ok) return;
  form.reset();
  form.ariaBusy = null;
  redraw(page);
  // Its button may be gone, which would send the keyboard back to the top of the page.
  if (!form.isConnected) document.getElementById("main")?.focus({ preventScroll: true });
}

/** Posts forms without leaving the page, so that a refusal costs nobody what they typed. */
export function submitInPlace(): void {
  document.addEventListener("submit", (event) => {
    const { target: form, submitter } = event;
    if (!(form instanceof HTMLFormElement) || form.method !== "post") return;
    event.preventDefault();
    void whileBusy(form, () => send(form, submitter))
      .catch(() => showProblem("The server did not answer. Check whether the change was made, and try again."))
      .then(refresh);
  });
}
