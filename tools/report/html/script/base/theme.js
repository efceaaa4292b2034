// The theme: the system's, until the reader chooses the other. It is no part of the address, since
// whoever gets a link has a taste of their own.
import { button, fill } from "./dom.js";

const THEME_KEY = "holdup-theme";

/**
 * A page in a sandbox, as in a ticket's preview, has no storage.
 * @type {(use: (storage: Storage) => string | null | void) => string | null | void}
 */
function withStorage(use) {
    try {
        return use(localStorage);
    } catch {
        return null;
    }
}

export function themeButton() {
    const prefersDark = matchMedia("(prefers-color-scheme: dark)");
    const { dataset } = document.documentElement;
    const systemTheme = () => (prefersDark.matches ? "dark" : "light");
    const toggle = button("", () => {
        const theme = dataset.theme === "dark" ? "light" : "dark";
        withStorage((storage) =>
            (theme === systemTheme() ? storage.removeItem(THEME_KEY) : storage.setItem(THEME_KEY, theme)));
        apply(theme);
    }, { class: "theme" });
    /** @param {string} theme */
    function apply(theme) {
        dataset.theme = theme;
        fill(toggle, theme === "dark" ? "Light theme" : "Dark theme");
        dispatchEvent(new Event("themechange"));
    }
    const applyUsual = () => apply(withStorage((storage) => storage.getItem(THEME_KEY)) || systemTheme());
    prefersDark.addEventListener("change", applyUsual);
    applyUsual();
    return toggle;
}
