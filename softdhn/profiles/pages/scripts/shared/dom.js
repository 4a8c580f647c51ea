// Elements, cards, links, downloads and the page's data. Users' text only ever becomes text nodes.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * An element, such as `make("p", "quiet", "Text")`.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} [options] its class, or its properties
 * @param {...(Child | Child[])} children
 */
export function make(tag, options = "", ...children) {
  const element = document.createElement(tag);
  if (options)
    Object.assign(element, typeof options === "string" ? { className: options } : options);
  fill(element, ...children);
  return element;
}

/** @param {Element} element @param {...(Child | Child[])} children */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat()) if (child) element.append(child);
}

/**
 * @param {string} label
 * @param {() => void} onclick
 * @param {string} [className]
 */
export const button = (label, onclick, className = "") =>
  make("button", { type: "button", className, onclick }, label);

/**
 * A box to type in.
 * @param {string} hint
 * @param {Partial<HTMLInputElement>} [more]
 */
export const textBox = (hint, more = {}) =>
  make("input", { type: "text", placeholder: hint, ariaLabel: hint, autocomplete: "off", ...more });

/**
 * A form that stays on the page.
 * @param {string} className
 * @param {() => void} submit
 * @param {...(Child | Child[])} children
 */
export function form(className, submit, ...children) {
  const element = make("form", className, ...children);
  element.onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return element;
}

/**
 * A view's address.
 * @param {string} view
 * @param {string[][]} [pairs]
 */
export const address = (view, pairs = []) =>
  `#/${view}${pairs.length ? `?${new URLSearchParams(pairs)}` : ""}`;

/** The view that the address names, and its query. */
export function currentView() {
  const [view, ...rest] = location.hash.replace(/^#\/?/, "").split("?");
  return { view, query: new URLSearchParams(rest.join("?")) };
}

/**
 * An element that page.html always has.
 * @param {string} selector
 */
export const pagePart = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/**
 * A list that grows by `step` rows on request, so that long ones cost nothing until then.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item, place: number) => HTMLElement} row
 * @param {number} step
 */
export function longList(items, row, step) {
  const list = make("ul", "rows");
  const more = button("", () => extend()[0].querySelector("a")?.focus(), "more repeatable");
  function extend() {
    const start = list.children.length;
    const rows = items
      .slice(start, start + Math.max(step, start))
      .map((item, i) => row(item, start + i));
    list.append(...rows);
    more.hidden = list.children.length === items.length;
    more.textContent = `Show more (${(items.length - list.children.length).toLocaleString("en")} left)`;
    return rows;
  }
  extend();
  return make("div", "long", list, more);
}

/**
 * Text that a spreadsheet would run as a formula gets an apostrophe.
 * @param {string | number} value
 */
function csvCell(value) {
  if (typeof value === "number") return String(Number(value.toFixed(4)));
  const guard = /^[=+\-@\t\r]/.test(value) && !/^[+-]\d+(\.\d+)?$/.test(value) ? "'" : "";
  return `"${guard}${value.replaceAll('"', '""')}"`;
}

/** @param {string} name @param {(string | number)[][]} rows */
export function downloadCsv(name, rows) {
  // The byte order mark tells Excel that this is UTF-8.
  const text = `\ufeff${rows.map((row) => row.map(csvCell).join(",")).join("\r\n")}\r\n`;
  download(name, new Blob([text], { type: "text/csv" }));
}

/** @param {string} name @param {Blob} content */
export function download(name, content) {
  const href = URL.createObjectURL(content);
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/**
 * A menu.
 * @param {string} label
 * @param {string[][]} options each a value and its text
 * @param {string} value
 * @param {(value: string) => void} choose
 */
export function menu(label, options, value, choose) {
  const element = make(
    "select",
    { ariaLabel: label },
    options.map(([each, text]) => make("option", { value: each }, text)),
  );
  return Object.assign(element, { value, onchange: () => choose(element.value) });
}

/** @param {string} title @param {Child | Child[]} subtitle */
export const heading = (title, subtitle) =>
  make("hgroup", "", make("h1", { tabIndex: -1 }, title), make("p", "", subtitle));

/** @param {string} title @param {...(Child | Child[])} children */
export const card = (title, ...children) =>
  make("section", "card", make("h2", "", title), ...children);

/**
 * The main column, and the one beside it.
 * @param {Child[]} wide
 * @param {Child[]} narrow
 */
export const twoColumns = (wide, narrow) =>
  make("div", "split", make("div", "stack", wide), make("div", "stack", narrow));

/** @param {...(Child | Child[])} children */
export const notice = (...children) => make("p", "notice", ...children);

/** @param {...(Child | Child[])} children */
export const quietText = (...children) => make("p", "quiet", ...children);

/**
 * A link that ends a card.
 * @param {string} href
 * @param {string} label
 */
export const onwardLink = (href, label) => make("a", { className: "onward", href }, label);

/**
 * Those that are there, with `separator` between them.
 * @param {Child[]} items
 * @param {string} [separator]
 */
export const withSeparators = (items, separator = " · ") =>
  items.filter(Boolean).flatMap((item, index) => (index ? [separator, item] : [item]));

/**
 * Links side by side, of which one is the view that is shown.
 * @param {string[][]} tabs each an address and a label
 * @param {string} current
 */
export const tabLinks = (tabs, current) =>
  make(
    "div",
    "tabs",
    tabs.map(([href, label]) =>
      make("a", { href, ariaCurrent: href === current ? "page" : null }, label),
    ),
  );

/**
 * The data that render.py put in the page, or null in a page that asks a server for it.
 * @returns {Promise<any>}
 */
export async function embeddedData() {
  const packed = atob(document.getElementById("contents")?.textContent ?? "");
  if (!packed) return null;
  const bytes = new Uint8Array(packed.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = packed.charCodeAt(index);
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(unpacked).json();
}
