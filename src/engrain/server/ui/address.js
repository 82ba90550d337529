// The address is the app's state, so that every view can be bookmarked.

export const param = (name) => new URLSearchParams(location.search).get(name);

/** Leaves out what is null or undefined. A list repeats its name. */
export function queryOf(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const query = new URLSearchParams(pairs.filter(([, value]) => value != null)).toString();
  return query && `?${query}`;
}

/** Another view of the same scope. */
export const link = (path, values = {}) => path + queryOf({ scope: param("scope"), ...values });

/** This view, with some parameters changed. */
export function here(changes) {
  return location.pathname + queryOf({ ...Object.fromEntries(new URLSearchParams(location.search)), ...changes });
}

export function go(address, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new Event("moved"));
}

/** Notes in the address what a view has already drawn. */
export function note(changes) {
  history.replaceState(null, "", here(changes));
  dispatchEvent(new Event("noted"));
}

/** Has everything on the page read again. */
export const changed = () => dispatchEvent(new Event("changed"));

/** Has the view read again, and leaves alone any record that is open over it. */
export const refresh = () => dispatchEvent(new Event("stale"));
