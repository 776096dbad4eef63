// Reads what tokviz/display/payload.py packs.

const INTEGERS = { 1: Int8Array, 2: Int16Array, 4: Int32Array };
const UNSHADED = ["", "-none"];

/** The first index at which a sorted column holds `value` or more. */
function lowerBound(column, value) {
  let [low, high] = [0, column.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (column[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

class Tokens {
  constructor(bytes) {
    let offset = 4 + new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
    Object.assign(this, JSON.parse(new TextDecoder().decode(bytes.subarray(4, offset))));
    for (const [name, [length, sent, size, isSteps]] of Object.entries(this.columns)) {
      // Copied, because the bytes arrive unaligned.
      const values = new INTEGERS[size](new Uint8Array(bytes.subarray(offset, (offset += sent * size))).buffer);
      const column = (this[name] = sent < length ? new Int32Array(length).fill(values[0]) : Int32Array.from(values));
      if (isSteps) for (let index = 1; index < length; index++) column[index] += column[index - 1];
    }
    this.count = this.entries.length;
    // What is drawn: all but the tokens that are folded into an earlier one.
    const upTo = (length) => new Int32Array(length).map((_, index) => index);
    this.shownTokens = upTo(this.count).filter((token) => this.repeats[token]);
    this.shownSegments = upTo(this.textBounds.length - 1).filter((segment) => {
      const [first, last] = [this.tokenBounds[segment], this.tokenBounds[segment + 1]];
      return last - first !== 1 || this.repeats[first];
    });
  }

  id(token) {
    return this.odds ? (this.odds.ids[token] ?? "") : this.ids[this.entries[token]];
  }

  piece(token) {
    return this.pieces[this.entries[token]];
  }

  /** For a token with no text of its own. */
  label(token, name = this.piece(token) || (this.odds ? "∅" : this.id(token))) {
    return this.repeats[token] > 1 ? `${name} ×${this.repeats[token]}` : name;
  }

  hex(token) {
    return this.bytes[this.entries[token]];
  }

  kind(token) {
    return this.kindNames[this.kinds[token]];
  }

  group(token) {
    return this.legend?.[this.groups[token]][0];
  }

  tone(token) {
    return this.legend ? this.legend[this.groups[token]][1] : this.groups[token];
  }

  /** The positions of the tokens that have a probability, from the least likely on. */
  get leastLikely() {
    const { logprobs } = this.odds;
    return (this.ranked ??= [...logprobs.keys()].filter((token) => logprobs[token] !== null).sort((a, b) => logprobs[a] - logprobs[b]));
  }

  /** The tokens before and after an edit keep their groups. Those between are in none yet. */
  keepShading(earlier) {
    this.legend = earlier.legend.at(-1) === UNSHADED ? earlier.legend : [...earlier.legend, UNSHADED];
    this.shownLegend = earlier.shownLegend;
    this.groups.fill(this.legend.length - 1);
    const most = Math.min(this.count, earlier.count);
    let kept = 0;
    for (; kept < most && this.id(kept) === earlier.id(kept); kept++) this.groups[kept] = earlier.groups[kept];
    for (let [now, then] = [this.count - 1, earlier.count - 1]; kept++ < most && this.id(now) === earlier.id(then); ) {
      this.groups[now--] = earlier.groups[then--];
    }
  }

  /** Of a prompt: what wrote the characters of a token. */
  originsOf(token) {
    return this.origins.filter(({ span }) => span[0] < this.ends[token] && this.starts[token] < span[1]);
  }

  /** The tokens that were written by this span of the template, or by a macro that it calls. */
  writtenBy([start, end]) {
    const isInside = (span) => span[0] < end && start < span[1];
    const found = new Set();
    for (const { span } of this.origins.filter(({ source, calls }) => [source, ...calls].some(isInside))) {
      for (let token = lowerBound(this.ends, span[0] + 1); this.starts[token] < span[1]; token++) found.add(token);
    }
    return found;
  }

  segmentOf(token) {
    return lowerBound(this.tokenBounds, token + 1) - 1;
  }

  tokensOf(segment) {
    return [this.tokenBounds[segment], this.tokenBounds[segment + 1]];
  }

  textOf(segment) {
    return this.text.slice(this.textBounds[segment], this.textBounds[segment + 1]);
  }

  isCut(segment) {
    return this.cuts.some(([start, end]) => start < this.textBounds[segment + 1] && this.textBounds[segment] < end);
  }

  /** Where the lost characters of a segment are, counted from its start. */
  lostIn(segment) {
    const [start, end] = [this.textBounds[segment], this.textBounds[segment + 1]];
    const inside = this.lost.subarray(lowerBound(this.lost, start), lowerBound(this.lost, end));
    return new Set(inside.map((place) => place - start));
  }

  /** Equal for two stretches of tokens that are drawn alike. */
  signature(first, last) {
    const parts = [first, this.look.white_space, this.look.raw_pieces, this.cuts];
    for (let token = first; token < last; token += this.repeats[token] || 1) {
      parts.push(this.id(token), this.piece(token), this.kinds[token], this.tone(token));
      parts.push(this.segmentOf(token), this.repeats[token]);
    }
    return parts.join();
  }

  allIds() {
    return `[${Array.from(this.entries, (_, token) => this.id(token)).join(", ")}]`;
  }
}
