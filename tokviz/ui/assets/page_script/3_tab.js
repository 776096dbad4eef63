// The tab owns the input. The server's session is a copy, which may be behind, or new and empty.
//
// An edit is the tab's alone until a run reports its checksum. Whenever the session may have missed
// something, the tab sends a new revision, and the page is behind until a run carries that one.

const STORE = "tokviz-inputs";
const GUARD_MS = 30;
const RESEND_MS = 500;
const SETTLE_MS = 400; // a value that a run has set reaches its box a little after the run's report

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
    // It is denied or full. The tab still has the inputs, until it is reloaded.
  }
}

/** A message's box may get another key in a new session, but keeps its label. */
const lastingName = (key, box) => (key.startsWith("message_") ? box.ariaLabel : key);

class Tab {
  run = null; // the last run's report
  session = null; // known as a run begins, and so before its boxes are drawn
  sessionBeforeRestore = null;
  inputs = stored(); // the fields as the last run had them
  edits = new Map(); // by the key of their box
  touched = new Set(); // the widgets that were used while a restore was under way
  revision = null; // the one that no run has carried yet
  isRestoring = false;
  isRestoreLanding = false; // a text that an interrupted restore has set may still reach its box

  constructor(onChange) {
    this.onChange = onChange;
    for (const [name, text] of Object.entries(this.inputs?.unsent ?? {})) {
      this.edits.set(name, { name, text, isGuarded: true, isFromStore: true });
    }
  }

  get isBehind() {
    return this.isRestoring || [...this.edits.values()].some((edit) => isArea(edit.box) && edit.box.isConnected);
  }

  /** Says whether the box is one of ours. */
  record(box) {
    const key = box.matches?.(BOXES) && keyOf(box);
    if (!key || key === SECRET) return false;
    const isGuarded = this.isRestoring || Boolean(this.edits.get(key)?.isGuarded);
    const caret = box.selectionEnd;
    this.edits.set(key, { name: lastingName(key, box), text: box.value, caret, box, isGuarded, page: location.pathname });
    return true;
  }

  onUse(event) {
    const isInBox = event.target.matches?.(BOXES);
    if (event.type === "click" && !isInBox) this.onClick(Boolean(event.target.closest?.("a[href]")));
    if (!this.isRestoring) return;
    this.touched.add(keyOf(event.target) ?? "");
    // Its rerun carries the other widgets as they were, so the restore must follow it.
    if (!isInBox || event.key === "Enter") setTimeout(() => this.isRestoring && this.sync());
  }

  /** A click may make the server replace a text, and the blur before it has sent that text. */
  onClick(isOnLink) {
    for (const edit of this.edits.values()) {
      if (!edit.box?.isConnected) continue;
      if (!edit.box.offsetParent) commit(edit.box); // a hidden box has no blur
      edit.page = isOnLink ? null : location.pathname; // a link removes the box before the address changes
      // A change of page may displace the run that has the text.
      if (!this.isRestoring) Object.assign(edit, { isGuarded: false, isSent: !isOnLink });
    }
  }

  /** From now on the session cannot be trusted to have the inputs, or to leave the boxes alone. */
  distrust() {
    if (!this.isRestoring) this.sessionBeforeRestore = this.run?.handle;
    this.isRestoring = true;
    for (const edit of this.edits.values()) edit.isGuarded = true;
    for (const box of this.run ? document.querySelectorAll(`textarea:is(${BOXES})`) : []) this.record(box);
    this.guarding ??= setInterval(() => this.guard(), GUARD_MS);
    this.onChange();
  }

  /** Ask for a run that has all that the tab has. */
  sync() {
    this.revision = `${performance.timeOrigin + performance.now()}`;
    const restore = this.isRestoring && { ...this.snapshot(), session: this.run?.handle, touched: [...this.touched] };
    if (isConnected()) this.trigger("sync", { revision: this.revision, restore });
    this.watch();
  }

  /** Another rerun can displace that of a revision. Then the page comes to rest without it. */
  watch() {
    clearTimeout(this.resending);
    if (isIdle() && this.revision) this.resending = setTimeout(() => this.revision && this.sync(), RESEND_MS);
  }

  snapshot() {
    const unsent = Object.fromEntries([...this.edits.values()].map(({ name, text }) => [name, text]));
    return { version: this.inputs?.version ?? "2", fields: this.inputs?.fields ?? {}, unsent };
  }

