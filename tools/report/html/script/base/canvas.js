// What the timeline and the flame graph share: a canvas that follows its size and the theme.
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
 * A canvas that shows the visible part of content of any height.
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
    new ResizeObserver(redraw).observe(frame);
    frame.addEventListener("scroll", redraw);
    addEventListener("themechange", redraw);
    return {
        frame,
        canvas,
        redraw,
        /** @param {number} height */
        setHeight(height) {
            content.style.height = `${height}px`;
            redraw();
        },
        /** @type {(top: number, bottom: number) => void} */
        reveal(top, bottom) {
            frame.scrollTop = Math.min(top, Math.max(frame.scrollTop, bottom - frame.clientHeight));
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

/**
 * One of `choices` numbers, always the same for a name.
 * @type {(name: string, choices: number) => number}
 */
export function shadeOf(name, choices) {
    let hash = 0;
    for (let index = 0; index < name.length; index++) {
        hash = (hash * 31 + name.charCodeAt(index)) % 65521;
    }
    return hash % choices;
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
        tooltip.style.transform = `translate(${left}px, ${top}px)`;
    });
}
addEventListener("hashchange", () => (tooltip.hidden = true));
