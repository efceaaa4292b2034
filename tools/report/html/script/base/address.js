// The address is the whole state of the page: #view/item?setting=value&...
// A view is built from it and writes each change back, so a reload, Back and a link that was sent
// to somebody all show the same.
import { element } from "./dom.js";

/** @typedef {Record<string, string | number | undefined>} Settings */

/** The setting that stands after the view's name. */
export const ITEM = "item";
// Browsers ignore a page that writes its history more than about 20 times a second.
const WRITE_INTERVAL_MS = 60;

export const place = {
    view: "",
    /** @type {Map<string, string>} */
    settings: new Map(),
    /** The address names something that the page does not have. */
    isMissing: false,
    /** Is aborted when the view is left. */
    visit: new AbortController(),
};

const unwritten = { timer: 0, isStep: false, lastWrite: -Infinity };

/** @type {(view: string, item?: string | number, settings?: Settings) => string} */
export function address(view, item, settings = {}) {
    const query = Object.entries(settings).filter(([, value]) => value)
        .map(([name, value]) => `${name}=${encodeURIComponent(value ?? "")}`).join("&");
    return `#${view}${item ? `/${encodeURIComponent(item)}` : ""}${query && `?${query}`}`;
}

/** @type {(label: string | Node, view: string, item?: string | number, settings?: Settings) => HTMLElement} */
export function link(label, view, item, settings) {
    return element("a", { href: address(view, item, settings) }, label);
}

export function currentAddress() {
    const { [ITEM]: item, ...settings } = Object.fromEntries(place.settings);
    return address(place.view, item, settings);
}

/** @type {(encoded: string) => string} */
function decodePart(encoded) {
    try {
        return decodeURIComponent(encoded);
    } catch {
        return encoded;
    }
}

/** Ends the visit to the present view. */
export function readAddress() {
    const [, view, item, query] = location.hash.match(/^#?([^/?]*)\/?([^?]*)\??(.*)$/s) ?? [];
    clearTimeout(unwritten.timer);
    Object.assign(unwritten, { timer: 0, isStep: false });
    place.visit.abort();
    Object.assign(place, { view, isMissing: false, visit: new AbortController(),
        settings: new Map([...new URLSearchParams(query), [ITEM, decodePart(item)]]) });
}

function writeAddress() {
    if (!unwritten.timer) return;
    clearTimeout(unwritten.timer);
    history[unwritten.isStep ? "pushState" : "replaceState"](null, "", currentAddress());
    Object.assign(unwritten, { timer: 0, isStep: false, lastWrite: performance.now() });
    dispatchEvent(new Event("addresschange"));
}
// What is unwritten belongs to the entry that a link is about to leave.
addEventListener("click", writeAddress, { capture: true });

/** @type {(name: string) => string} */
export const setting = (name) => place.settings.get(name) ?? "";

/**
 * Notes a change that Back need not undo by itself, such as scrolling or typing.
 * @type {(name: string, value: string | number) => void}
 */
export function adjust(name, value) {
    if (setting(name) === String(value || "")) return;
    place.settings.set(name, String(value || ""));
    unwritten.timer ||= setTimeout(writeAddress, unwritten.lastWrite + WRITE_INTERVAL_MS - performance.now());
}

/**
 * Notes a change that Back undoes.
 * @type {(name: string, value: string | number) => void}
 */
export function stepTo(name, value) {
    unwritten.isStep ||= setting(name) !== String(value || "");
    adjust(name, value);
}

/**
 * Drops a setting, and those named NAME.something.
 * @param {string} name
 */
export function forget(name) {
    for (const other of place.settings.keys()) {
        if (other === name || other.startsWith(`${name}.`)) adjust(other, "");
    }
}

/**
 * Looks up what a setting names. Where that fails the page says so, and shows nothing in its place.
 * @template T
 * @param {string} name
 * @param {(value: string) => T | undefined} find
 * @param {T} [usual] For an address without the setting.
 */
export function addressed(name, find, usual) {
    const found = setting(name) ? find(setting(name)) : usual;
    place.isMissing ||= Boolean(setting(name)) && found === undefined;
    return found;
}

/**
 * A control whose value is a setting.
 * @type {(name: string, type: "search" | "checkbox", changed: () => void, label?: string) => HTMLInputElement}
 */
export function settingInput(name, type, changed, label) {
    const input = element("input", { type, placeholder: label, "aria-label": label });
    if (type === "search") input.value = setting(name);
    else input.checked = Boolean(setting(name));
    input.addEventListener("input", () => {
        if (type === "search") adjust(name, input.value);
        else stepTo(name, Number(input.checked));
        changed();
    });
    return input;
}

/**
 * Marks a part of a view that the setting `at` scrolls to.
 * @template {HTMLElement | false} Part
 * @param {string} name
 * @param {Part} part
 */
export function anchored(name, part) {
    if (part) part.dataset.anchor = name;
    return part;
}