  /** Puts back what a restore, or a new session's defaults, have written over an edit. */
  guard() {
    for (const [key, edit] of [...this.edits]) {
      // Within a session keys last, while a click may have given a label to another message.
      const hasItsKey = !edit.isFromStore && this.session === this.sessionBeforeRestore;
      const box = hasItsKey ? boxWithKey(key) : (boxWithKey(edit.name) ?? boxWithLabel(edit.name));
      if (hasItsKey && box) edit.name = lastingName(key, box);
      if (!edit.isGuarded || !box || box.disabled || (edit.isFromStore && this.isRestoring)) continue;
      if (box === edit.box && box.value === edit.text) continue;
      this.edits.delete(key);
      this.edits.set(keyOf(box), { ...edit, box, isFromStore: false, page: location.pathname });
      if (box.value === edit.text) continue;
      fill(box, edit.text);
      if (isArea(box) && edit.caret !== undefined) box.setSelectionRange(edit.caret, edit.caret);
      if (!isArea(box) && edit.isFromStore) setTimeout(() => commit(box));
    }
    if (this.isRestoring || [...this.edits.values()].some((edit) => edit.isGuarded && edit.box?.isConnected)) return;
    clearInterval(this.guarding);
    this.guarding = null;
  }

  onRun(run) {
    if (this.run && this.run.handle !== run.handle && !this.isRestoring) {
      this.distrust();
      this.sync();
    }
    if (this.revision && run.revision !== this.revision) return;
    if (this.isRestoring) this.dropWhatTheRunHas(run);
    this.isRestoreLanding ||= this.isRestoring;
    Object.assign(this, { run, revision: null, isRestoring: false, touched: new Set() });
    this.guarding ??= setInterval(() => this.guard(), GUARD_MS);
    this.guard();
    this.review(true);
    this.keep();
    clearTimeout(this.settling);
    this.settling = setTimeout(() => this.settle(), SETTLE_MS);
  }

  /** Stored edits that the run names went with the restore. A link outranks the others on its page. */
  dropWhatTheRunHas(run) {
    for (const [key, { name, isFromStore }] of this.edits) {
      const isOnLinkedPage = run.isLinked && (boxWithKey(name) ?? boxWithLabel(name));
      if (isFromStore && (isOnLinkedPage || run.restored.includes(name))) this.edits.delete(key);
    }
  }

  /** Lets go of the edits that the last run saw, or that it replaced at the user's wish. */
  review(isNewRun = false) {
    if (!this.run || this.isRestoring) return;
    for (const [key, edit] of this.edits) {
      const { box, text } = edit;
      if (!box?.isConnected) {
        // An edit that the session may not have kept, as the page changed, waits for its box.
        const isUnseen = !edit.isSent && checksum(text) !== this.run.checksums[key];
        if (edit.page !== location.pathname && (edit.isGuarded || isUnseen)) edit.isGuarded = true;
        else if (isNewRun) this.edits.delete(key);
      } else if (edit.isGuarded && this.isRestoreLanding) {
        continue;
      } else if (box.value === text ? checksum(text) === this.run.checksums[key] : !edit.isGuarded) {
        this.edits.delete(key);
        // The run may have had it from the restore, while the widget still holds an older text.
        if (edit.isGuarded && isArea(box)) commit(box);
      }
    }
    this.onChange();
  }

  /** Once nothing is under way, each box and the run must agree. An edit outranks the run. */
  settle() {
    this.isRestoreLanding = false;
    this.review();
    if (!isIdle() || this.revision || this.isTyping) return;
    for (const box of document.querySelectorAll(`textarea:is(${BOXES})`)) {
      const key = keyOf(box);
      const [seen, shown, text] = [this.run.checksums[key], checksum(box.value), this.run.kept.fields[key]];
      if (box.disabled || seen === undefined || seen === shown || box.settled === `${seen} ${shown}`) continue;
      box.settled = `${seen} ${shown}`;
      if (typeof text === "string" && !this.edits.has(key)) fill(box, text);
      else commit(box);
      this.sync();
    }
  }

  /** A run sends null for a long text, which the tab takes from its box or its last copy. */
  keep() {
    const { version, fields } = this.run.kept;
    const own = (key) => boxWithKey(key)?.value ?? this.inputs?.fields[key];
    const whole = Object.entries(fields).map(([key, value]) => [key, value ?? own(key)]);
    this.inputs = { version, fields: Object.fromEntries(whole) };
    store(this.snapshot());
  }

  onLeave() {
    if (this.run && !this.isRestoring) this.keep();
    else if (this.inputs || this.edits.size) store(this.snapshot());
  }
}
