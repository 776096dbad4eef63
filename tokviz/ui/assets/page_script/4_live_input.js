// A rerun is slow to draw, so while the route can follow the keys we commit after a pause. Where
// it cannot, we commit after each edit. Whatever has not followed an edit is dimmed.

const PAUSE_MS = 400;
const LATE_MS = 600;
const LONG_TEXT = 20000;
const RETRY_MS = 60000;

class LiveInput {
  edits = 0; // counts up, so that a late answer is known as one
  unreachableSince = -Infinity;

  constructor(tab) {
    this.tab = tab;
  }

  onInput(event) {
    const { tab } = this;
    if (!tab.record(event.target) || !isArea(event.target)) return;
    const area = event.target;
    this.edits++;
    const isReachable = tab.run?.hasRoute && performance.now() - this.unreachableSince > RETRY_MS;
    const isFollowed = isReachable && !tab.isRestoring && tab.run.live.includes(keyOf(area));
    this.showState();
    this.late ??= setTimeout(() => showScene(NOTHING), LATE_MS);
    if (isFollowed) this.ask();
    if (area !== this.area && this.area?.isConnected) commit(this.area);
    Object.assign(this, { area, isComposing: Boolean(event.isComposing) });
    this.commitAfter(isFollowed || area.value.length > LONG_TEXT ? PAUSE_MS : 0);
  }

  commitAfter(milliseconds) {
    clearTimeout(this.committing);
    this.tab.isTyping = true;
    if (this.isComposing) return;
    this.committing = setTimeout(() => {
      this.tab.isTyping = false;
      if (this.tab.isRestoring) return this.commitAfter(PAUSE_MS); // a rerun would displace the restore
      if (isIdle()) this.tab.review(); // an edit that was undone causes no run
      commit(this.area);
    }, milliseconds);
  }

  /** One request at a time. Edits made meanwhile go together in the next. */
  async ask() {
    if (this.isAsking) return;
    this.isAsking = true;
    for (let asked; asked !== this.edits && this.tab.isBehind; ) {
      const [{ run }, caughtUp] = [this.tab, this.caughtUp];
      const areas = run.live.map((key) => [key, boxWithKey(key)]).filter(([, area]) => area && !area.disabled);
      const typed = Object.fromEntries(areas.map(([key, area]) => [key, area.value]));
      const size = Object.values(typed).reduce((sum, text) => sum + text.length, 0);
      asked = this.edits;
      const answer = run.isOffered && size <= run.longest ? await askRoute(run.handle, typed) : NOTHING;
      if (answer === "unreachable") this.unreachableSince = performance.now();
      if (caughtUp === this.caughtUp) this.show(typeof answer === "string" ? NOTHING : answer, asked);
      if (typeof answer === "string") this.commitAfter(0);
    }
    this.isAsking = false;
  }

  /** A scene for an earlier edit is dimmed too, unless the next one follows soon. */
  show(scene, edit) {
    clearTimeout(this.late);
    this.late = edit === this.edits ? null : setTimeout(() => showScene(NOTHING), LATE_MS);
    showScene(scene);
  }

  showState() {
    const wasBehind = "typing" in document.body.dataset;
    document.body.toggleAttribute("data-typing", this.tab.isBehind);
    document.body.toggleAttribute("data-restoring", this.tab.isRestoring);
    if (!wasBehind || this.tab.isBehind) return;
    this.caughtUp = this.edits;
    this.show(null, this.edits);
  }
}

/** A download, a copy or a link is made by a run, so its click waits for one that is current. */
class HeldClick {
  static BUTTONS = '[data-testid="stDownloadButton"] button, [data-testid="stMain"] .tokviz-copy, .st-key-share_button button';

  constructor(tab) {
    this.tab = tab;
  }

  static named(label) {
    return [...document.querySelectorAll(HeldClick.BUTTONS)].filter((each) => each.textContent === label);
  }

  onClick(event) {
    const { tab } = this;
    const button = event.target.closest?.(HeldClick.BUTTONS);
    const unseen = [...tab.edits.values()].filter((edit) => edit.box?.isConnected);
    if (!button) return this.onUse(event);
    if (this.isReleasing || (isIdle() && !tab.revision && !unseen.length && !this.isUsed)) return;
    event.stopPropagation();
    const label = button.textContent;
    this.held = { label, index: HeldClick.named(label).indexOf(button), page: location.pathname };
    for (const { box } of unseen) commit(box);
    this.isUsed = false;
    tab.sync();
  }

  /** The page looks idle until the server has begun the run that a switch asked for. */
  onUse(event) {
    this.isUsed ||= !event.target.closest?.(HeldClick.BUTTONS);
  }

  release() {
    const { held, tab } = this;
    if (!held || !isIdle() || tab.revision || tab.isBehind) return;
    this.held = null;
    this.isReleasing = true;
    if (held.page === location.pathname) HeldClick.named(held.label)[held.index]?.click();
    this.isReleasing = false;
  }
}

/** By the second click of a double click, the next message's button may be in this place. */
function ignoreSecondRemove(event) {
  if (event.detail > 1 && event.target.closest?.('[class*="st-key-remove_"]')) event.stopPropagation();
}
