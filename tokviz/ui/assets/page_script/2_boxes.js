// Streamlit's own text boxes, worked from outside. That keeps their undo, input methods and state.

const BOXES = ':is([data-testid="stTextArea"], [data-testid="stTextInput"], [data-testid="stNumberInput"]) :is(textarea, input)';
const SECRET = "hub_token"; // its box is never read
const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  for (let bit = 0; bit < 8; bit++) byte = byte & 1 ? 0xedb88320 ^ (byte >>> 1) : byte >>> 1;
  return byte;
});

function checksum(text) {
  return ~new TextEncoder().encode(text).reduce((crc, byte) => CRC_TABLE[(crc ^ byte) & 255] ^ (crc >>> 8), -1) >>> 0;
}

/** The key of the widget that a node belongs to. */
function keyOf(node) {
  return node.closest?.('[class*="st-key-"]')?.className.match(/st-key-(\S+)/)[1];
}

function boxWithKey(key) {
  return document.querySelector(`.st-key-${CSS.escape(key)} ${BOXES}`);
}

function boxWithLabel(label) {
  return [...document.querySelectorAll(BOXES)].find((box) => box.ariaLabel === label);
}

const isArea = (box) => box?.tagName === "TEXTAREA";
const appState = (name) => document.querySelector('[data-testid="stApp"]')?.getAttribute(`data-test-${name}-state`);
const isConnected = () => appState("connection") === "CONNECTED";
const isIdle = () => isConnected() && appState("script") === "notRunning";

/** A box reports to the server only on blur, or on this key. */
function commit(box) {
  const press = { key: "Enter", code: "Enter", keyCode: 13, charCode: 13, ctrlKey: isArea(box), bubbles: true };
  box.dispatchEvent(new KeyboardEvent("keydown", press));
}
