// Hands each run's report to the other scripts.

export default function ({ data }) {
  if (window.tokvizRun?.handle === data.handle && window.tokvizRun.run === data.run) return;
  window.tokvizRun = data;
  document.dispatchEvent(new CustomEvent("tokviz-run", { detail: data }));
}
