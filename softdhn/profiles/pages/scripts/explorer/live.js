// Keeping the live page up with the server, and the static one with its other tabs.

import { fill, heading } from "../shared/dom.js";
import { data, embeddedContents, isLive, setContents } from "./data.js";
import { fetchSharedAnswers, heldLabels, releaseUsed, sendAnswers } from "./label/answers.js";
import { hasStorage, readOutbox } from "./label/outbox.js";
import { announceLabels, labelling, refreshLabelling, setLabelling } from "./label/state.js";
import { main } from "./router.js";
import { bindToProject, callServer, serverError, takeToken } from "./server.js";

const PAUSES = { learning: 250, idle: 1000 }; // milliseconds between two looks at the server

/** @type {(value?: unknown) => void} */
let wake = () => {};

/** Resolves when there is something to show. */
export async function openContents() {
  takeToken();
  while (!data) {
    try {
      const contents = embeddedContents ?? (await callServer("contents"));
      bindToProject(contents.key);
      if (isLive) await refreshLabelling();
      else setLabelling(contents.labelling);
      setContents(contents);
    } catch (error) {
      if (!isLive) throw error;
      fill(main, heading("Not connected", serverError));
      await new Promise((done) => setTimeout(done, PAUSES.idle));
    }
  }
  if (!labelling) return;
  readOutbox();
  if (!isLive) releaseUsed();
  addEventListener("storage", () => {
    readOutbox();
    announceLabels();
    wake();
  });
  addEventListener("beforeunload", (event) => {
    if (!hasStorage && heldLabels().some(({ saved }) => !saved)) event.preventDefault();
  });
}

/** @param {() => boolean} canRedraw @param {() => void} redraw */
export async function followServer(canRedraw, redraw) {
  for (const type of ["hashchange", "visibilitychange", "decided"])
    addEventListener(type, () => wake());
  // A page on another port gets answers while this one is closed, hidden or without its server.
  let maySharedBeNew = true;
  addEventListener("visibilitychange", () => (maySharedBeNew = true));
  for (;;) {
    try {
      if (maySharedBeNew) await fetchSharedAnswers();
      maySharedBeNew = false;
      await sendAnswers();
      await refreshLabelling();
      if (labelling.live?.learned !== data.revision && !document.hidden && canRedraw()) {
        const contents = await callServer("contents");
        if (canRedraw()) {
          setContents(contents);
          redraw();
        }
      }
    } catch (error) {
      maySharedBeNew = Boolean(serverError);
      if (!serverError) reportError(error);
    }
    await new Promise((done) => {
      wake = done;
      setTimeout(done, labelling.live?.isLearning && !serverError ? PAUSES.learning : PAUSES.idle);
    });
  }
}
