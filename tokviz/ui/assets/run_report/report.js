// Hands each run's report to the other scripts, and keeps the inputs in the tab's own storage.

const STORE = "tokviz-inputs";

function stored() {
  try {
    return JSON.parse(sessionStorage.getItem(STORE));
  } catch {
    return null; // a frame may be denied storage
  }
}

function store(version, fields) {
  try {
    sessionStorage.setItem(STORE, JSON.stringify({ version, fields }));
  } catch {
    // It is denied or full. The page works without it.
  }
}

/** The server's fields, and over them what has been typed and has not reached it yet. */
function keep({ kept, checksums }) {
  const fields = {};
  const before = stored()?.fields ?? {};
  for (const [key, value] of Object.entries(kept.fields)) {
    const area = key in checksums && document.querySelector(`.st-key-${key} textarea`);
    const isAhead = area && (value === null || document.body.dataset.typing !== undefined);
    const newest = isAhead ? area.value : (value ?? before[key]);
    if (newest !== undefined) fields[key] = newest;
  }
  store(kept.version, fields);
}

export default function ({ data, setTriggerValue }) {
  const isNewSession = window.tokvizRun?.handle !== data.handle;
  const old = stored();
  if (isNewSession) window.tokvizIsRestoring = Boolean(old) && !data.isRestored;
  if (isNewSession && window.tokvizIsRestoring) setTriggerValue("kept", old);
  if (data.isRestored) window.tokvizIsRestoring = false;
  window.tokvizRun = data;
  document.dispatchEvent(new CustomEvent("tokviz-run", { detail: data }));
  if (window.tokvizIsRestoring) return undefined;
  keep(data);
  const keepNow = () => keep(data);
  addEventListener("pagehide", keepNow);
  return () => removeEventListener("pagehide", keepNow);
}
