// Where the reader is in a view, so that it is the same after a change: what is unfolded, and what has the focus.

const FOCUSABLE = "a[href], button, input, select, summary";

/** How many pages each list shows, and which disclosures are open, by their keys. */
export const unfolded = new Map();

let focused = -1;

export function leavePlace() {
  unfolded.clear();
  focused = -1;
}

/** Notes the focus by its number, since a change draws every element anew. */
export function watchFocus(main) {
  main.addEventListener("focusin", ({ target }) => (focused = focusable(main).indexOf(target)));
}

export function refocus(main) {
  const all = focusable(main);
  (all[Math.min(focused, all.length - 1)] ?? main).focus({ preventScroll: true });
}

const focusable = (main) => [...main.querySelectorAll(FOCUSABLE)].filter((each) => each.checkVisibility());
