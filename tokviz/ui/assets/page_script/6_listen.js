function start(trigger) {
  const tab = Object.assign(new Tab(onChange), { trigger });
  const [liveInput, heldClick] = [new LiveInput(tab), new HeldClick(tab)];
  const listen = (type, handle) => document.addEventListener(type, handle, { capture: true });

  function onChange() {
    liveInput.showState();
    setTimeout(() => heldClick.release());
  }

  let wasConnected = true;
  function onAppState() {
    if (wasConnected && !isConnected()) tab.distrust();
    // Streamlit has dropped whatever was asked for meanwhile, and may have a new session.
    if (!wasConnected && isConnected()) setTimeout(() => tab.sync());
    wasConnected = isConnected();
    tab.watch();
    if (isIdle()) tab.review();
  }

  // In the bubbling phase, React has handled the edit.
  for (const type of ["input", "compositionend"]) document.addEventListener(type, (event) => liveInput.onInput(event));
  listen("beforeinput", () => tab.guard());
  listen("click", (event) => [tab.onUse(event), heldClick.onClick(event), ignoreSecondRemove(event)]);
  listen("keydown", (event) => [tab.onUse(event), heldClick.onUse(event), keepFocusNear(event)]);
  listen("tokviz-run", ({ detail }) => onRun(detail));
  addEventListener("pagehide", () => tab.onLeave());
  new MutationObserver(onAppState).observe(document.querySelector('[data-testid="stApp"]'), { attributes: true });

  function onRun(run) {
    tab.onRun(run);
    // A script that drives the page, such as a browser test, can wait for this number to change.
    if (tab.run === run) document.body.dataset.finishedRuns = run.run;
  }

  if (tab.inputs) {
    tab.distrust();
    tab.sync();
  }
  if (window.tokvizRun) onRun(window.tokvizRun);
  return tab;
}

// Streamlit may load and call this again. The tab outlives that.
export default function ({ data, setTriggerValue }) {
  window.tokvizTab ??= start(setTriggerValue);
  Object.assign(window.tokvizTab, { trigger: setTriggerValue, session: data });
}
