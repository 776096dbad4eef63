// Streamlit draws popovers and menus at the end of the document. Tab would pass an open popover
// by, and a choice from a menu would send the focus back to the top of the page.

const OPENER = 'button[aria-haspopup][aria-expanded="true"]';

function keepFocusNear(event) {
  if (event.key === "Tab" && !event.shiftKey && event.target.matches?.(OPENER)) {
    const inside = document.querySelector('[data-testid="stPopoverBody"] button');
    inside?.focus();
    if (inside) event.preventDefault();
  }
  if (["Enter", " ", "Escape"].includes(event.key) && event.target.closest?.('[role="menu"]')) {
    const opener = document.querySelector(OPENER);
    // The menu acts, and closes, as the key is let go at the latest.
    addEventListener("keyup", () => setTimeout(() => opener?.focus()), { once: true, capture: true });
  }
}
