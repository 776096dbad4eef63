// A scrolling pane that holds elements only for the blocks of items that are in sight.

const BLOCK_ITEMS = 300;
const CHARACTER_EMS = 0.62;

class Pane {
  constructor(node, onDraw) {
    this.node = node;
    this.onDraw = onDraw;
    this.observer = new IntersectionObserver(
      (changes) => changes.forEach((change) => this.setDrawn(change.target, change.isIntersecting)),
      { root: node, rootMargin: "400px 0px" },
    );
  }

  /** `textOf(item)` sizes a block that is not drawn yet, and lets it end with a line or a word. */
  show(count, draw, textOf) {
    const { scrollTop, clientWidth, clientHeight } = this.node;
    const style = getComputedStyle(this.node);
    const columns = Math.max(20, clientWidth / (CHARACTER_EMS * parseFloat(style.fontSize)) || 60);
    const lineHeight = parseFloat(style.lineHeight) || 26;
    this.observer.disconnect();
    this.draw = draw;
    this.blocks = [];
    const inSight = [];
    for (let first = 0, top = 0; first < count; ) {
      const { last, lines } = nextBlock(first, count, textOf, columns);
      const block = Object.assign(element("div", "block"), { first, last });
      block.style.height = `${lines * lineHeight}px`;
      if (top <= scrollTop + clientHeight && top + lines * lineHeight >= scrollTop) inSight.push(block);
      this.blocks.push(block);
      [first, top] = [last, top + lines * lineHeight];
    }
    this.node.replaceChildren(...this.blocks);
    for (const block of inSight) this.setDrawn(block, true);
    for (const block of this.blocks) this.observer.observe(block);
    if (scrollTop) this.node.scrollTop = scrollTop;
  }

  setDrawn(block, wanted) {
    if (wanted === Boolean(block.drawn)) return;
    block.drawn = wanted;
    block.style.height = wanted ? "" : `${block.offsetHeight}px`;
    block.replaceChildren();
    if (!wanted) return;
    for (let item = block.first; item < block.last; item++) block.append(this.draw(item));
    this.onDraw();
  }

  /** Scrolls this pane alone, where scrollIntoView would move the page too. */
  reveal(item, selector) {
    const block = this.blocks.find(({ last }) => item < last);
    this.setDrawn(block, true);
    const target = block.querySelector(selector)?.getBoundingClientRect();
    const frame = this.node.getBoundingClientRect();
    if (target && (target.top < frame.top || target.bottom > frame.bottom)) {
      this.node.scrollTop += target.top - frame.top - frame.height / 3;
    }
  }
}

function nextBlock(first, count, textOf, columns) {
  let [last, lines, column] = [first, 0, 0];
  while (last < count) {
    const text = textOf(last++);
    const rows = text.includes("\n") ? text.split("\n") : [text];
    for (const row of rows.slice(0, -1)) {
      lines += Math.max(1, Math.ceil((column + row.length) / columns));
      column = 0;
    }
    column += rows.at(-1).length;
    const size = (last - first) / BLOCK_ITEMS;
    const atWord = () => last < count && textOf(last).startsWith(" ");
    if ((size >= 1 && text.endsWith("\n")) || (size >= 3 && atWord()) || size >= 4) break;
  }
  return { last, lines: lines + Math.ceil(column / columns) };
}
