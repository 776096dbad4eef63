// From tokens to elements. Text only ever becomes text nodes. Marks and labels are drawn by CSS,
// so that the text pane holds the input and nothing else.

const INVISIBLE = /[\p{White_Space}\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}]/u;
const UNITS = /\p{RGI_Emoji}|[\s\S]/gv;
const NAMED = {
  "\r": "CR", "\u00a0": "NBSP", "\u00ad": "SHY", "\u200b": "ZWSP", "\u200c": "ZWNJ",
  "\u200d": "ZWJ", "\u200e": "LRM", "\u200f": "RLM", "\u202f": "NNBSP", "\ufeff": "BOM",
};
const BLANKS = { " ": "space", "\t": "tab", "\n": "newline" };
const JOINED = /[\u0590-\u08ff\u1800-\u18af\ufb1d-\ufdff\ufe70-\ufefc\u{1e900}-\u{1e95f}]/u;
const LONGEST_MARKED = 2000;
const MOST_SWATCHES = 12;

function codePoint(character) {
  return `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
}

function spelledOut(text) {
  const escapes = { " ": " ", "\n": "\\n", "\t": "\\t", "\r": "\\r" };
  return text.replace(new RegExp(INVISIBLE, "gu"), (found) => escapes[found] ?? `‹${codePoint(found)}›`);
}

function drawCharacter(character, isLost, showAll) {
  const blank = BLANKS[character];
  if (blank) return showAll || character === "\n" ? element("span", blank, character) : character;
  const isUnseen = INVISIBLE.test(character);
  const lost = isLost ? " lost" : "";
  if (!isUnseen || !(showAll || isLost || /(?!\r)\p{Cc}/u.test(character))) {
    return isLost ? element("span", lost, character) : character;
  }
  const mark = element("span", `unseen${lost}`, character);
  mark.dataset.label = NAMED[character] ?? codePoint(character);
  return mark;
}

function drawText(into, text, lost, showAll) {
  if (text.length > LONGEST_MARKED || (!lost.size && !INVISIBLE.test(text))) {
    into.append(text);
    into.classList.toggle("lost", lost.size > 0);
    return;
  }
  // An emoji keeps its joiners, unless the tokenizer lost them.
  let place = 0;
  for (const unit of lost.size ? text : text.match(UNITS)) {
    const isEmoji = [...unit].length > 1;
    into.append(isEmoji ? unit : drawCharacter(unit, lost.has(place), showAll));
    place += unit.length;
  }
  into.normalize();
}

/** A background, because an element between two letters would break their joining. */
function countBadge(count) {
  const width = 2 + 6 * String(count).length;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="11">
    <rect width="${width}" height="11" rx="3" fill="#545a70"/>
    <text x="50%" y="8.7" font-size="9" font-family="sans-serif" font-weight="bold" fill="#fff"
      text-anchor="middle">${count}</text></svg>`;
  return `url("data:image/svg+xml,${encodeURIComponent(svg)}")`;
}

function tokenElement(tokens, token, segment, kind = tokens.kind(token)) {
  const made = element("span", `token ${kind} tone${tokens.tone(token)}`);
  Object.assign(made.dataset, { token, segment });
  return made;
}

function drawSegment(tokens, segment) {
  const [first, last] = tokens.tokensOf(segment);
  const text = last - first === 1 && tokens.repeats[first] > 1 ? "" : tokens.textOf(segment);
  let [made, lost] = [element("span", tokens.isCut(segment) ? "uncovered cut" : "uncovered"), tokens.lostIn(segment)];
  if (first < last) {
    const oddest = tokens.kinds.subarray(first, last).reduce((a, b) => Math.max(a, b));
    made = tokenElement(tokens, first, segment, tokens.kindNames[oddest]);
    // A character is as unexpected as the least likely of its tokens.
    if (tokens.odds) made.classList.replace(`tone${tokens.tone(first)}`, `tone${tokens.legend[tokens.groups.subarray(first, last).reduce((a, b) => Math.max(a, b))][1]}`);
    if (made.matches(".unknown") && last - first === 1 && lost.size === text.length) lost = new Set();
    if (last - first > 1) {
      made.dataset.count = last - first;
      made.style.setProperty("--badge", countBadge(last - first));
    }
    if (JOINED.test(text)) made.classList.add("joined");
    if (!text) made.dataset.label = tokens.label(first);
    else if (/^[\p{Cc}\p{Default_Ignorable_Code_Point}]+$/u.test(text)) made.classList.add("thin");
  }
  drawText(made, text, lost, tokens.look.white_space);
  if (first === last || !/^ \S{1,24}$/.test(text)) return made;
  // A line would break after the space, in the middle of the token. Let it break before.
  made.classList.add("unbroken");
  const breakable = new DocumentFragment();
  breakable.append(document.createElement("wbr"), made);
  return breakable;
}

function drawPiece(tokens, token) {
  const made = tokenElement(tokens, token, tokens.segmentOf(token));
  made.append(spelledOut(tokens.label(token)));
  return made;
}

function drawId(tokens, token) {
  const made = tokenElement(tokens, token, tokens.segmentOf(token));
  made.append(tokens.label(token, tokens.id(token)));
  return made;
}

function drawLegend(tokens) {
  const swatch = ([name, tone]) => element("span", `token tone${tone}`, name);
  const used = tokens.shownLegend;
  const distinct = new Map(used.map((entry) => [entry[0], entry]));
  const more = distinct.size > MOST_SWATCHES ? [`and ${distinct.size - MOST_SWATCHES} more`] : [];
  return [...[...distinct.values()].slice(0, MOST_SWATCHES).map(swatch), ...more];
}
