// The view: two panes that are linked on hover, a selection, and the copy buttons.

const HINT = "Click a token, or use ← and →.";
const REPORT_MS = 150; // a held arrow key should not rerun the page for every token
const views = new WeakMap();

class View {
  constructor(parent) {
    const pane = (name) => {
      const node = Object.assign(element("div", `pane ${name}`), { tabIndex: 0, role: "group" });
      node.addEventListener("keydown", (event) => this.onKey(event));
      node.addEventListener("scroll", () => this.hover(null), { passive: true });
      return new Pane(node, () => [this.mark("selected", this.selected), this.markWritten()]);
    };
    const copyButton = (label, content) => {
      const button = element("button", "", label);
      button.addEventListener("click", () => copy(button, content()));
      return button;
    };
    this.text = pane("text");
    this.ids = pane("ids");
    this.legend = element("div", "legend");
    this.status = Object.assign(element("div", "status"), { role: "status" });
    this.tooltip = Object.assign(element("div", "tooltip"), { role: "tooltip", hidden: true });
    this.toCut = element("button", "", "Go to the cut");
    this.toCut.addEventListener("click", () => this.select(this.tokens.look.cut_at));
    this.alternatives = Object.assign(element("div", "alternatives"), { tabIndex: 0, role: "group", ariaLabel: "Probabilities" });
    this.steps = Object.entries({ "‹ Back": -1, "Least likely ›": 1 }).map(([label, step]) =>
      Object.assign(element("button", "", label), { onclick: () => this.stepByProbability(step) }));
    this.copyIds = copyButton("Copy IDs", () => this.tokens.allIds());
    const footer = element(
      "div",
      "footer",
      this.status,
      this.toCut,
      ...this.steps,
      copyButton("Copy text", () => this.tokens.look.text_to_copy ?? this.tokens.text),
      this.copyIds,
    );
    const parts = [this.legend, this.text.node, this.ids.node, this.alternatives, footer, this.tooltip];
    this.root = element("div", "tokviz-view", ...parts);
    this.root.addEventListener("pointerover", (event) => this.hover(event.target.closest("[data-token]")));
    this.root.addEventListener("pointerleave", () => this.hover(null));
    this.root.addEventListener("click", (event) => this.onClick(event.target.closest("[data-token]")));
    parent.append(this.root);
    new ResizeObserver(() => this.fit()).observe(this.root);
  }

  /** From the page's run, which may be older than what the visitor has typed since. */
  receive(bytes) {
    this.pageBytes = bytes;
    if (!this.isLive) this.show(bytes);
  }

  /** `payloads` are for the text that is being typed, or null once the page has caught up. */
  follow(payloads) {
    const bytes = payloads ? payloads[this.tokens.look.key] : this.pageBytes;
    this.isLive = Boolean(payloads);
    this.root.classList.toggle("stale", !bytes);
    if (bytes) this.show(bytes);
  }

  /** The selection that the page remembers, or that a link brought. */
  adopt(selection) {
    const [identity, token] = selection.split(":").map(Number);
    if (!this.tokens.look.reports_selection || this.hasChosen) return;
    if (identity === this.tokens.identity && token < this.tokens.count) this.setSelected(token);
  }

  show(bytes) {
    // A rerun or a change of theme sends the same bytes again.
    if (bytes.length === this.bytes?.length && bytes.every((byte, i) => byte === this.bytes[i])) return;
    const tokens = new Tokens(bytes);
    const { name, height, raw_pieces, show_ids, white_space } = tokens.look;
    if (tokens.look.keeps_shading && this.tokens?.legend) tokens.keepShading(this.tokens);
    this.legend.classList.toggle("stale", tokens.look.keeps_shading);
    if (tokens.identity !== this.tokens?.identity) Object.assign(this, { selected: null, hasChosen: false, opensAt: tokens.look.opens_at });
    Object.assign(this, { bytes, tokens });
    this.hover(null);
    // With no IDs below it, the text takes only the room that it needs.
    Object.assign(this.root.style, { height: show_ids || tokens.odds ? `${height}px` : "", maxHeight: `${height}px` });
    this.root.classList.toggle("compact", !show_ids && !tokens.odds);
    this.root.classList.toggle("marks", white_space);
    this.text.node.classList.toggle("raw", raw_pieces);
    this.text.node.ariaLabel = `${name}. The arrow keys select one.`;
    this.ids.node.ariaLabel = `${name}, as IDs. The arrow keys select one.`;
    this.ids.node.hidden = !show_ids;
    for (const part of [this.alternatives, ...this.steps]) part.hidden = !tokens.odds;
    this.copyIds.hidden = Boolean(tokens.odds?.ids.includes(null));
    this.toCut.hidden = tokens.look.cut_at === null;
    this.legend.replaceChildren(...drawLegend(tokens));
    if (this.text.columns) this.fill();
    else this.fit();
    // The caret may have moved before this view was there.
    this.followCaret((tokens.origins.length && this.selected === null && window.tokvizEditor?.caret) || null, false);
    this.announce();
    this.root.dataset.tokenCount = tokens.count;
  }

  fit() {
    this.text.measure();
    this.ids.measure();
    this.fill();
  }

  fill() {
    const { tokens } = this;
    this.text.show(tokens.look.raw_pieces ? pieceItems(tokens) : segmentItems(tokens));
    this.ids.show(idItems(tokens, this.ids));
    if (!this.opensAt || !this.text.height) return;
    this.reveal(this.opensAt);
    this.opensAt = null;
  }

