// A scrolling pane that holds elements only for the blocks of items that are in sight.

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
   * drawn stays as it is if its `signature(from, to)` has not changed.
   */
  show({ items, draw, cut, signature, isWhole = false }) {
    Object.assign(this, { draw, signature, isWhole });
    let [index, top] = [0, 0];
    for (let first = 0; first < items.length; index++) {
      const { last, lines } = cut(first, this.columns);
      const block = (this.blocks[index] ??= this.node.appendChild(element("div", "block")));
      const bottom = top + lines * this.lineHeight;
      block.items = items.subarray(first, last);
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
    const drawn = wanted && block.isConnected && this.signature(block.items[0], block.items.at(-1) + 1);
    if (drawn === (block.drawn ?? false)) return;
    block.drawn = drawn;
    block.style.height = drawn ? "" : `${block.offsetHeight}px`;
    block.replaceChildren();
    if (!drawn) return;
    for (const item of block.items) block.append(this.draw(item));
    this.onDraw();
  }

  /** Scrolls this pane alone, where scrollIntoView would move the page too. */
  reveal(item, selector) {
    const block = this.blocks.find(({ items }) => item <= items.at(-1));
    this.setDrawn(block, true);
    const target = block.querySelector(selector)?.getBoundingClientRect();
    const frame = this.node.getBoundingClientRect();
    if (target && (target.top < frame.top || target.bottom > frame.bottom)) {
      this.node.scrollTop += target.top - frame.top - frame.height / 3;
    }
  }
}
