async function copy(button: HTMLElement, text: Element): Promise<void> {
  try {
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
  } catch {
    // A page served over plain HTTP has no clipboard.
    getSelection()?.selectAllChildren(text);
    button.textContent = "Selected";
  }
  setTimeout(() => button.replaceChildren("Copy"), 2000);
}

export function enableCopying(): void {
  document.addEventListener("click", ({ target }) => {
    if (target instanceof HTMLElement && target.matches("[data-copy]") && target.previousElementSibling)
      void copy(target, target.previousElementSibling);
  });
}
