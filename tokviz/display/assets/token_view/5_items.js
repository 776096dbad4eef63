// What each pane shows, and how that is cut into blocks.

const BLOCK_ITEMS = 40;
const MOST_BLOCKS = 400; // each one that is watched costs time in every frame
const LONGEST_BLOCK = 600;
const SHORT_TEXT = 1000; // drawn whole, so that the browser's search finds all of it

/** Blocks of running text. Each ends with a line, or in a very long line with a word. */
function cutAtLines(items, textOf) {
  const count = items.length;
  const least = Math.max(BLOCK_ITEMS, count / MOST_BLOCKS);
  return (first, columns) => {
    let [last, lines, column] = [first, 0, 0];
    while (last < count) {
      const text = textOf(items[last++]);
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
  const { shownSegments: items, textBounds, tokenBounds, lost } = tokens;
  return {
    items,
    isWhole: items.length <= SHORT_TEXT,
    draw: (segment) => drawSegment(tokens, segment),
    cut: cutAtLines(items, (segment) => tokens.textOf(segment)),
    signature: (first, last) => {
      const [start, end] = [textBounds[first], textBounds[last]];
      return [
        tokens.signature(tokenBounds[first], tokenBounds[last]),
        tokens.text.slice(start, end),
        textBounds.subarray(first, last),
        tokenBounds.subarray(first, last),
        lost.subarray(lowerBound(lost, start), lowerBound(lost, end)),
      ].join();
    },
  };
}

function pieceItems(tokens) {
  return {
    items: tokens.shownTokens,
    draw: (token) => drawPiece(tokens, token),
    cut: cutAtLines(tokens.shownTokens, (token) => ` ${tokens.piece(token)}`),
    signature: (first, last) => tokens.signature(first, last),
  };
}

/** IDs stand in a grid, so that its blocks can be small and still end with a row. */
function idItems(tokens, pane) {
  const items = tokens.look.show_ids ? tokens.shownTokens : [];
  const widest = items.reduce((most, token) => Math.max(most, tokens.label(token, tokens.id(token)).length), 3);
  const perRow = Math.max(1, Math.floor(pane.columns / (widest + 1.5)));
  const perBlock = perRow * Math.max(4, Math.ceil(items.length / perRow / MOST_BLOCKS));
  pane.node.style.setProperty("--per-row", perRow);
  return {
    items,
    draw: (token) => drawId(tokens, token),
    cut: (first) => {
      const last = Math.min(items.length, first + perBlock);
      return { last, lines: Math.ceil((last - first) / perRow) };
    },
    signature: (first, last) => tokens.signature(first, last),
  };
}
