// st.text_area reports only on blur or Ctrl+Enter. We press that for the user, which keeps the
// native widget's undo, input methods and state. A rerun is slow to draw, so while the route can
// follow the keys we wait for a pause. Where it cannot, we press after each edit.

const PAUSE_MS = 400;
const LONG_TEXT = 20000;
const RETRY_MS = 60000;
const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  for (let bit = 0; bit < 8; bit++) byte = byte & 1 ? 0xedb88320 ^ (byte >>> 1) : byte >>> 1;
  return byte;
});

function checksum(text) {
  return ~new TextEncoder().encode(text).reduce((crc, byte) => CRC_TABLE[(crc ^ byte) & 255] ^ (crc >>> 8), -1) >>> 0;
}

/** The key and the text area of each of the page's live inputs. */
function liveAreas(run) {
  const areas = Object.keys(run.checksums).map((key) => [key, document.querySelector(`.st-key-${key} textarea`)]);
  return areas.filter(([, area]) => area && !area.disabled);
}

class LiveInput {
  edits = 0; // counts up, so that a late answer is known as one
  unreachableSince = -Infinity;

  get isAhead() {
    return document.body.dataset.typing !== undefined;
  }

  onInput(event) {
    if (!event.target.matches?.('[data-testid="stTextArea"] textarea')) return;
    this.area = event.target;
    this.area.dataset.unsent = ""; // until a run has seen it. The tab keeps such a text for a reload.
    this.isComposing = Boolean(event.isComposing);
    this.edits++;
    const run = window.tokvizRun;
    const isReachable = run?.hasRoute && performance.now() - this.unreachableSince > RETRY_MS;
    const isFollowed = isReachable && Object.keys(run.checksums).length > 0;
    if (isFollowed) {
      document.body.dataset.typing = "";
      this.ask();
    }
    this.commitAfter(isFollowed || this.area.value.length > LONG_TEXT ? PAUSE_MS : 0);
  }

  commitAfter(milliseconds) {
    const press = { key: "Enter", code: "Enter", keyCode: 13, ctrlKey: true, bubbles: true };
    const { area } = this;
    clearTimeout(this.committing);
    if (this.isComposing) return;
    this.committing = setTimeout(() => {
      // An edit that was undone causes no run, so there may be none to wait for.
      if (document.querySelector('[data-test-script-state="notRunning"]')) this.leaveIfCurrent();
      area.dispatchEvent(new KeyboardEvent("keydown", press));
    }, milliseconds);
  }

  /** One request at a time. Edits made meanwhile go together in the next. */
  async ask() {
    if (this.isAsking) return;
    this.isAsking = true;
    for (let asked; asked !== this.edits && this.isAhead; ) {
      const [run, caughtUp] = [window.tokvizRun, this.caughtUp];
      const typed = Object.fromEntries(liveAreas(run).map(([key, area]) => [key, area.value]));
      const size = Object.values(typed).reduce((sum, text) => sum + text.length, 0);
      asked = this.edits;
      const answer = run.isOffered && size <= run.longest ? await askRoute(run.handle, typed) : NOTHING;
      if (answer === "unreachable") {
        this.unreachableSince = performance.now();
        this.leave();
      } else if (caughtUp === this.caughtUp) {
        showScene(answer === "gone" ? NOTHING : answer);
      }
      if (typeof answer === "string") this.commitAfter(0);
    }
    this.isAsking = false;
  }

  onRun() {
    this.leaveIfCurrent();
    setTimeout(() => this.leaveIfCurrent(), PAUSE_MS); // a value that the run has set reaches its text area a little later
  }

  /** If the last run saw what is typed now, the page is current again. */
  leaveIfCurrent() {
    const run = window.tokvizRun;
    if (!run) return;
    const edited = liveAreas(run).filter(([, area]) => "unsent" in area.dataset);
    const seen = edited.filter(([key, area]) => checksum(area.value) === run.checksums[key]);
    for (const [, area] of seen) delete area.dataset.unsent;
    if (this.isAhead && seen.length === edited.length) this.leave();
  }

  leave() {
    this.caughtUp = this.edits;
    delete document.body.dataset.typing;
    showScene(null);
  }
}

/** By the second click of a double click, the next message's button may be in this place. */
function ignoreSecondRemove(event) {
  if (event.detail > 1 && event.target.closest?.('[class*="st-key-remove_"]')) event.stopPropagation();
}
