// What the timeline and the flame graph share: a canvas that follows its size and the theme.
import { adjust, place, setting } from "./address.js";
import { element, fill, visible } from "./dom.js";

/** @typedef {(name: string) => string} Palette Gives the colour of a CSS variable. */
/** @typedef {{pen: CanvasRenderingContext2D, color: Palette, width: number, height: number}} Surface */

const FONT = "12px system-ui, sans-serif";

/** @type {(canvas: HTMLCanvasElement) => Surface} */
function prepareSurface(canvas) {
    const { clientWidth: width, clientHeight: height } = canvas;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = FONT;
    pen.textBaseline = "middle";
    const style = getComputedStyle(canvas);
    /** @type {Record<string, string>} */
    const known = {};
    /** @type {Palette} */
    const color = (name) => (known[name] ??= style.getPropertyValue(`--${name}`));
    return { pen, color, width, height };
}

/**
 * A canvas that shows the visible part of content of any height. The setting `scroll` says which.
 * @param {string} label
 * @param {(surface: Surface, scrolled: number) => void} paint
 */
export function scrollingCanvas(label, paint) {
    const canvas = element("canvas", { tabindex: 0, role: "application", "aria-label": label });
    const content = element("div", {}, canvas);
    const frame = element("div", "viewport", content);
    let pending = false;
    const redraw = () => {
        if (pending) return;
        pending = true;
        requestAnimationFrame(() => {
            pending = false;
            canvas.style.height = `${frame.clientHeight}px`;
            if (canvas.clientWidth) paint(prepareSurface(canvas), frame.scrollTop);
        });
    };
    /** @type {(() => void) | undefined} */
    let afterLayout = () => (frame.scrollTop = Number(setting("scroll")));
    const { signal } = place.visit;
    const observer = new ResizeObserver(() => {
        afterLayout?.();
        afterLayout = undefined;
        redraw();
    });
    observer.observe(frame);
    signal.addEventListener("abort", () => observer.disconnect());
    frame.addEventListener("scroll", () => {
        adjust("scroll", Math.round(frame.scrollTop));
        redraw();
    }, { signal });
    addEventListener("themechange", redraw, { signal });
    return {
        frame,
        canvas,
        redraw,
        /** @param {number} height */
        setHeight(height) {
            content.style.height = `${height}px`;
            redraw();
        },
        /** @type {(...ranges: number[][]) => void} Each is a top and a bottom. The last comes first. */
        reveal(...ranges) {
            const scroll = () => ranges.forEach(([top, bottom]) =>
                (frame.scrollTop = Math.min(top, Math.max(frame.scrollTop, bottom - frame.clientHeight))));
            if (!afterLayout) scroll();
            else if (!setting("scroll")) afterLayout = scroll;
        },
    };
}

/**
 * Writes as much of a label as fits.
 * @type {(pen: CanvasRenderingContext2D, label: string, x: number, y: number, room: number) => void}
 */
export function writeFitted(pen, label, x, y, room) {
    if (room < 26) return;
    let text = visible(label.slice(0, room / 3));
    const width = pen.measureText(text).width;
    if (width > room) text = `${text.slice(0, Math.max((text.length * room) / width - 2, 1))}…`;
    pen.fillText(text, x, y, room);
}

const tooltip = element("div", { class: "tooltip", hidden: true });

/**
 * Shows the lines that `describe` gives beside the pointer; the first is their title.
 * @type {(target: Element, describe: (event: MouseEvent) => string[] | undefined) => void}
 */
export function addTooltip(target, describe) {
    document.body.append(tooltip);
    target.addEventListener("pointerleave", () => (tooltip.hidden = true));
    target.addEventListener("pointermove", (any) => {
        const event = /** @type {PointerEvent} */ (any);
        const lines = event.buttons ? undefined : describe(event);
        tooltip.hidden = !lines;
        if (!lines) return;
        fill(tooltip, ...lines.map((line) => element("div", {}, line)));
        const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20);
        const top = Math.min(event.clientY + 16, innerHeight - tooltip.offsetHeight - 8);
        tooltip.style.transform = `translate(${Math.max(left, 4)}px, ${Math.max(top, 4)}px)`;
    });
}
addEventListener("popstate", () => (tooltip.hidden = true));
