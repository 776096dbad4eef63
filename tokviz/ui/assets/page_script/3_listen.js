export default function () {
  const listening = new AbortController();
  const { signal } = listening;
  document.addEventListener("input", commit, { signal });
  document.addEventListener("compositionend", commit, { signal });
  document.addEventListener("keydown", keepFocusNear, { signal, capture: true });
  return () => listening.abort();
}
