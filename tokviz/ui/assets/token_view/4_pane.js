// A scrolling pane that holds elements only for the blocks of items that are in sight.

const BLOCK_ITEMS = 40;
const MOST_BLOCKS = 400; // each one that is watched costs time in every frame
const LONGEST_BLOCK = 600;
const SHORT_TEXT = 1000; // drawn whole, so that the browser's search finds all of it
const CHARACTER_EMS = 0.62;

class Pane {
  constructor(node, onDraw) {
    Object.assign(this, { node, onDraw, blocks: [], scrollTop: 0 });
    node.addEventListener("scroll", () => (this.scrollTop = node.scrollTop), { passive: true });
    this.observer = new IntersectionObserver(
      (changes) => changes.forEach((change) => this.setDrawn(change.target, change.isIntersecting || this.isWhole)),
      { root: node, rootMargin: "120px 0px" },
    );
  }

  /** Reading sizes forces a layout, so it is done on a resize and not on each keystroke. */
  measure() {
    const style = getComputedStyle(this.node);
    const width = this.node.clientWidth - 2 * parseFloat(style.paddingLeft);
    this.columns = Math.max(12, Math.floor(width / (CHARACTER_EMS * parseFloat(style.fontSize))) || 60);
    this.lineHeight = parseFloat(style.lineHeight) || 26;
    this.height = this.node.clientHeight;
  }

  /**
   * `cut(first)` gives the end of the block that starts there, and its lines. A block that is
   * drawn stays as it is if its `signature(first, last)` has not changed.
   */
  show({ count, draw, cut, signature, isWhole = false }) {
    Object.assign(this, { draw, signature, isWhole });
    let [index, top] = [0, 0];
    for (let first = 0; first < count; index++) {
      const { last, lines } = cut(first, this.columns);
      const block = (this.blocks[index] ??= this.node.appendChild(element("div", "block")));
      const bottom = top + lines * this.lineHeight;
      Object.assign(block, { first, last });
      if (!block.drawn) block.style.height = `${bottom - top}px`;
      const isInSight = top <= this.scrollTop + this.height && bottom >= this.scrollTop;
      if (block.drawn || isInSight || isWhole) this.setDrawn(block, true);
      this.observer.observe(block);
      [first, top] = [last, bottom];
    }
    for (const block of this.blocks.splice(index)) {
      this.observer.unobserve(block);
      block.remove();
    }
  }

  setDrawn(block, wanted) {
    const drawn = wanted && block.isConnected && this.signature(block.first, block.last);
    if (drawn === (block.drawn ?? false)) return;
    block.drawn = drawn;
    block.style.height = drawn ? "" : `${block.offsetHeight}px`;
    block.replaceChildren();
    if (!drawn) return;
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

/** Blocks of running text. Each ends with a line, or in a very long line with a word. */
function cutAtLines(count, textOf) {
  const least = Math.max(BLOCK_ITEMS, count / MOST_BLOCKS);
  return (first, columns) => {
    let [last, lines, column] = [first, 0, 0];
    while (last < count) {
      const text = textOf(last++);
      const rows = text.includes("\n") ? text.split("\n") : [text];
      for (const row of rows.slice(0, -1)) {
        lines += Math.max(1, Math.ceil((column + row.length) / columns));
        column = 0;
      }
      column += rows.at(-1).length;
      const size = last - first;
      if (size >= least && text.endsWith("\n")) break;
      if (size >= least + LONGEST_BLOCK && (size >= least + 2 * LONGEST_BLOCK || text.includes(" "))) break;
    }
    return { last, lines: lines + Math.ceil(column / columns) };
  };
}

function segmentItems(tokens) {
  const { segmentCount: count, textBounds, tokenBounds, lost } = tokens;
  return {
    count,
    isWhole: count <= SHORT_TEXT,
    draw: (segment) => drawSegment(tokens, segment),
    cut: cutAtLines(count, (segment) => tokens.textOf(segment)),
    signature: (first, last) => {
      const [start, end] = [textBounds[first], textBounds[last]];
      return [
        tokens.signature(tokenBounds[first], tokenBounds[last]),
        tokens.text.slice(start, end),
        first,
        textBounds.subarray(first, last),
        tokenBounds.subarray(first, last),
        lost.subarray(lowerBound(lost, start), lowerBound(lost, end)),
      ].join();
    },
  };
}

function pieceItems(tokens) {
  return {
    count: tokens.count,
    draw: (token) => drawPiece(tokens, token),
    cut: cutAtLines(tokens.count, (token) => ` ${tokens.piece(token)}`),
    signature: (first, last) => tokens.signature(first, last),
  };
}

/** IDs stand in a grid, so that its blocks can be small and still end with a row. */
function idItems(tokens, pane) {
  const widest = tokens.ids.reduce((most, id) => Math.max(most, id.length), 3);
  const perRow = Math.max(1, Math.floor(pane.columns / (widest + 1.5)));
  pane.node.style.setProperty("--per-row", perRow);
  return {
    count: tokens.look.show_ids ? tokens.count : 0,
    draw: (token) => drawId(tokens, token),
    cut: (first) => {
      const last = Math.min(tokens.count, first + perRow * Math.max(4, Math.ceil(tokens.count / perRow / MOST_BLOCKS)));
      return { last, lines: Math.ceil((last - first) / perRow) };
    },
    signature: (first, last) => tokens.signature(first, last),
  };
}
