// Shared by the components that have a copy button.

async function copy(button, text) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Plain HTTP and some frames have no clipboard API.
    const area = Object.assign(document.createElement("textarea"), { value: text });
    button.after(area); // outside an open dialog, it could not be selected
    area.select();
    document.execCommand("copy");
    area.remove();
    button.focus();
  }
  button.classList.add("done");
  setTimeout(() => button.classList.remove("done"), 1200);
}
