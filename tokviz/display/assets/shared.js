// What several components use. It stands before each one's own scripts.

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** As if it had been typed. React ignores a plain assignment. */
function fill(box, text) {
  Object.getOwnPropertyDescriptor(Object.getPrototypeOf(box), "value").set.call(box, text);
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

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
