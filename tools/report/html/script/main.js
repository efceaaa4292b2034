// The page's frame: its tabs, and the view that the address names.
import { address, currentAddress, ITEM, link, place, readAddress, setting } from "./base/address.js";
import { data } from "./base/data.js";
import { element, fill } from "./base/dom.js";
import { counted } from "./base/format.js";
import { bindKeys } from "./base/keys.js";
import { themeButton } from "./base/theme.js";
import { diffView } from "./views/diff.js";
import { flameView } from "./views/flame.js";
import { framesView } from "./views/frames.js";
import { heapView } from "./views/heap.js";
import { locksView } from "./views/locks.js";
import { memoryView } from "./views/memory.js";
import { overviewView } from "./views/overview.js";
import { threadsView } from "./views/threads.js";
import { timelineView } from "./views/timeline.js";
import { waitsView } from "./views/waits.js";
import { zonesView } from "./views/zones.js";
import { warningList } from "./widgets/tiles.js";

/** @import { Child } from "./base/dom.js" */
/** @typedef {{id: string, title: string, build: () => Child[]}} Tab */

/** @returns {Tab[]} */
function availableTabs() {
    const flame = data.flames.length > 0 && { id: "flame", title: "Flame graph", build: flameView };
    const tabs = data.diff ? [{ id: "changes", title: "Changes", build: diffView }, flame] : [
        { id: "overview", title: "Overview", build: overviewView },
        { id: "timeline", title: "Timeline", build: timelineView },
        data.waits.waits.length > 0 && { id: "waits", title: "Waits", build: waitsView },
        Boolean(data.threads) && { id: "threads", title: "Threads", build: threadsView },
        data.memory.processes.length > 0 && { id: "memory", title: "Memory", build: memoryView },
        { id: "heap", title: "Heap", build: heapView },
        { id: "locks", title: "Locks", build: locksView },
        flame,
        data.zones.zones.length > 0 && { id: "zones", title: "Zones", build: zonesView },
        data.frames.sets.length > 0 && { id: "frames", title: "Frames", build: framesView },
    ];
    return tabs.filter((tab) => tab !== false);
}

/** @type {(main: HTMLElement, tab: Tab) => void} */
function showView(main, tab) {
    const scrolled = main.dataset.view === tab.id ? scrollY : 0;
    main.dataset.view = tab.id;
    fill(main, ...tab.build());
    const anchor = main.querySelector(`[data-anchor="${CSS.escape(setting("at") || ITEM)}"]`);
    scrollTo(0, scrolled);
    if (place.isMissing || (setting("at") && !anchor)) {
        main.prepend(warningList(["The address points at something that this page has left out."]) || "");
        scrollTo(0, 0);
    } else if (setting("at")) {
        anchor?.scrollIntoView();
    } else if (setting(ITEM)) {
        anchor?.scrollIntoView({ block: "nearest" });
    }
}

function startPage() {
    const tabs = availableTabs();
    const links = tabs.map((tab) => link(tab.title, tab.id));
    const main = element("main");
    const activeLink = () => links[tabs.findIndex((tab) => tab.id === place.view)];
    // A tab leads back to its view as that was left.
    const updateLink = () => activeLink().setAttribute("href", currentAddress());
    const revealLink = () => activeLink().parentElement?.scrollTo(activeLink().offsetLeft - innerWidth / 3, 0);
    const route = () => {
        readAddress();
        const tab = tabs.find((other) => other.id === place.view) ?? tabs[0];
        place.isMissing = Boolean(place.view) && place.view !== tab.id;
        place.view = tab.id;
        for (const tabLink of links) {
            tabLink.setAttribute("aria-current", tabLink === activeLink() ? "page" : "false");
        }
        showView(main, tab);
        updateLink();
        revealLink();
    };
    const { warnings } = data.diff ?? data.summary;
    document.title = `${data.title} – holdup`;
    document.body.prepend(element("header", {},
        element("span", "brand", "holdup"), element("h1", { title: data.title }, data.title),
        warnings.length > 0 && element("a", { class: "badge", href: address(tabs[0].id) },
            counted(warnings.length, "warning")),
        element("nav", { "aria-label": "Views" }, ...links), themeButton()), main);
    links.slice(0, 9).forEach((tabLink, index) => {
        tabLink.setAttribute("aria-keyshortcuts", String(index + 1));
        bindKeys({ [index + 1]() {
            tabLink.click();
            tabLink.focus();
        } });
    });
    history.scrollRestoration = "manual";
    addEventListener("popstate", route);
    addEventListener("addresschange", updateLink);
    addEventListener("resize", revealLink);
    route();
}

startPage();
