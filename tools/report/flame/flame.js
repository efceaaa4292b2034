// Zoom and search for the flame graph that svg.c draws, which has the same geometry.
"use strict";

(() => {
    const MARGIN = 10;
    const GRAPH_WIDTH = 1180;
    const CELL_PIXELS = 7.3;
    const ROUNDING = 1e-8;

    /**
     * @typedef {object} Frame
     * @property {Element} group
     * @property {string} title
     * @property {string} label
     * @property {number} start A share of the whole width; so is `size`.
     * @property {number} size
     * @property {number} depth
     */

    /** @type {(id: string) => Element} */
    const part = (id) => /** @type {Element} */ (document.getElementById(id));

    /** @type {Frame[]} */
    const frames = Array.from(document.querySelectorAll(".frame"), (group) => {
        const title = group.children[0].textContent ?? "";
        return {
            group,
            title,
            label: title.slice(0, title.lastIndexOf(" (")),
            start: Number(group.getAttribute("data-start")),
            size: Number(group.getAttribute("data-size")),
            depth: Number(group.getAttribute("data-depth")),
        };
    });

    /** @type {(label: string, pixels: number) => string} */
    function shortened(label, pixels) {
        const cells = Math.floor((pixels - 4) / CELL_PIXELS);
        if (cells < 3) return "";
        return label.length <= cells ? label : `${label.slice(0, cells - 2)}..`;
    }

    /** @type {(frame: Frame, start: number, size: number) => void} */
    function place(frame, start, size) {
        const [, box, text] = Array.from(frame.group.children);
        box.setAttribute("x", String(MARGIN + start * GRAPH_WIDTH));
        box.setAttribute("width", String(size * GRAPH_WIDTH));
        text.setAttribute("x", String(MARGIN + start * GRAPH_WIDTH + 3));
        text.textContent = shortened(frame.label, size * GRAPH_WIDTH);
    }

    /** @type {(outer: Frame, inner: Frame) => boolean} */
    function covers(outer, inner) {
        return (
            outer.depth <= inner.depth &&
            outer.start <= inner.start + ROUNDING &&
            inner.start + inner.size <= outer.start + outer.size + ROUNDING
        );
    }

    /** @type {(target: Frame) => void} */
    function zoom(target) {
        for (const frame of frames) {
            const inside = covers(target, frame);
            const ancestor = !inside && covers(frame, target);
            frame.group.classList.toggle("hidden", !inside && !ancestor);
            frame.group.classList.toggle("ancestor", ancestor);
            if (ancestor) place(frame, 0, 1);
            if (inside)
                place(frame, (frame.start - target.start) / target.size, frame.size / target.size);
        }
        part("reset").classList.toggle("hidden", target.depth === 0);
    }

    /** @type {(pattern: string) => (label: string) => boolean} */
    function matcher(pattern) {
        try {
            const expression = new RegExp(pattern, "i");
            return (label) => expression.test(label);
        } catch {
            return (label) => label.includes(pattern);
        }
    }

    /** @type {(pattern: string) => void} */
    function search(pattern) {
        const matches = matcher(pattern);
        const found = frames.filter(
            (frame) =>
                frame.group.classList.toggle(
                    "match",
                    pattern !== "" && frame.depth > 0 && matches(frame.label),
                ),
        );
        // A match inside another counts once.
        let share = 0;
        let reached = 0;
        for (const frame of found.sort((a, b) => a.start - b.start)) {
            const end = Math.max(reached, frame.start + frame.size);
            share += end - Math.max(reached, frame.start);
            reached = end;
        }
        part("matched").textContent = pattern ? `Matched: ${(100 * share).toFixed(1)}%` : "";
    }

    /** @type {() => void} */
    function askForSearch() {
        search(window.prompt("Highlight the frames that match this regular expression") ?? "");
    }

    /** @type {() => void} */
    function reset() {
        search("");
        if (frames.length > 0) zoom(frames[0]);
    }

    for (const frame of frames) {
        frame.group.addEventListener("click", () => zoom(frame));
        frame.group.addEventListener("mouseover", () => {
            part("details").textContent = frame.title;
        });
    }
    // Deep stacks make a tall picture, of which the top is nearly empty.
    if (window === window.top) frames[0]?.group.scrollIntoView({ block: "nearest" });
    part("search").addEventListener("click", askForSearch);
    part("reset").addEventListener("click", reset);
    window.addEventListener("keydown", (event) => {
        if (event.key === "Escape") reset();
        if (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
            event.preventDefault();
            askForSearch();
        }
    });
})();
