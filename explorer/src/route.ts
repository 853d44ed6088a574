// The whole place lives in the address, as #/account/database/container/view?detail, so any view
// can be shared. Keys never do.
import { useEffect, useState } from "preact/hooks";
import { DEFAULT_ACCOUNT } from "./api/client";
import { mayDiscard } from "./unsaved";

export interface Route {
  account: string;
  database?: string;
  container?: string;
  view?: string;
  detail: URLSearchParams;
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function current(): Route {
  const [path = "", ...query] = location.hash.slice(1).split("?");
  const [account = DEFAULT_ACCOUNT, database, container, view] = path
    .split("/")
    .filter(Boolean)
    .map(decode);
  return { account, database, container, view, detail: new URLSearchParams(query.join("?")) };
}

export const href = (...segments: string[]): string =>
  `#/${segments.map(encodeURIComponent).join("/")}`;

export function go(...segments: string[]): void {
  location.hash = href(...segments);
}

/** Records a view's state in the address, without a step in the history. Empty removes it. */
export function remember(name: string, value: string): void {
  const { detail } = current();
  if (value) detail.set(name, value);
  else detail.delete(name);
  history.replaceState(null, "", location.hash.split("?")[0] + (detail.size ? `?${detail}` : ""));
}

export const recalled = (name: string): string => current().detail.get(name) ?? "";

export function useRoute(): Route {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const follow = (event: HashChangeEvent): void =>
      mayDiscard() ? setRoute(current()) : history.pushState(null, "", event.oldURL);
    addEventListener("hashchange", follow);
    setRoute(current());
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
