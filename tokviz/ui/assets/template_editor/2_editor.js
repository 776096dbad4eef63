// Links the template's editor and the messages with the token view, in both directions.

const AREA = ".st-key-chat_template_edited textarea";
const LONG_LINE = 160; // on such a line the caret stands for its tag alone

class Editor {
  origins = [];

  get layer() {
    const area = document.querySelector(AREA);
    if (area && !area.layer?.root.isConnected) area.layer = new Layer(area, () => this.onText());
    return area?.layer;
  }

  /** From the page's run, which may be older than what the visitor has typed since. */
  receive(bytes, parent) {
    this.marks = JSON.parse(new TextDecoder().decode(bytes));
    this.inputs = parent.querySelector(".tokviz-inputs") ?? parent.appendChild(element("div", "tokviz-inputs"));
    Object.assign(this.inputs, { tabIndex: 0, role: "group", ariaLabel: "The conversation" });
    this.draw();
    const { go } = this.marks;
    if (go && go.join() !== this.gone) this.whenDrawn(() => this.goTo(...go));
    this.gone = go?.join();
  }

  /** Streamlit loads a widget's code only when it first needs it. */
  whenDrawn(act, tries = 100) {
    if (!act() && tries) setTimeout(() => this.whenDrawn(act, tries - 1), 50);
  }

  goTo(kind, target) {
    const box = document.querySelector(kind === "line" ? AREA : `.st-key-${target} textarea`);
    if (!box || (kind === "line" && !box.value)) return false;
    box.focus({ preventScroll: true });
    box.scrollIntoView({ block: "nearest" });
    if (kind !== "line") return true;
    const start = box.value.split("\n", target - 1).reduce((sum, line) => sum + line.length + 1, 0);
    box.setSelectionRange(start, start);
    this.onCaret();
    this.layer.reveal(`[data-line="${target}"]`);
    return true;
  }

  onText() {
    if (this.layer && this.layer.text !== this.layer.area.value) this.draw();
  }

  draw() {
    const { layer, marks } = this;
    this.drawInputs();
    if (!layer) return false;
    const isCurrent = marks.text === layer.area.value;
    const written = this.origins.flatMap(({ source, calls }) => [[...source, "wrote"], ...calls.map((call) => [...call, "called"])]);
    const spans = [...marks.colours, ...marks.unreached.map((span) => [...span, "unreached"]), ...written];
    const lines = isCurrent ? Object.fromEntries(Object.keys(marks.findings).map((line) => [line, "finding"])) : {};
    if (isCurrent && marks.error) lines[marks.error] = "error";
    layer.draw(isCurrent ? spans : spans.map(mover(marks.text, layer.area.value)), lines);
    return true;
  }

  /** Beside the template the messages are only listed. In their own view their boxes are marked. */
  drawInputs() {
    const paths = new Set(this.origins.map(({ field }) => field?.match(/^\w+\[\d+]/)?.[0]));
    const rows = (this.layer ? this.marks.inputs : []).map(([path, name, text]) =>
      element("div", paths.has(path) ? "used" : "", element("b", "", name), " ", element("bdi", "", text)));
    this.inputs.replaceChildren(...rows);
    this.inputs.hidden = !rows.length;
    document.querySelectorAll('[class*="st-key-entry_"]').forEach((entry, index) => entry.toggleAttribute("data-used", paths.has(`messages[${index}]`)));
  }

  onOrigins(origins) {
    if (!origins.length && !this.origins.length) return;
    this.origins = origins;
    this.draw();
    if (!origins.length) return;
    this.layer?.reveal(".wrote");
    const used = this.inputs.querySelector(".used") ?? document.querySelector("[data-used]");
    let frame = used?.parentElement;
    while (frame && getComputedStyle(frame).overflowY !== "auto") frame = frame.parentElement;
    if (frame && !frame.matches('[data-testid="stMain"]')) frame.scrollTop += used.getBoundingClientRect().top - frame.getBoundingClientRect().top - 4;
  }

  onCaret() {
    const area = document.querySelector(AREA);
    const span = area && area === document.activeElement ? this.spanAt(area.value, area.selectionStart, area.selectionEnd) : null;
    if (`${span}` === `${this.caret}`) return;
    this.caret = span;
    document.dispatchEvent(new CustomEvent("tokviz-caret", { detail: span }));
  }

  spanAt(text, start, end) {
    if (start < end) return Object.assign([start, end], { unit: "selection" });
    const line = [start ? text.lastIndexOf("\n", start - 1) + 1 : 0, (`${text}\n`).indexOf("\n", start) + 1];
    if (line[1] - line[0] <= LONG_LINE) return Object.assign(line, { unit: "line" });
    const edges = this.marks.colours.filter(([, , name]) => name === "tag");
    const [before, after] = [edges.findLast(([, last]) => last <= start), edges.find(([first]) => first >= start)];
    return Object.assign([before?.[1] ?? 0, after?.[0] ?? text.length], { unit: "place" });
  }
}

export default function ({ data, parentElement }) {
  const isNew = !window.tokvizEditor;
  const editor = (window.tokvizEditor ??= new Editor());
  editor.receive(data, parentElement);
  editor.whenDrawn(() => editor.draw() || !editor.marks.hasArea);
  if (isNew) {
    const listen = (type, handle) => document.addEventListener(type, (event) => editor.inputs.isConnected && handle(event));
    listen("input", (event) => event.target.matches(AREA) && editor.onText());
    listen("tokviz-origins", ({ detail }) => editor.onOrigins(detail));
    for (const type of ["selectionchange", "focusin"]) listen(type, () => editor.onCaret());
  }
  document.dispatchEvent(new CustomEvent("tokviz-editor"));
}
