// st.text_area reports only on blur or Ctrl+Enter. Pressing that for the user after each edit
// makes it live, and keeps the native widget's undo, input methods and state.

const LONG_TEXT = 20000;
const PAUSE_MS = 300;

let committing;

function commit(event) {
  const area = event.target;
  if (event.isComposing || !area.matches?.('[data-testid="stTextArea"] textarea')) return;
  const press = { key: "Enter", code: "Enter", keyCode: 13, ctrlKey: true, bubbles: true };
  clearTimeout(committing);
  committing = setTimeout(
    () => area.dispatchEvent(new KeyboardEvent("keydown", press)),
    area.value.length > LONG_TEXT ? PAUSE_MS : 0,
  );
}
