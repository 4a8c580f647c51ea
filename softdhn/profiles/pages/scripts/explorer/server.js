// Talking to `softdhn label`, in the live page.

import { isLive } from "./data.js";

const TOKEN_KEY = "softdhn:token";
const REQUEST_TIMEOUT = 120000; // milliseconds; a new export or a model's download may be under way

/** The server understood a request, and says why it cannot be done. Asking again will not help. */
export class Refusal extends Error {}

/** Why the server cannot be used now, or nothing. */
export let serverError = "";
/** @type {string | null} */
let token = null;
let projectKey = "";

/** The token comes in the address, and is kept where a tab from an earlier start finds it too. */
function currentToken() {
  if (location.hash.startsWith("#token=")) {
    token = location.hash.slice("#token=".length);
    history.replaceState(null, "", "#/label");
    try {
      localStorage.setItem(TOKEN_KEY, token);
    } catch {
      // This tab still has it.
    }
  }
  return token ?? storedToken();
}

function storedToken() {
  try {
    return localStorage.getItem(TOKEN_KEY) ?? "";
  } catch {
    return "";
  }
}

/** Takes the token out of the address, if it is there. */
export function takeToken() {
  if (isLive) currentToken();
}

/**
 * From now on, another project's server at this address is not spoken to.
 * @param {string} key
 */
export function bindToProject(key) {
  projectKey = key;
}

/** @param {string} why */
function setServerError(why) {
  if (why === serverError) return;
  serverError = why;
  dispatchEvent(new Event("labels"));
}

/**
 * Gets `path`, or with a `body` posts to it. The answer is null if there is nothing new.
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function callServer(path, body) {
  let response, answered;
  try {
    response = await fetch(`/api/${path}`, {
      method: body ? "POST" : "GET",
      headers: {
        Authorization: `Bearer ${currentToken()}`,
        "Content-Type": "application/json",
        "Softdhn-Project": projectKey,
      },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(REQUEST_TIMEOUT),
    });
    answered = response.status === 204 ? null : await response.json();
  } catch {
    setServerError("The server has stopped. Start it again with “softdhn label”.");
    throw new Error(serverError);
  }
  if ([400, 413, 422].includes(response.status)) {
    setServerError("");
    throw new Refusal(answered.detail);
  }
  if (response.status === 401) token = null;
  setServerError(response.ok ? "" : answered.detail);
  if (serverError) throw new Error(serverError);
  return answered;
}
