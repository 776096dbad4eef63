// What the tooltip and the closer look say about a token.

const MOST_ROWS = 8;
const MOST_CHARACTERS = 4;
const KIND_WORDS = {
  inserted: "added by the tokenizer",
  unknown: "unknown: its text is lost",
  invalid: "not in the vocabulary",
};

function clipped(text, longest) {
  return text.length > longest ? `${text.slice(0, longest)}…` : text;
}

function remarks(tokens, token) {
  const kind = tokens.kind(token);
  const origins = tokens.originsOf(token).map(({ line, field }) => `line ${line}${field ? `, ${field}` : ""}`);
  return [...new Set(origins), kind === "regular" ? "" : (KIND_WORDS[kind] ?? kind), tokens.group(token)].filter(Boolean);
}

function drawTooltip(tokens, first, last) {
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  const table = element("table", "", row("th", ["Position", "ID", "Piece", "Bytes"]));
  for (let token = first; token < Math.min(last, first + MOST_ROWS); token++) {
    const piece = clipped(spelledOut(tokens.piece(token)), 32);
    table.append(row("td", [token, tokens.id(token), piece, clipped(tokens.hex(token), 35)]));
  }
  const more = last - first > MOST_ROWS ? [`and ${last - first - MOST_ROWS} more`] : [];
  return [table, element("div", "", [...more, ...remarks(tokens, first)].join(" · "))];
}

function drawCloserLook(tokens, token) {
  const characters = [...new Set(tokens.textOf(tokens.segmentOf(token)).slice(0, 200))];
  const unusual = characters.filter((character) => !/[ -~]/.test(character));
  const names = unusual
    .slice(0, MOST_CHARACTERS)
    .map((character) => `${codePoint(character)} ${tokens.names[character] ?? ""}`.trim());
  const facts = [
    `position ${token}`,
    `ID ${tokens.id(token)}`,
    `bytes ${clipped(tokens.hex(token), 47) || "none"}`,
    `span ${tokens.starts[token]}–${tokens.ends[token]}`,
    ...remarks(tokens, token),
    ...names,
  ];
  const piece = element("bdi", "piece", clipped(spelledOut(tokens.piece(token)), 48));
  return [piece, ` ${facts.join(" · ")}${unusual.length > MOST_CHARACTERS ? " …" : ""}`];
}
