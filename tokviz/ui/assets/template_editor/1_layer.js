// The template's colours and marks, on a layer behind Streamlit's own text area.

const COPIED_STYLES = ["fontFamily", "fontSize", "lineHeight", "letterSpacing", "paddingTop", "paddingBottom", "paddingRight", "tabSize"];

/** Spans that were made for `before`, moved past the one edit that gave `after`. */
function mover(before, after) {
  let [head, tail] = [0, 0];
  const most = Math.min(before.length, after.length);
  while (head < most && before[head] === after[head]) head++;
  while (tail < most - head && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const move = (at) => (at <= head ? at : Math.max(head, at + after.length - before.length));
  return ([start, end, name]) => [move(start), move(end), name];
}

class Layer {
  constructor(area, onNewText) {
    this.area = area;
    this.root = Object.assign(element("div", "tokviz-layer"), { ariaHidden: "true" });
    area.parentElement.append(this.root);
    area.parentElement.classList.add("tokviz-editor");
    area.spellcheck = false;
    area.addEventListener("scroll", () => this.follow(), { passive: true });
    // A text that a run sets fires no event, but React also writes it into the element.
    new MutationObserver(onNewText).observe(area, { childList: true, characterData: true, subtree: true });
    new ResizeObserver(() => this.fit()).observe(area);
  }

  fit() {
    const style = getComputedStyle(this.area);
    for (const name of COPIED_STYLES) this.root.style[name] = style[name];
    Object.assign(this.root.style, { width: `${this.area.clientWidth}px`, height: `${this.area.clientHeight}px` });
    this.follow();
  }

  follow() {
    this.root.scrollTop = this.area.scrollTop;
  }

  /** `spans` are [start, end, class], and may overlap. `lines` has a class for some, by their numbers. */
  draw(spans, lines) {
    const text = (this.text = this.area.value);
    const classes = new Array(text.length).fill("");
    for (const [start, end, name] of spans) for (let at = start; at < Math.min(end, text.length); at++) classes[at] += ` ${name}`;
    let start = 0;
    const texts = text.split("\n");
    texts.forEach((line, index) => {
      const runs = [];
      for (let at = 0; at < line.length; at++) {
        if (runs.at(-1)?.[0] === classes[start + at]) runs.at(-1)[1] += line[at];
        else runs.push([classes[start + at], line[at]]);
      }
      start += line.length + 1;
      const row = this.root.children[index] ?? this.root.appendChild(element("div", ""));
      row.className = `row ${lines[index + 1] ?? ""}`;
      row.dataset.line = index + 1;
      const signature = JSON.stringify(runs);
      if (row.signature !== signature) row.replaceChildren(...runs.map(([names, part]) => element("span", names.trim(), part)));
      row.signature = signature;
    });
    while (this.root.children.length > texts.length) this.root.lastChild.remove();
    this.follow();
  }

  /** Scrolls the editor alone, and not the page. */
  reveal(selector) {
    const [target, frame] = [this.root.querySelector(selector)?.getClientRects()[0], this.area.getBoundingClientRect()];
    if (target && (target.top < frame.top || target.bottom > frame.bottom)) this.area.scrollTop += target.top - frame.top - frame.height / 3;
    this.follow();
  }
}