  /** Marks a token in both panes. In the text, that is its whole segment. */
  mark(className, token, wholeSegment = false) {
    for (const marked of this.root.querySelectorAll(`.${className}`)) marked.classList.remove(className);
    if (token === null) return;
    const segment = `[data-segment="${this.tokens.segmentOf(token)}"]`;
    const selector = wholeSegment ? segment : `[data-token="${token}"], .text:not(.raw) ${segment}`;
    for (const found of this.root.querySelectorAll(selector)) found.classList.add(className);
  }

  /** `span` is where the caret is in the template's editor, or null. */
  followCaret(span, isMoved) {
    this.caret = span;
    this.written = span && this.tokens.writtenBy(span);
    const [first] = this.written ?? [];
    if (isMoved && this.selected !== null && span) this.setSelected(null);
    if (isMoved && first !== undefined) this.reveal(first);
    this.markWritten();
    this.describeSelection();
  }

  markWritten() {
    if (!this.written && !this.root.querySelector(".written")) return;
    for (const node of this.root.querySelectorAll(".pane [data-token]")) {
      const [first, count] = [Number(node.dataset.token), Number(node.dataset.count ?? 1)];
      node.classList.toggle("written", Array.from({ length: count }).some((_, at) => this.written?.has(first + at)));
    }
  }

  hover(target) {
    this.tooltip.hidden = !target;
    const token = target && Number(target.dataset.token);
    this.mark("linked", token, Boolean(target?.dataset.count));
    if (!target) return;
    this.tooltip.replaceChildren(...drawTooltip(this.tokens, token, token + Number(target.dataset.count ?? 1)));
    const { left, top, bottom } = target.getClientRects()[0];
    const { offsetWidth, offsetHeight } = this.tooltip;
    const fitsBelow = bottom + offsetHeight + 12 < innerHeight;
    this.tooltip.style.left = `${Math.max(4, Math.min(left, innerWidth - offsetWidth - 20))}px`;
    this.tooltip.style.top = `${fitsBelow ? bottom + 6 : top - offsetHeight - 6}px`;
  }

  onClick(target) {
    if (!target) return;
    // Further clicks on a segment step through its tokens, and then let go.
    const first = Number(target.dataset.token);
    const step = this.selected === null ? -1 : this.selected - first;
    const count = Number(target.dataset.count ?? 1);
    if (step < 0 || step >= count) this.select(first);
    else this.select(step + 1 < count ? this.selected + 1 : null);
  }

  onKey(event) {
    const shown = this.tokens.shownTokens;
    const [now, last] = [this.selected === null ? null : lowerBound(shown, this.selected), shown.length - 1];
    const moves = { ArrowRight: now === null ? 0 : now + 1, ArrowLeft: (now ?? 1) - 1, Home: 0, End: last };
    if (event.key === "Escape") this.select(null);
    if (!(event.key in moves) || last < 0) return;
    event.preventDefault();
    this.select(shown[Math.max(0, Math.min(last, moves[event.key]))]);
  }

  /** It goes on from its own last step. After any other choice, it begins again. */
  stepByProbability(step) {
    const order = this.tokens.leastLikely;
    const now = this.selected !== null && this.selected === this.stepped ? order.indexOf(this.selected) : -1;
    if (order.length) this.select((this.stepped = order[Math.max(0, Math.min(order.length - 1, now + step))]));
  }

  reveal(token) {
    const segment = this.tokens.segmentOf(token);
    const selector = `[data-segment="${segment}"]`;
    this.text.reveal(this.tokens.look.raw_pieces ? token : segment, selector);
    if (this.tokens.look.show_ids) this.ids.reveal(token, selector);
  }

  setSelected(token) {
    this.selected = token;
    if (token !== null) {
      this.written = this.caret = null;
      this.markWritten();
      this.reveal(token);
    }
    this.describeSelection();
    this.announce();
  }

  /** For the template's editor, and for the messages. */
  announce() {
    const detail = this.selected === null ? [] : this.tokens.originsOf(this.selected);
    if (this.tokens.origins.length) document.dispatchEvent(new CustomEvent("tokviz-origins", { detail }));
  }

  select(token) {
    this.setSelected(token);
    this.hasChosen = true;
    if (!this.tokens.look.reports_selection) return;
    const selection = `${this.tokens.identity}:${token}`;
    clearTimeout(this.reporting);
    this.reporting = setTimeout(() => this.report("selection", selection), REPORT_MS);
  }

  describeSelection() {
    const { tokens, selected } = this;
    this.mark("selected", selected);
    const hint = tokens.origins.length ? "Click a token, or use ← and →, to see what wrote it." : HINT;
    const written = this.written && `The caret's ${this.caret.unit} wrote ${this.written.size} of the tokens.`;
    const idle = written || (tokens.count ? (tokens.look.show_ids || tokens.odds ? hint : "") : "No tokens.");
    this.status.replaceChildren(...(selected === null ? [idle] : drawCloserLook(tokens, selected)));
    if (tokens.odds) this.alternatives.replaceChildren(...drawAlternatives(tokens, selected));
  }
}

export default function ({ data, parentElement, setTriggerValue }) {
  if (!views.has(parentElement)) views.set(parentElement, new View(parentElement));
  const view = Object.assign(views.get(parentElement), { report: setTriggerValue });
  view.receive(data);
  view.listening?.abort(); // Streamlit calls this for each new payload, but cleans up only at the end
  view.listening = new AbortController();
  const { signal } = view.listening;
  document.addEventListener("tokviz-live", ({ detail }) => view.follow(detail), { signal });
  document.addEventListener("tokviz-run", ({ detail }) => view.adopt(detail.selection), { signal });
  document.addEventListener("tokviz-caret", ({ detail }) => view.tokens.origins.length && view.followCaret(detail, true), { signal });
  document.addEventListener("tokviz-editor", () => view.announce(), { signal });
  if (window.tokvizRun) view.adopt(window.tokvizRun.selection);
  return () => view.listening.abort();
}
