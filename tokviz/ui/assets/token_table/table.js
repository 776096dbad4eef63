// The table of added tokens. It edits JSON in a hidden text area, so the tab protects its edits too.

const SIGNS = { " ": "␣", "\n": "↵", "\r": "␍", "\t": "⇥" }; // a cell would hide these
const MEANINGS = Object.fromEntries(Object.entries(SIGNS).map((pair) => pair.reverse()));
const ROWS_AT_ONCE = 100;

const swapped = (text, table) => Array.from(text, (letter) => table[letter] ?? letter).join("");

const make = (tag, properties, ...children) => Object.assign(element(tag, "", ...children), properties);

class Table {
  records = [];
  shown = ROWS_AT_ONCE;

  /** `blank` is the record of a new token. */
  constructor(parent, blank) {
    this.frame = parent.closest(".st-key-token_table");
    this.flags = Object.keys(blank).filter((name) => name !== "content");
    this.body = make("tbody");
    const names = ["token (␣ is a space)", ...this.flags].map((name) => make("th", {}, name));
    const table = make("table", { ariaLabel: "Tokens to add, with their flags" }, make("thead", {}, make("tr", {}, ...names, make("td"))), this.body);
    const scroller = make("div", { onscroll: () => scroller.scrollHeight - scroller.scrollTop < 1000 && this.show(this.shown + ROWS_AT_ONCE) }, table);
    this.adder = make("button", { onclick: () => this.add(blank) }, "+ Add a token");
    this.root = parent.appendChild(make("fieldset", { className: "tokviz-table" }, scroller, this.adder));
    new MutationObserver(() => this.read()).observe(this.frame, { childList: true, characterData: true, subtree: true, attributeFilter: ["disabled"] });
    this.read();
  }

  read() {
    this.area = this.frame.querySelector("textarea");
    const isDisabled = !this.area?.value || this.area.disabled;
    if (this.root.disabled !== isDisabled) this.root.disabled = isDisabled;
    if (!this.area?.value || this.area.value === this.text) return;
    this.records = JSON.parse((this.text = this.area.value));
    this.show(this.shown);
  }

  write() {
    fill(this.area, (this.text = JSON.stringify(this.records)));
    this.show(this.shown);
  }

  /** Rows are changed in place, which keeps the focus and the caret. */
  show(count) {
    this.shown = count;
    const records = this.records.slice(0, count);
    while (this.body.rows.length > records.length) this.body.lastChild.remove();
    records.forEach((record, at) => {
      const [cell, ...boxes] = (this.body.rows[at] ?? this.body.appendChild(this.row(at))).querySelectorAll("input");
      if (swapped(cell.value, MEANINGS) !== record.content) cell.value = swapped(record.content, SIGNS);
      boxes.forEach((box, index) => (box.checked = record[this.flags[index]]));
    });
  }

  row(at) {
    const set = (name, value) => [(this.records[at][name] = value), this.write()];
    const cell = make("input", { ariaLabel: `Token ${at + 1}`, spellcheck: false, autocapitalize: "off" });
    cell.oninput = () => set("content", swapped(cell.value, MEANINGS));
    cell.onblur = () => (cell.value = swapped(cell.value, SIGNS));
    const boxes = this.flags.map((flag) =>
      make("input", { type: "checkbox", ariaLabel: `${flag} of token ${at + 1}`, onchange: ({ target }) => set(flag, target.checked) }));
    const remover = make("button", { ariaLabel: `Remove token ${at + 1}`, onclick: (event) => event.detail < 2 && this.remove(at) }, "✕");
    return make("tr", {}, ...[cell, ...boxes, remover].map((part) => make("td", {}, part)));
  }

  add(blank) {
    this.shown = Math.max(this.shown, this.records.push({ ...blank }));
    this.write();
    this.body.lastChild.querySelector("input").focus();
  }

  remove(at) {
    this.records.splice(at, 1);
    this.write();
    if (at === this.records.length) this.adder.focus();
  }
}

export default function ({ data, parentElement }) {
  if (!parentElement.querySelector(".tokviz-table")) new Table(parentElement, data);
}
