// Hands each run's report to the other scripts, and keeps the inputs in the tab's own storage.

const STORE = "tokviz-inputs";

function stored() {
  try {
    return JSON.parse(sessionStorage.getItem(STORE));
  } catch {
    return null; // a frame may be denied storage
  }
}

function store(inputs) {
  try {
    sessionStorage.setItem(STORE, JSON.stringify(inputs));
  } catch {
    // It is denied or full. The page works without it.
  }
}

/** The server's fields, and over them what has been typed and has not reached it yet. */
function keep({ kept, checksums, parts }) {
  const before = stored()?.fields ?? {};
  const fields = {};
  const unsent = {}; // a message's box has another key after a reload, but the same label
  for (const [key, value] of Object.entries(kept.fields)) fields[key] = value ?? before[key];
  for (const key of Object.keys(checksums)) {
    const area = document.querySelector(`.st-key-${key} textarea`);
    const isNewest = area && ("unsent" in area.dataset || kept.fields[key] === null);
    if (isNewest && parts.includes(key)) unsent[area.ariaLabel] = area.value;
    else if (isNewest) fields[key] = area.value;
  }
  store({ version: kept.version, fields, unsent });
}

export default function ({ data, setTriggerValue }) {
  const isNewSession = window.tokvizRun?.handle !== data.handle;
  const old = stored();
  if (isNewSession) window.tokvizIsRestoring = Boolean(old);
  if (data.isRestored) window.tokvizIsRestoring = false;
  window.tokvizRun = data;
  document.dispatchEvent(new CustomEvent("tokviz-run", { detail: data }));
  if (window.tokvizIsRestoring) {
    setTriggerValue("kept", old); // after every run, as another rerun can displace this one
    return;
  }
  keep(data);
  window.onpagehide = () => keep(data); // it replaces that of the run before
  // A script that drives the page, such as a browser test, can wait for this number to rise.
  document.body.dataset.finishedRuns = data.run;
}
