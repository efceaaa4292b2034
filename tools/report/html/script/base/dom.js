// Builds elements. Strings only ever become text nodes and attribute values.

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/**
 * Spells out control codes and direction overrides, which would hide or reorder other text.
 * @param {string} text
 */
export function visible(text) {
    return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (character) => {
        const code = character.charCodeAt(0);
        if (character === "\n") return "\\n";
        return code < 256 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16)}`;
    });
}

/**
 * @template {Element} T
 * @param {T} node
 * @param {...Child} children Replace those that the node has.
 */
export function fill(node, ...children) {
    node.replaceChildren();
    for (const child of children) {
        if (child) node.append(typeof child === "string" ? visible(child) : child);
    }
    return node;
}

/** @type {(node: Element, attributes: Attributes) => void} */
function setAttributes(node, attributes) {
    for (const [name, value] of Object.entries(attributes)) {
        if (value != null && value !== false) node.setAttribute(name, visible(String(value)));
    }
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} [attributes] A string is the class.
 * @param {...Child} children
 */
export function element(tag, attributes = {}, ...children) {
    const node = document.createElement(tag);
    setAttributes(node, typeof attributes === "string" ? { class: attributes } : attributes);
    return fill(node, ...children);
}

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => SVGElement} */
export function shape(tag, attributes, ...children) {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    setAttributes(node, attributes);
    return fill(node, ...children);
}

/** @type {(label: string, action: () => void, attributes?: Attributes) => HTMLButtonElement} */
export function button(label, action, attributes = {}) {
    const node = element("button", { type: "button", ...attributes }, label);
    node.addEventListener("click", action);
    return node;
}

/** @type {(label: string, ...children: Child[]) => HTMLElement} */
export function untitledCard(label, ...children) {
    return element("section", { class: "card", "aria-label": label }, ...children);
}

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
export const card = (title, ...children) => untitledCard(title, element("h2", {}, title), ...children);

/** @type {(text: string) => HTMLElement} */
export const note = (text) => element("p", "note", text);

/** @type {(...children: Child[]) => HTMLElement} */
export const columns = (...children) => element("div", "columns", ...children);

/** @type {(color: string, label: Child) => HTMLElement} */
export function swatch(color, label) {
    return element("span", "key", element("i", { style: `background: var(--${color})` }), label);
}

/** @type {(pairs: [string, Child][]) => HTMLElement} */
export function facts(pairs) {
    return element("dl", "facts", ...pairs.filter(([, value]) => value).map(([name, value]) =>
        element("div", {}, element("dt", {}, name), element("dd", {}, value))));
}
