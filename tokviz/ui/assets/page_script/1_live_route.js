// Asks the server's route for the views and figures of what is being typed, and shows them.

const PATIENCE_MS = 5000;

/** Reads what `Scene.to_bytes` writes. */
function readScene(buffer) {
  let offset = 4 + new DataView(buffer).getUint32(0, true);
  const { views, figures } = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, offset - 4)));
  for (const [key, length] of Object.entries(views)) {
    views[key] = new Uint8Array(buffer, offset, length);
    offset += length;
  }
  return { views, figures };
}

const NOTHING = { views: {}, figures: {} };

/** The scene, NOTHING if the input has none, "gone" until the next run, or "unreachable". */
async function askRoute(handle, typed) {
  try {
    const response = await fetch(new URL("tokviz-live", location.href), {
      method: "POST",
      body: JSON.stringify({ handle, typed }),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    if (!response.headers.has("X-Tokviz")) return "unreachable";
    if (response.status === 410) return "gone";
    return response.status === 200 ? readScene(await response.arrayBuffer()) : NOTHING;
  } catch {
    return "unreachable";
  }
}

/** With null, the page's own results show again. React keeps its text: ours lies over it. */
function showScene(scene) {
  document.dispatchEvent(new CustomEvent("tokviz-live", { detail: scene?.views ?? null }));
  for (const metric of document.querySelectorAll('[data-testid="stMetric"]')) {
    const label = metric.querySelector('[data-testid="stMetricLabel"]').textContent.trim();
    const value = metric.querySelector('[data-testid="stMetricValue"]');
    const text = scene?.figures[label];
    if (text === undefined) delete value.dataset.live;
    else if (value.dataset.live !== text) value.dataset.live = text;
  }
}
