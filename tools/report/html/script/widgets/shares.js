// A whole that is split into parts, as one bar.
import { element, swatch } from "../base/dom.js";
import { percent } from "../base/format.js";

/** @import { Format } from "../base/format.js" */
/** @typedef {{label: string, color: string, value: number}} Share */

/** @type {(shares: Share[], format: Format) => HTMLElement} */
export function shareBar(shares, format) {
    const total = shares.reduce((sum, share) => sum + share.value, 0);
    return element("span", "shares", ...shares.map(({ label, color, value }) => value > 0 && element("i", {
        style: `flex-grow: ${value / total}; background: var(--${color})`,
        title: `${label}: ${format(value)} (${percent(value / total)})` })));
}

/** @type {(shares: Share[], format: Format) => HTMLElement} */
export function labelledShareBar(shares, format) {
    return element("div", {}, shareBar(shares, format), element("div", "legend",
        ...shares.map(({ label, color, value }) => value > 0 && swatch(color, `${format(value)} ${label}`))));
}

/** @type {(running: number, queued: number, asleep: number) => Share[]} */
export const stateShares = (running, queued, asleep) => [
    { label: "on a CPU", color: "running", value: running },
    { label: "waiting for a CPU", color: "queued", value: queued },
    { label: "asleep", color: "idle", value: asleep },
];
