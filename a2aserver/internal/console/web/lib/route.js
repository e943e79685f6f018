// Routes live in the address's fragment, as #/page/arg?name=value, so every link survives a reload.
import { search } from "./api.js";
import { useEffect, useState } from "./preact.js";

/** @import { Query } from "./api.js" */

/** @param {string[]} path @param {Query} [query] */
export const link = (path, query = {}) => `#/${path.map(encodeURIComponent).join("/")}${search(query)}`;

/** @param {string[]} path @param {Query} [query] @param {boolean} [replace] leaves no entry in the history */
export function go(path, query, replace) {
  if (replace) location.replace(link(path, query));
  else location.assign(link(path, query));
}

/** The names in a path are agents' and IDs, which hold nothing that needs decoding. @returns {import("./types.js").Route} */
function current() {
  const [, path, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  const [page = "", ...args] = path.split("/").filter(Boolean);
  return { page, args, query: Object.fromEntries(new URLSearchParams(query)) };
}

export function useRoute() {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const update = () => setRoute(current());
    update();
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}
