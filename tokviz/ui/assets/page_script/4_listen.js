const liveInput = new LiveInput();
let listening;

export default function () {
  listening?.abort(); // Streamlit may call this again without cleaning up first
  listening = new AbortController();
  const { signal } = listening;
  document.addEventListener("input", (event) => liveInput.onInput(event), { signal });
  document.addEventListener("compositionend", (event) => liveInput.onInput(event), { signal });
  document.addEventListener("tokviz-run", () => liveInput.onRun(), { signal });
  document.addEventListener("keydown", keepFocusNear, { signal, capture: true });
  document.addEventListener("click", ignoreSecondRemove, { signal, capture: true });
  return () => listening.abort();
}
