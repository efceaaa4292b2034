// Keys that work wherever the focus is, unless a control there needs them.

/** @type {(event: KeyboardEvent) => boolean} */
function isTaken({ target, key, defaultPrevented, ctrlKey, metaKey, altKey }) {
    const controls = key === "Enter" ? "a, button, input, select, summary" : "[type=search], select";
    return defaultPrevented || ctrlKey || metaKey || altKey ||
        (target instanceof Element && target.matches(controls));
}

/**
 * Letters are given in lower case, and work in both.
 * @type {(bindings: Record<string, () => void>, signal?: AbortSignal) => void}
 */
export function bindKeys(bindings, signal) {
    addEventListener("keydown", (event) => {
        const action = bindings[event.key.length === 1 ? event.key.toLowerCase() : event.key];
        if (!action || isTaken(event)) return;
        event.preventDefault();
        action();
    }, { signal });
}
