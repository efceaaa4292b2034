// Numbers for people, as the text reports print them.

/** @typedef {(value: number) => string} Format */

/** @type {(value: number, step: number, units: string[]) => string} */
function scaled(value, step, units) {
    let index = 0;
    for (; Math.abs(value) >= 999.5 && index < units.length - 1; index++) value /= step;
    const decimals = Number(Math.abs(value) < 99.95) + Number(Math.abs(value) < 9.995);
    return value.toFixed(decimals) + units[index];
}

const COUNT_UNITS = ["", "k", "M", "G", "T", "P", "E"];
const grouping = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @type {Format} */
export const exact = (value) => grouping.format(value);

/** @type {Format} */
export const count = (value) => (value < 1e6 ? exact(value) : scaled(value, 1000, COUNT_UNITS));

/** @type {Format} */
export function bytes(value) {
    if (Math.abs(value) < 1024) return `${Math.round(value)} B`;
    return scaled(value / 1024, 1024, [" KiB", " MiB", " GiB", " TiB", " PiB", " EiB"]);
}

/** @type {Format} */
export function time(value) {
    const seconds = Math.round(value / 1e9);
    const minutes = Math.floor(seconds / 60);
    const padded = (/** @type {number} */ part) => String(part % 60).padStart(2, "0");
    if (value < 1000) return `${Math.round(value)} ns`;
    if (seconds < 100) return scaled(value, 1000, [" ns", " µs", " ms", " s"]);
    if (minutes < 60) return `${minutes}m${padded(seconds)}s`;
    return `${Math.floor(minutes / 60)}h${padded(minutes)}m`;
}

/**
 * A point in time, with enough digits to tell it from one that is `resolution` away.
 * Times up to `latest` share a unit.
 * @type {(value: number, resolution: number, latest?: number) => string}
 */
export function moment(value, resolution, latest = value) {
    const [unit, name] = Math.max(latest, resolution) >= 1e9 ? [1e9, "s"] : [1e6, "ms"];
    const decimals = Math.ceil(Math.log10(unit / Math.max(resolution, 1)) - 1e-9);
    return `${(value / unit).toFixed(Math.max(decimals, 0))} ${name}`;
}

/** @type {Format} */
export function percent(share) {
    if (!Number.isFinite(share)) return "–";
    if (share > 0 && share < 0.0005) return "<0.1%";
    return `${(share * 100).toFixed(Math.abs(share) < 0.9995 ? 1 : 0)}%`;
}

/** @type {Format} */
export function real(value) {
    if (Math.abs(value) >= 1e6) return scaled(value, 1000, COUNT_UNITS);
    return Math.abs(value) >= 1000 ? exact(value) : String(Number(value.toPrecision(3)));
}

/** @type {Format} */
export const byteRate = (value) => `${Math.abs(value) < 1024 ? `${real(value)} B` : bytes(value)}/s`;

/** @type {(format: Format) => Format} */
export function signed(format) {
    return (value) => (value < 0 ? `−${format(-value)}` : `${value ? "+" : ""}${format(value)}`);
}

/** @type {(unit: string | null) => Format} */
export function formatFor(unit) {
    if (unit === "bytes") return bytes;
    if (unit === "nanoseconds" || unit === "ns") return time;
    if (unit === "count") return count;
    return (value) => real(value) + (unit === "percent" ? "%" : unit ? ` ${unit}` : "");
}

/** @type {(amount: number, noun: string) => string} */
export const counted = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @type {(path: string) => string} */
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

/** @type {(name: string) => string} */
export const inWords = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

/**
 * A number below 2^32 that is always the same for a text and a seed.
 * @type {(text: string, seed?: number) => number}
 */
export function hashOf(text, seed = 0) {
    let hash = seed;
    for (let index = 0; index < text.length; index++) {
        hash = Math.imul(hash ^ text.charCodeAt(index), 0x9e3779b1);
        hash ^= hash >>> 15;
    }
    return hash >>> 0;
}

/**
 * The least of 1, 2, 5, 10, 20 and so on that is at least this large.
 * @param {number} least
 */
export function roundStep(least) {
    const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
    return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}
