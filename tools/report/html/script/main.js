// The page's frame: its tabs, its addresses (#view/item) and its theme.
import { data } from "./base/data.js";
import { address, button, element, fill, note } from "./base/dom.js";
import { counted } from "./base/format.js";
import { diffView } from "./views/diff.js";
import { flameView } from "./views/flame.js";
import { framesView } from "./views/frames.js";
import { heapView } from "./views/heap.js";
import { locksView } from "./views/locks.js";
import { overviewView } from "./views/overview.js";
import { timelineView } from "./views/timeline.js";
import { zonesView } from "./views/zones.js";

/** @import { Child } from "./base/dom.js" */

/**
 * @typedef {object} View
 * @property {Child[]} nodes
 * @property {(item: string) => boolean} [open] Goes to an item; false if the page lacks it.
 */

/** @typedef {{id: string, title: string, create: () => View, view?: View}} Tab */

/** @returns {Tab[]} */
function availableTabs() {
    const flame = data.flames.length > 0 && { id: "flame", title: "Flame graph", create: flameView };
    const tabs = data.diff ? [{ id: "changes", title: "Changes", create: diffView }, flame] : [
        { id: "overview", title: "Overview", create: overviewView },
        { id: "timeline", title: "Timeline", create: timelineView },
        { id: "heap", title: "Heap", create: heapView },
        { id: "locks", title: "Locks", create: locksView },
        flame,
        data.zones.zones.length > 0 && { id: "zones", title: "Zones", create: zonesView },
        data.frames.sets.length > 0 && { id: "frames", title: "Frames", create: framesView },
    ];
    return tabs.filter((tab) => tab !== false);
}

function themeButton() {
    const prefersDark = matchMedia("(prefers-color-scheme: dark)");
    const { dataset } = document.documentElement;
    const toggle = button("", () => apply(dataset.theme !== "dark"), { class: "theme" });
    /** @param {boolean} dark */
    function apply(dark) {
        dataset.theme = dark ? "dark" : "light";
        fill(toggle, dark ? "Light theme" : "Dark theme");
        dispatchEvent(new Event("themechange"));
    }
    prefersDark.addEventListener("change", () => apply(prefersDark.matches));
    apply(prefersDark.matches);
    return toggle;
}

/** @type {(encoded: string) => string} */
function decodeItem(encoded) {
    try {
        return decodeURIComponent(encoded);
    } catch {
        return encoded;
    }
}

function startPage() {
    const tabs = availableTabs();
    const links = tabs.map((tab, index) =>
        element("a", { href: address(tab.id), "aria-keyshortcuts": index + 1 }, tab.title));
    const main = element("main");
    const route = () => {
        const [id, item] = location.hash.slice(1).split("/");
        const tab = tabs.find((other) => other.id === id) ?? tabs[0];
        links.forEach((tabLink, index) =>
            tabLink.setAttribute("aria-current", tabs[index] === tab ? "page" : "false"));
        tab.view ??= tab.create();
        main.dataset.view = tab.id;
        fill(main, ...tab.view.nodes);
        scrollTo(0, 0);
        if (item && !tab.view.open?.(decodeItem(item))) {
            main.prepend(note("The link points at something that this page has left out."));
        }
    };
    const { warnings } = data.diff ?? data.summary;
    document.title = `${data.title} – holdup`;
    document.body.prepend(element("header", {},
        element("span", "brand", "holdup"), element("h1", { title: data.title }, data.title),
        warnings.length > 0 && element("a", { class: "badge", href: address(tabs[0].id) },
            counted(warnings.length, "warning")),
        element("nav", { "aria-label": "Views" }, ...links), themeButton()), main);
    addEventListener("hashchange", route);
    addEventListener("keydown", (event) => {
        const isTyping = event.target instanceof Element && event.target.matches("[type=search], select");
        if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
        const tabLink = links[Number(event.key) - 1];
        tabLink?.click();
        tabLink?.focus();
    });
    route();
}

startPage();
