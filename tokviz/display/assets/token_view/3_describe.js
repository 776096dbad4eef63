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

function percent(logprob) {
  if (logprob === null) return "no probability";
  const share = 100 * Math.exp(logprob);
  if (share < 0.001) return "under 0.001%";
  return share > 99.9 ? "over 99.9%" : `${Number(share.toPrecision(share >= 10 ? 3 : 2))}%`;
}

function remarks(tokens, token) {
  const kind = tokens.kind(token);
  const origins = tokens.originsOf(token).map(({ line, field }) => `line ${line}${field ? `, ${field}` : ""}`);
  return [...new Set(origins), kind === "regular" ? "" : (KIND_WORDS[kind] ?? kind), tokens.odds ? "" : tokens.group(token)].filter(Boolean);
}

function drawTooltip(tokens, first, last) {
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  const hasIds = tokens.id(first) !== "";
  const cells = (position, id, piece, bytes, probability) => [position, ...(hasIds ? [id] : []), piece, bytes, ...(tokens.odds ? [probability] : [])];
  const table = element("table", "", row("th", cells("Position", "ID", "Piece", "Bytes", "Probability")));
  for (let token = first; token < Math.min(last, first + MOST_ROWS); token++) {
    const piece = clipped(spelledOut(tokens.piece(token)), 32);
    table.append(row("td", cells(token, tokens.id(token), piece, clipped(tokens.hex(token), 35), tokens.odds && percent(tokens.odds.logprobs[token]))));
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
    ...(tokens.odds ? [percent(tokens.odds.logprobs[token])] : []),
    ...(tokens.id(token) === "" ? [] : [`ID ${tokens.id(token)}`]),
    `bytes ${clipped(tokens.hex(token), 47) || "none"}`,
    `span ${tokens.starts[token]}–${tokens.ends[token]}`,
    ...remarks(tokens, token),
    ...names,
  ];
  const piece = element("bdi", "piece", clipped(spelledOut(tokens.piece(token)), 48));
  return [piece, ` ${facts.join(" · ")}${unusual.length > MOST_CHARACTERS ? " …" : ""}`];
}

/** The candidates for a token's place, each with a bar. With no token, the least likely ones. */
function drawAlternatives(tokens, token) {
  const row = (text, logprob, remark) => {
    const bar = element("span", "bar");
    bar.style.setProperty("--share", `${100 * Math.exp(logprob)}%`);
    return element("div", "candidate", element("span", "", element("bdi", "piece", clipped(spelledOut(text), 28) || "∅")), element("span", "", percent(logprob)), bar, element("span", "", remark));
  };
  const { logprobs, alternatives } = tokens.odds;
  if (token === null) {
    const rows = tokens.leastLikely.slice(0, 5).map((at) => row(tokens.piece(at), logprobs[at], `position ${at}`));
    return [element("b", "", "The least likely tokens"), ...rows];
  }
  const [own, others] = [logprobs[token], alternatives[token]];
  if (own === null) return [element("b", "", "The reply gives this token no probability.")];
  // A server may spell the same token in two ways, and round it in two.
  const equals = others.filter(([, logprob]) => Math.abs(logprob - own) < 1e-4);
  const chosen = others.find(([text]) => text === tokens.piece(token)) ?? equals[0] ?? [tokens.piece(token), own];
  const rows = [...new Set([...others, chosen])].map((entry) => row(...entry, entry === chosen ? "✓ this token" : ""));
  const rank = `Number ${tokens.leastLikely.indexOf(token) + 1} of the least likely.`;
  return [element("b", "", `${rank} ${others.length ? "The candidates for its place:" : "The reply has no alternatives."}`), ...rows];
}
