// st.text_area reports only on blur or Ctrl+Enter. Pressing that for the user after each edit
// makes it live, and keeps the native widget's undo, input methods and state.

const LONG_TEXT = 20000;
const PAUSE_MS = 300;

export default function () {
  let timer;

  function commit(event) {
    const area = event.target;
    if (event.isComposing || !area.matches?.('[data-testid="stTextArea"] textarea')) return;
    const press = { key: "Enter", code: "Enter", keyCode: 13, ctrlKey: true, bubbles: true };
    clearTimeout(timer);
    timer = setTimeout(
      () => area.dispatchEvent(new KeyboardEvent("keydown", press)),
      area.value.length > LONG_TEXT ? PAUSE_MS : 0,
    );
  }

  const events = ["input", "compositionend"];
  for (const name of events) document.addEventListener(name, commit);
  return () => events.forEach((name) => document.removeEventListener(name, commit));
}
